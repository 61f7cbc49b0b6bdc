/* Two rows are blended whole, each column's two pixels are picked from the result, and those are
 * blended in turn. Only the picking is scalar: the other loops work on dense 16-bit lanes, which
 * compilers vectorise. */
#include "signal/frames.h"

#include <math.h>
#include <string.h>

#include "signal/loops.h"

enum { RGB = 3, RGBX = 4, LARGEST_SIDE = 1 << 16, MOST_PIXELS = 1 << 28 };

/* The bits of a colour's fraction, while it may still lie outside 0 to 255. */
enum { FRACTION = 5 };

/* A share of it is all of a pixel. */
enum { WHOLE = 256 };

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

/* For each scaled pixel: the source's before it, and the share of the next, in 256ths. */
typedef struct {
    int *first;
    uint16_t *share;
} axis;

struct wn_scaler {
    int count;       /* of the crop's columns */
    int left, width; /* the frame's columns that they come from; `left` is even */
    axis columns;    /* counted from `left` */
    axis rows;
    uint16_t *chroma_share; /* 0 where both pixels have the same chroma */
    uint8_t *line, *chroma; /* two rows blended, with room for two pixels more */
    uint8_t *near, *far;    /* each column's two pixels as RGBX; or Y Y, and U V U V */
    uint8_t *colours;
};

static wn_status plan_axis(wn_arena *arena, int source, int scaled, int crop, axis *out_axis) {
    WN_NEW(arena, out_axis->first, (size_t)crop);
    WN_NEW(arena, out_axis->share, (size_t)crop);
    int margin = (scaled - crop) / 2;
    for (int i = 0; i < crop; i++) {
        double at = fmin(fmax((margin + i + 0.5) * source / scaled - 0.5, 0), source - 1);
        out_axis->first[i] = (int)at;
        out_axis->share[i] = (uint16_t)rint((at - floor(at)) * WHOLE);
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
    WN_NEW(arena, self->line, RGB * ((size_t)self->width + 2));
    WN_NEW(arena, self->chroma, (size_t)self->width + 4);
    WN_NEW(arena, self->near, RGBX * count);
    WN_NEW(arena, self->far, RGBX * count);
    WN_NEW(arena, self->colours, RGB * count);
    *out_scaler = self;
    return WN_OK;
}

/* With eight more bits. */
static inline uint16_t between(uint16_t near, uint16_t far, uint16_t share) {
    return (uint16_t)(near * (uint16_t)(WHOLE - share) + far * share);
}

static inline uint8_t rounded(uint16_t blend) {
    return (uint8_t)((uint16_t)(blend + WHOLE / 2) / WHOLE);
}

WN_VECTOR_LOOP static void blend_rows(const uint8_t *restrict upper, const uint8_t *restrict lower,
                                      uint16_t share, int count, uint8_t *restrict out) {
    if (upper == lower) {
        memcpy(out, upper, (size_t)count);
        return;
    }
    for (int i = 0; i < count; i++)
        out[i] = rounded(between(upper[i], lower[i], share));
}

static void pick_colours(const wn_scaler *self) {
    const uint8_t *line = self->line;
    const int *first = self->columns.first;
    uint8_t *near = self->near, *far = self->far;
    for (size_t x = 0, count = (size_t)self->count; x < count; x++) {
        const uint8_t *pixel = line + RGB * first[x];
        memcpy(near + RGBX * x, pixel, RGBX);
        memcpy(far + RGBX * x, pixel + RGB, RGBX);
    }
}

WN_VECTOR_LOOP static void blend_colours(const wn_scaler *self, uint8_t *restrict first,
                                         uint8_t *restrict second, uint8_t *restrict third) {
    const uint8_t *near = self->near, *far = self->far;
    const uint16_t *shares = self->columns.share;
    for (size_t x = 0, count = (size_t)self->count; x < count; x++) {
        first[x] = rounded(between(near[RGBX * x], far[RGBX * x], shares[x]));
        second[x] = rounded(between(near[RGBX * x + 1], far[RGBX * x + 1], shares[x]));
        third[x] = rounded(between(near[RGBX * x + 2], far[RGBX * x + 2], shares[x]));
    }
}

static void pick_planes(const wn_scaler *self) {
    const uint8_t *line = self->line, *chroma = self->chroma;
    const int *first = self->columns.first;
    uint8_t *lumas = self->near, *chromas = self->far;
    for (size_t x = 0, count = (size_t)self->count; x < count; x++) {
        int column = first[x];
        memcpy(lumas + 2 * x, line + column, 2);
        memcpy(chromas + 4 * x, chroma + (column & ~1), 4);
    }
}

static inline uint16_t part_of(uint16_t value, uint16_t share) {
    return (uint16_t)(((uint32_t)value * share) >> 16);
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

WN_VECTOR_LOOP static void convert(const wn_scaler *self, const conversion *factors,
                                   uint8_t *restrict red, uint8_t *restrict green,
                                   uint8_t *restrict blue) {
    conversion by = *factors;
    const uint8_t *lumas = self->near, *chromas = self->far;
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
    uint16_t share = scaler->rows.share[y];
    int upper = scaler->rows.first[y], lower = upper + (share > 0), count = scaler->count;
    int size = frame->format == WAVENN_NV12 ? 1 : RGB;
    const uint8_t *pixels = frame->pixels + size * scaler->left;
    uint8_t *red = scaler->colours, *green = red + count, *blue = green + count;
    blend_rows(pixels + upper * frame->stride, pixels + lower * frame->stride, share,
               size * scaler->width, scaler->line);
    if (frame->format == WAVENN_NV12) {
        const uint8_t *chroma = frame->chroma + scaler->left;
        conversion by = conversion_of(frame);
        blend_rows(chroma + upper / 2 * frame->chroma_stride,
                   chroma + lower / 2 * frame->chroma_stride, share, (scaler->width + 1) & ~1,
                   scaler->chroma);
        pick_planes(scaler);
        convert(scaler, &by, red, green, blue);
    } else {
        bool is_bgr = frame->format == WAVENN_BGR;
        pick_colours(scaler);
        blend_colours(scaler, is_bgr ? blue : red, green, is_bgr ? red : blue);
    }
    return (wn_pixel_row){{red, green, blue}, 1, count};
}
