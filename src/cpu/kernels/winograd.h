/* The input and output transforms of Winograd's F(4x4, 3x3), at the points 0, ±1, ±2 and ∞. */
#ifndef WN_CPU_KERNELS_WINOGRAD_H
#define WN_CPU_KERNELS_WINOGRAD_H

#include "cpu/kernels/vector.h"

INLINE void to_points(vec out[WN_WINOGRAD_IN], const vec in[WN_WINOGRAD_IN]) {
    vec even_1 = mul_add(splat(-4), in[2], in[4]), odd_1 = mul_add(splat(-4), in[1], in[3]);
    vec even_2 = in[4] - in[2], odd_2 = in[3] - in[1];
    out[0] = mul_add(splat(4), in[0] - in[2], even_2);
    out[1] = even_1 + odd_1;
    out[2] = even_1 - odd_1;
    out[3] = mul_add(splat(2), odd_2, even_2);
    out[4] = mul_add(splat(-2), odd_2, even_2);
    out[5] = mul_add(splat(-4), odd_2, in[5] - in[3]);
}

INLINE void from_points(vec out[WN_WINOGRAD_OUT], const vec in[WN_WINOGRAD_IN]) {
    vec even_1 = in[1] + in[2], odd_1 = in[1] - in[2];
    vec even_2 = in[3] + in[4], odd_2 = in[3] - in[4];
    out[0] = in[0] + even_1 + even_2;
    out[1] = mul_add(splat(2), odd_2, odd_1);
    out[2] = mul_add(splat(4), even_2, even_1);
    out[3] = mul_add(splat(8), odd_2, odd_1) + in[5];
}

INLINE void weights_to_points(vec out[WN_WINOGRAD_IN], vec first, vec middle, vec last) {
    vec ends = first + last, weighted = mul_add(splat(4), last, first);
    out[0] = first * 0.25f;
    out[1] = (ends + middle) / -6;
    out[2] = (ends - middle) / -6;
    out[3] = mul_add(splat(2), middle, weighted) / 24;
    out[4] = mul_add(splat(-2), middle, weighted) / 24;
    out[5] = last;
}

INLINE void winograd_weights_at(size_t x, float *points, size_t point_stride, const float *taps,
                                size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vec half[3][WN_WINOGRAD_IN], done[WN_WINOGRAD_IN];
        UNROLLED(size_t y = 0; y < 3; y++) {
            const float *row = taps + 3 * y * count + i;
            weights_to_points(half[y], load(row), load(row + count), load(row + 2 * count));
        }
        weights_to_points(done, half[0][x], half[1][x], half[2][x]);
        UNROLLED(size_t y = 0; y < WN_WINOGRAD_IN; y++)
        store(points + y * point_stride + i, done[y]);
    }
}

static void winograd_weights(size_t x, float *points, size_t point_stride, const float *taps,
                             size_t count) {
    UNROLLED(size_t known = 0; known < WN_WINOGRAD_IN; known++) {
        if (x == known)
            winograd_weights_at(known, points, point_stride, taps, count);
    }
}

typedef struct {
    const float *image;
    size_t stride, top, left; /* a corner before the image wraps round, and so lies past its end */
} winograd_source;

INLINE void winograd_in_vector(bool inside, const wn_winograd_tile *tile, winograd_source in,
                               size_t c, size_t width) {
    vec half[WN_WINOGRAD_IN][WN_WINOGRAD_IN], line[WN_WINOGRAD_IN], done[WN_WINOGRAD_IN];
    for (size_t y = 0; y < WN_WINOGRAD_IN; y++) {
        size_t at = ((in.top + y) * tile->width + in.left) * in.stride + c;
        UNROLLED(size_t x = 0; x < WN_WINOGRAD_IN; x++, at += in.stride)
        line[x] = inside || (in.top + y < tile->rows && in.left + x < tile->columns)
                      ? load_up_to(in.image + at, width)
                      : (vec){0};
        to_points(half[y], line);
    }
    for (size_t x = 0; x < WN_WINOGRAD_IN; x++) {
        UNROLLED(size_t y = 0; y < WN_WINOGRAD_IN; y++)
        line[y] = half[y][x];
        to_points(done, line);
        UNROLLED(size_t y = 0; y < WN_WINOGRAD_IN; y++)
        store(tile->points + c + (y * WN_WINOGRAD_IN + x) * tile->point_stride, done[y]);
    }
}

static void winograd_in(const wn_winograd_tile *shared, const float *in, size_t in_stride,
                        ptrdiff_t y, ptrdiff_t x) {
    const wn_winograd_tile tile = *shared;
    winograd_source source = {in, in_stride, (size_t)y, (size_t)x};
    bool inside = y >= 0 && x >= 0 && source.top + WN_WINOGRAD_IN <= tile.rows &&
                  source.left + WN_WINOGRAD_IN <= tile.columns;
    size_t c = 0;
    for (; inside && c + LANES <= tile.channels; c += LANES)
        winograd_in_vector(true, &tile, source, c, LANES);
    for (; c + LANES <= tile.channels; c += LANES)
        winograd_in_vector(false, &tile, source, c, LANES);
    if (c < tile.channels)
        winograd_in_vector(false, &tile, source, c, tile.channels - c);
}

INLINE void winograd_out_vector(const wn_winograd_tile *tile, const wn_sink *sink, size_t c,
                                size_t columns, size_t width) {
    vec half[WN_WINOGRAD_IN][WN_WINOGRAD_OUT], line[WN_WINOGRAD_IN], done[WN_WINOGRAD_OUT];
    for (size_t x = 0; x < WN_WINOGRAD_IN; x++) {
        UNROLLED(size_t y = 0; y < WN_WINOGRAD_IN; y++)
        line[y] = load(tile->points + (y * WN_WINOGRAD_IN + x) * tile->point_stride + c);
        from_points(half[x], line);
    }
    for (size_t y = 0; y < tile->rows; y++) {
        UNROLLED(size_t x = 0; x < WN_WINOGRAD_IN; x++)
        line[x] = half[x][y];
        from_points(done, line);
        UNROLLED(size_t x = 0; x < WN_WINOGRAD_OUT; x++) {
            if (x >= columns)
                break;
            size_t pixel = y * tile->width + x;
            vec sum = done[x] + load(sink->bias + c);
            if (sink->residual)
                sum += load_up_to(sink->residual + pixel * sink->residual_stride + c, width);
            store_up_to(sink->out + pixel * sink->out_stride + c,
                        clamp(sum, splat(sink->low), splat(sink->high)), width);
        }
    }
}

static void winograd_out(const wn_winograd_tile *shared_tile, const wn_sink *shared_sink) {
    const wn_winograd_tile tile = *shared_tile;
    const wn_sink sink = *shared_sink;
    size_t c = 0;
    for (; tile.columns == WN_WINOGRAD_OUT && c + LANES <= tile.channels; c += LANES)
        winograd_out_vector(&tile, &sink, c, WN_WINOGRAD_OUT, LANES);
    for (; c < tile.channels; c += LANES)
        winograd_out_vector(&tile, &sink, c, tile.columns, tile.channels - c);
}

#endif
