/* Boxes, tags and tints. The letters are stb_easy_font's, which are rectangles on a grid. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wavenn/vision.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop

#include "media/picture.h"

enum { RGB = 3, LONGEST_NAME = 32, LONGEST_TAG = 64, MOST_STROKES = 16 };
enum { TAG_HEIGHT = 12, TAG_MARGIN = 2 }; /* in the font's cells */

typedef struct {
    uint8_t levels[RGB];
} colour;

typedef struct {
    int left, top, right, bottom;
} rectangle;

/* Hues a golden angle apart, so that neighbouring classes differ most. */
static colour colour_of(size_t class) {
    double hue = 6 * fmod(0.33 + 0.618034 * (double)class, 1);
    double most = class % 3 == 2 ? 200 : 255, least = class % 3 == 1 ? 70 : 20;
    colour result;
    for (int i = 0; i < RGB; i++) {
        double turn = fmod(5 - 2 * i + hue, 6);
        double fall = fmax(0, fmin(1, fmin(turn, 4 - turn)));
        result.levels[i] = (uint8_t)(most - (most - least) * fall);
    }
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

static rectangle rectangle_of(const wn_picture *picture, const double corners[4]) {
    wn_image_size size = picture->size;
    return (rectangle){within(corners[0], size.width), within(corners[1], size.height),
                       within(corners[2], size.width), within(corners[3], size.height)};
}

void wn_draw_box(wn_picture *picture, const double corners[4], size_t class) {
    rectangle box = rectangle_of(picture, corners);
    int line = cell_of(picture) + 1;
    colour paint = colour_of(class);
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

void wn_draw_tag(wn_picture *picture, const double corners[4], size_t class, const char *name,
                 const char *remark) {
    rectangle box = rectangle_of(picture, corners);
    tag label = tag_of(picture, class, name, remark);
    int left = WN_MAX(0, WN_MIN(box.left, picture->size.width - label.width));
    draw_tag(picture, &label, left, WN_MAX(0, box.top - label.height), colour_of(class));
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
