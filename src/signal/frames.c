/* Two rows are blended whole, and then the columns are picked. Between the steps a byte has eight
 * more bits, so that the loops work on 16-bit lanes, which every compiler vectorises. */
#include "signal/frames.h"

#include <math.h>
#include <string.h>

enum { RGB = 3, LARGEST_SIDE = 1 << 16, MOST_PIXELS = 1 << 28 };

/* The bits of a colour's fraction, while it may still lie outside 0 to 255. */
enum { FRACTION = 5 };

static wn_status settle_stride(const char *name, ptrdiff_t usual, ptrdiff_t row,
                               ptrdiff_t *stride) {
    *stride = *stride ? *stride : usual;
    if (*stride > -row && *stride < row)
        return wn_fail(WAVENN_USAGE, "the frame's %s is %td, but a row has %td bytes", name,
                       *stride, row);
    if (*stride < -INT32_MAX || *stride > INT32_MAX)
        return wn_fail(WAVENN_USAGE, "the frame's %s of %td bytes is past the limit of 2 GB", name,
                       *stride);
    return WN_OK;
}

static wn_status settle_planes(wavenn_frame *frame) {
    ptrdiff_t pairs = (frame->width + 1) / 2;
    ptrdiff_t usual = frame->stride ? frame->stride : 2 * pairs;
    if (frame->matrix != WAVENN_BT601 && frame->matrix != WAVENN_BT709)
        return wn_fail(WAVENN_USAGE, "there is no colour matrix %d", (int)frame->matrix);
    WN_TRY(settle_stride("stride", frame->width, frame->width, &frame->stride));
    WN_TRY(settle_stride("chroma_stride", usual, 2 * pairs, &frame->chroma_stride));
    if (!frame->chroma && frame->stride < 0)
        return wn_fail(WAVENN_USAGE,
                       "a frame whose stride is negative must say where its chroma is");
    if (!frame->chroma)
        frame->chroma = frame->pixels + frame->height * frame->stride;
    return WN_OK;
}

wn_status wn_frame_adopt(const wavenn_frame *frame, wavenn_frame *out_frame) {
    WN_TRY(wn_context(wn_options_adopt(frame, out_frame, sizeof *out_frame), "the frame"));
    int width = out_frame->width, height = out_frame->height;
    if (!out_frame->pixels || width < 1 || height < 1)
        return wn_fail(WAVENN_USAGE, "the frame has no pixels");
    if (WN_MAX(width, height) > LARGEST_SIDE || (int64_t)width * height > MOST_PIXELS)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "a frame of %d x %d is past the limits of 268 million pixels and %d a side",
                       width, height, LARGEST_SIDE);
    if (out_frame->format == WAVENN_NV12)
        return settle_planes(out_frame);
    if (out_frame->format != WAVENN_RGB && out_frame->format != WAVENN_BGR)
        return wn_fail(WAVENN_USAGE, "there is no pixel format %d", (int)out_frame->format);
    return settle_stride("stride", RGB * width, RGB * width, &out_frame->stride);
}

/* For each scaled pixel: the source's before it, and the share of the next, in 65536ths. */
typedef struct {
    int *first;
    uint16_t *share;
} axis;

struct wn_scaler {
    int count;       /* of the crop's columns */
    int left, width; /* the frame's columns that they come from; `left` is even */
    axis columns;    /* counted from `left` */
    axis rows;
    uint16_t *chroma_share;    /* 0 where both pixels have the same chroma */
    uint16_t *line, *chroma;   /* two rows blended, with room for a pixel more */
    uint16_t *lumas, *chromas; /* each column's two pixels: Y Y, and U V U V */
    uint8_t *colours;
};

static wn_status plan_axis(wn_arena *arena, int source, int scaled, int crop, axis *out_axis) {
    WN_NEW(arena, out_axis->first, (size_t)crop);
    WN_NEW(arena, out_axis->share, (size_t)crop);
    int margin = (scaled - crop) / 2;
    for (int i = 0; i < crop; i++) {
        double at = fmin(fmax((margin + i + 0.5) * source / scaled - 0.5, 0), source - 1);
        out_axis->first[i] = (int)at;
        out_axis->share[i] = (uint16_t)((at - floor(at)) * 65536);
    }
    return WN_OK;
}

wn_status wn_scaler_create(wn_arena *arena, wn_image_size size, wn_image_size scaled,
                           wn_image_size crop, wn_scaler **out_scaler) {
    wn_scaler *self;
    size_t count = (size_t)crop.width;
    WN_NEW(arena, self, 1);
    WN_TRY(plan_axis(arena, size.width, scaled.width, crop.width, &self->columns));
    WN_TRY(plan_axis(arena, size.height, scaled.height, crop.height, &self->rows));
    int *first = self->columns.first;
    self->count = crop.width;
    self->left = first[0] & ~1;
    self->width = WN_MIN(first[count - 1] + 2, size.width) - self->left;
    WN_NEW(arena, self->chroma_share, count);
    for (size_t i = 0; i < count; i++) {
        first[i] -= self->left;
        self->chroma_share[i] = first[i] % 2 ? self->columns.share[i] : 0;
    }
    WN_NEW(arena, self->line, RGB * ((size_t)self->width + 1));
    WN_NEW(arena, self->chroma, (size_t)self->width + 4);
    WN_NEW(arena, self->lumas, 2 * count);
    WN_NEW(arena, self->chromas, 4 * count);
    WN_NEW(arena, self->colours, RGB * count);
    *out_scaler = self;
    return WN_OK;
}

/* `share` is in 256ths. */
static void blend_rows(const uint8_t *restrict upper, const uint8_t *restrict lower, uint16_t share,
                       int count, uint16_t *restrict out) {
    uint16_t rest = 256 - share;
    for (int i = 0; i < count; i++)
        out[i] = (uint16_t)(upper[i] * rest + lower[i] * share);
}

static inline uint16_t part_of(uint16_t value, uint16_t share) {
    return (uint16_t)(((uint32_t)value * share) >> 16);
}

static inline uint16_t between(uint16_t first, uint16_t next, uint16_t share) {
    return (uint16_t)(first - part_of(first, share) + part_of(next, share));
}

static void pick_colours(const wn_scaler *self) {
    const uint16_t *restrict line = self->line, *restrict shares = self->columns.share;
    const int *restrict first = self->columns.first;
    uint8_t *restrict out = self->colours;
    for (int x = 0, count = self->count; x < count; x++) {
        const uint16_t *pixel = line + RGB * first[x];
        uint32_t share = shares[x], rest = 65536 - share;
        for (int c = 0; c < RGB; c++)
            out[RGB * x + c] =
                (uint8_t)((pixel[c] * rest + pixel[RGB + c] * share + (1 << 23)) >> 24);
    }
}

static void pick_planes(const wn_scaler *self) {
    const uint16_t *restrict line = self->line, *restrict chroma = self->chroma;
    const int *restrict first = self->columns.first;
    uint16_t *restrict lumas = self->lumas, *restrict chromas = self->chromas;
    for (size_t x = 0, count = (size_t)self->count; x < count; x++) {
        memcpy(lumas + 2 * x, line + first[x], 2 * sizeof *line);
        memcpy(chromas + 4 * x, chroma + (first[x] & ~1), 4 * sizeof *chroma);
    }
}

/* Factors for part_of that give a colour with FRACTION bits, and what is then added to each. */
typedef struct {
    uint16_t luma, red_v, green_u, green_v, blue_u;
    uint16_t red, green, blue;
} conversion;

static uint16_t fixed(double number, int bits) {
    return (uint16_t)(int)(number * (1 << bits) + 0x10000 + 0.5);
}

static conversion conversion_of(const wavenn_frame *frame) {
    enum { FACTOR = 8 + FRACTION, NEUTRAL = 128 };
    bool is_hd = frame->matrix == WAVENN_BT709, is_full = frame->full_range;
    double red = is_hd ? 0.2126 : 0.299, blue = is_hd ? 0.0722 : 0.114, green = 1 - red - blue;
    double luma = is_full ? 1 : 255.0 / 219, chroma = is_full ? 2 : 2 * 255.0 / 224;
    double red_v = chroma * (1 - red), blue_u = chroma * (1 - blue);
    double green_u = blue_u * blue / green, green_v = red_v * red / green;
    double base = 0.5 - (is_full ? 0 : 16 * luma);
    return (conversion){fixed(luma, FACTOR),
                        fixed(red_v, FACTOR),
                        fixed(green_u, FACTOR),
                        fixed(green_v, FACTOR),
                        fixed(blue_u, FACTOR),
                        fixed(base - NEUTRAL * red_v, FRACTION),
                        fixed(base + NEUTRAL * (green_u + green_v), FRACTION),
                        fixed(base - NEUTRAL * blue_u, FRACTION)};
}

static inline uint8_t to_byte(int sum) {
    int16_t whole = (int16_t)((int16_t)sum >> FRACTION);
    whole = WN_MAX(whole, 0);
    return (uint8_t)WN_MIN(whole, 255);
}

static void convert(const wn_scaler *self, conversion by, uint8_t *restrict red,
                    uint8_t *restrict green, uint8_t *restrict blue) {
    const uint16_t *lumas = self->lumas, *chromas = self->chromas;
    const uint16_t *shares = self->columns.share, *chroma_shares = self->chroma_share;
    for (size_t x = 0, count = (size_t)self->count; x < count; x++) {
        uint16_t y = part_of(between(lumas[2 * x], lumas[2 * x + 1], shares[x]), by.luma);
        uint16_t u = between(chromas[4 * x], chromas[4 * x + 2], chroma_shares[x]);
        uint16_t v = between(chromas[4 * x + 1], chromas[4 * x + 3], chroma_shares[x]);
        red[x] = to_byte(by.red + y + part_of(v, by.red_v));
        green[x] = to_byte(by.green + y - part_of(u, by.green_u) - part_of(v, by.green_v));
        blue[x] = to_byte(by.blue + y + part_of(u, by.blue_u));
    }
}

wn_pixel_row wn_scaler_row(wn_scaler *scaler, const wavenn_frame *frame, int y) {
    uint16_t share = (uint16_t)((scaler->rows.share[y] + 128) >> 8);
    int upper = scaler->rows.first[y], lower = upper + (share > 0), count = scaler->count;
    int size = frame->format == WAVENN_NV12 ? 1 : RGB;
    const uint8_t *pixels = frame->pixels + size * scaler->left;
    uint8_t *out = scaler->colours;
    blend_rows(pixels + upper * frame->stride, pixels + lower * frame->stride, share,
               size * scaler->width, scaler->line);
    if (frame->format != WAVENN_NV12) {
        int red = frame->format == WAVENN_RGB ? 0 : 2;
        pick_colours(scaler);
        return (wn_pixel_row){{out + red, out + 1, out + 2 - red}, RGB, count};
    }
    const uint8_t *chroma = frame->chroma + scaler->left;
    blend_rows(chroma + upper / 2 * frame->chroma_stride, chroma + lower / 2 * frame->chroma_stride,
               share, (scaler->width + 1) & ~1, scaler->chroma);
    pick_planes(scaler);
    convert(scaler, conversion_of(frame), out, out + count, out + 2 * count);
    return (wn_pixel_row){{out, out + count, out + 2 * count}, 1, count};
}
