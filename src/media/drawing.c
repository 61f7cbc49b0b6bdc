/* Boxes, tags and tints. The letters are stb_easy_font's, which are rectangles on a grid. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop

#include "media/picture.h"

enum { RGB = 3, LONGEST_NAME = 32, LONGEST_TAG = 64, MOST_STROKES = 16 };
enum { TAG_HEIGHT = 12, TAG_MARGIN = 2 }; /* in the font's cells */
enum { TAG_TRIES = 4, MOST_TAGS = 300 };

typedef struct {
    uint8_t levels[RGB];
} colour;

typedef struct {
    int left, top, right, bottom;
} rectangle;

/* Each further round of the palette is darker. */
static colour colour_of(size_t class) {
    enum { ROUNDS = 4 };
    static const uint32_t palette[] = {0x2fd65a, 0xff3b4e, 0x2f8cff, 0xffd21f, 0xc04dff, 0xff8a1f,
                                       0x1fe0e0, 0xff4fc4, 0xb8f026, 0x5a4dff, 0xffb3a0, 0x0f9488,
                                       0xb5651d, 0xa6d4ff, 0xfff3a8, 0xd4145a, 0x6b8e12, 0xdcb8ff,
                                       0x123f9e, 0xa8ffd0, 0xe8e8e8};
    uint32_t bright = palette[class % WN_COUNT(palette)];
    uint32_t eighths = 8 - (uint32_t)(class / WN_COUNT(palette) % ROUNDS);
    colour result;
    for (int i = 0; i < RGB; i++)
        result.levels[i] = (uint8_t)((bright >> (16 - 8 * i) & 0xff) * eighths / 8);
    return result;
}

static colour ink_on(colour paper) {
    bool is_light = 3 * paper.levels[0] + 6 * paper.levels[1] + paper.levels[2] > 1200;
    return is_light ? (colour){{0, 0, 0}} : (colour){{255, 255, 255}};
}

/* The pixels of one of the font's cells. */
static int cell_of(const wn_picture *picture) {
    return 1 + (picture->size.width + picture->size.height) / 1000;
}

static void fill(wn_picture *picture, rectangle area, colour paint) {
    for (int y = WN_MAX(area.top, 0); y < WN_MIN(area.bottom, picture->size.height); y++)
        for (int x = WN_MAX(area.left, 0); x < WN_MIN(area.right, picture->size.width); x++)
            memcpy(picture->pixels + RGB * ((size_t)y * picture->size.width + x), &paint, RGB);
}

static int within(double place, int most) {
    return (int)lround(fmin(fmax(place, 0), most));
}

static rectangle rectangle_of(const wn_picture *picture, const wavenn_box *box) {
    wn_image_size size = picture->size;
    return (rectangle){within(box->left, size.width), within(box->top, size.height),
                       within(box->right, size.width), within(box->bottom, size.height)};
}

static void draw_outline(wn_picture *picture, rectangle box, colour paint) {
    int line = cell_of(picture) + 1;
    fill(picture, (rectangle){box.left, box.top, box.right, box.top + line}, paint);
    fill(picture, (rectangle){box.left, box.bottom - line, box.right, box.bottom}, paint);
    fill(picture, (rectangle){box.left, box.top, box.left + line, box.bottom}, paint);
    fill(picture, (rectangle){box.right - line, box.top, box.right, box.bottom}, paint);
}

typedef struct {
    char text[LONGEST_TAG];
    int width, height;
} tag;

/* The font has ASCII alone. A name with other letters gets its class's number too. */
static tag tag_of(const wn_picture *picture, size_t class, const char *name, const char *remark) {
    char plain[LONGEST_NAME + 1] = "";
    bool is_exact = name && *name;
    for (size_t length = 0; name && *name && length < LONGEST_NAME; name++) {
        bool is_known = *name >= ' ' && *name <= '~';
        is_exact &= is_known;
        if ((*name & 0xc0) != 0x80)
            plain[length++] = is_known ? *name : '?';
    }
    tag result;
    if (is_exact)
        snprintf(result.text, sizeof result.text, "%s %s", plain, remark);
    else
        snprintf(result.text, sizeof result.text, "#%zu %s%s%s", class, plain, *plain ? " " : "",
                 remark);
    result.width = (stb_easy_font_width(result.text) + 2 * TAG_MARGIN - 1) * cell_of(picture);
    result.height = TAG_HEIGHT * cell_of(picture);
    return result;
}

static void draw_tag(wn_picture *picture, tag *label, int left, int top, colour paper) {
    struct {
        float x, y, z;
        uint8_t unused[4];
    } strokes[LONGEST_TAG * MOST_STROKES][4];
    int cell = cell_of(picture);
    int count =
        stb_easy_font_print(TAG_MARGIN, TAG_MARGIN, label->text, NULL, strokes, sizeof strokes);
    fill(picture, (rectangle){left, top, left + label->width, top + label->height}, paper);
    for (int i = 0; i < count; i++)
        fill(picture,
             (rectangle){left + cell * (int)strokes[i][0].x, top + cell * (int)strokes[i][0].y,
                         left + cell * (int)strokes[i][2].x, top + cell * (int)strokes[i][2].y},
             ink_on(paper));
}

typedef struct {
    rectangle items[MOST_TAGS];
    size_t count;
} tag_places;

static bool is_free(const tag_places *taken, rectangle place) {
    for (const rectangle *other = taken->items; other < taken->items + taken->count; other++)
        if (place.left < other->right && other->left < place.right && place.top < other->bottom &&
            other->top < place.bottom)
            return false;
    return true;
}

/* It stands on the box's top left corner, or moves down into the box until it covers no other. */
static void tag_box(wn_picture *picture, const wavenn_box *found, tag_places *taken) {
    char score[8];
    snprintf(score, sizeof score, "%d%%", within(100 * found->score, 100));
    tag label = tag_of(picture, (size_t)found->index, found->label, score);
    rectangle box = rectangle_of(picture, found);
    int left = WN_MAX(0, WN_MIN(box.left, picture->size.width - label.width));
    int top = WN_MAX(0, box.top - label.height);
    for (int tries = 0; tries < TAG_TRIES && top < box.bottom; tries++, top += label.height) {
        rectangle place = {left, top, left + label.width, top + label.height};
        if (is_free(taken, place)) {
            taken->items[taken->count++] = place;
            draw_tag(picture, &label, left, top, colour_of((size_t)found->index));
            return;
        }
    }
}

void wn_draw_boxes(wn_picture *picture, const wavenn_box *boxes, size_t count) {
    tag_places taken = {0};
    for (size_t i = count; i--;)
        draw_outline(picture, rectangle_of(picture, &boxes[i]), colour_of((size_t)boxes[i].index));
    for (size_t i = 0; i < count && taken.count < MOST_TAGS; i++)
        tag_box(picture, &boxes[i], &taken);
}

void wn_draw_legend(wn_picture *picture, int row, size_t class, const char *name,
                    const char *remark) {
    tag label = tag_of(picture, class, name, remark);
    draw_tag(picture, &label, 0, row * label.height, colour_of(class));
}

void wn_draw_mask(wn_picture *picture, const uint16_t *mask, bool has_background) {
    size_t count = (size_t)picture->size.width * (size_t)picture->size.height, last = SIZE_MAX;
    colour paint = {0};
    for (size_t i = 0; i < count; i++) {
        if (mask[i] == WAVENN_UNSEEN || (has_background && !mask[i]))
            continue;
        if (mask[i] != last)
            paint = colour_of(last = mask[i]);
        for (size_t j = 0; j < RGB; j++)
            picture->pixels[RGB * i + j] = (picture->pixels[RGB * i + j] + paint.levels[j]) / 2;
    }
}
