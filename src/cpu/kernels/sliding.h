/* Depthwise convolution of bytes with 3 x 3 taps. A vector of channels slides along a row. Each
 * column of three inputs becomes quads once, and adds to all the outputs that read it. */
#ifndef WN_CPU_KERNELS_SLIDING_H
#define WN_CPU_KERNELS_SLIDING_H

#include "cpu/kernels/byte_vector.h"

enum { SIDE = 3, MOST_PARTS = 2 };

typedef struct {
    size_t stride, parts;
    bool whole; /* its channels fill the vector */
} slide_shape;

typedef struct {
    const uint8_t *rows[SIDE];
    size_t steps[SIDE], width, channels;
    bvec padding;
    ivec weights[MOST_PARTS][SIDE][4];
} slider;

INLINE void load_column(slide_shape shape, const slider *self, ptrdiff_t x, ivec quads[4]) {
    bvec in[4];
    if (__builtin_expect((size_t)x < self->width, 1))
        UNROLLED(size_t y = 0; y < SIDE; y++)
    in[y] = load_bytes_up_to(self->rows[y] + (size_t)x * self->steps[y],
                             shape.whole ? BYTE_LANES : self->channels);
    else UNROLLED(size_t y = 0; y < SIDE; y++) in[y] = self->padding;
    UNROLLED(size_t y = 0; y < SIDE; y++)
    in[y] ^= (uint8_t)LEAST_BYTE;
    in[3] = in[2];
    interleave_in_blocks(quads, in);
}

INLINE void add_tap(slide_shape shape, const slider *self, size_t tap, ivec out[4],
                    const ivec sums[4], const ivec quads[4]) {
    UNROLLED(size_t v = 0; v < 4; v++) {
        out[v] = sums[v];
        UNROLLED(size_t part = 0; part < shape.parts; part++)
        out[v] = dot_words(out[v], quads[v], self->weights[part][tap][v]);
    }
}

INLINE bvec load_bounds(const int32_t *list, size_t channel, uint8_t otherwise) {
    if (!list)
        return (bvec){0} + otherwise;
    list += channel;
    return pack_in_blocks((ivec)load(list), (ivec)load(list + LANES), (ivec)load(list + 2 * LANES),
                          (ivec)load(list + 3 * LANES));
}

INLINE void slide_vector(slide_shape shape, const wn_word_depthwise *row, const wn_byte_rows *rows,
                         ptrdiff_t x, size_t channel, const bvec *padding) {
    slider self;
    self.width = rows->pixels;
    self.channels = (row->channels - channel) % BYTE_LANES;
    self.padding = *padding;
    UNROLLED(size_t y = 0; y < SIDE; y++) {
        self.rows[y] = rows->sources[y] ? rows->sources[y] + channel : (const uint8_t *)padding;
        self.steps[y] = rows->sources[y] ? rows->in_stride : 0;
    }
    const int32_t *weights = row->weights + channel * shape.parts * SIDE;
    ivec starts[4], quads[4], one[4], two[4], done[4]; /* the sums that have so many taps */
    vec multipliers[4];
    UNROLLED(size_t v = 0; v < 4; v++) {
        starts[v] = (ivec)load(row->starts + channel + v * LANES);
        multipliers[v] = load(row->sink.multipliers + channel + v * LANES);
        UNROLLED(size_t i = 0; i < shape.parts * SIDE; i++, weights += LANES)
        self.weights[i / SIDE][i % SIDE][v] = (ivec)load(weights);
    }
    bvec low = load_bounds(row->sink.lows, channel, 0);
    bvec high = load_bounds(row->sink.highs, channel, UINT8_MAX);
    ivec offset = (ivec)splat(ROUNDER) - row->sink.zero_point;
    uint8_t *out = row->sink.out + channel;
    size_t out_stride = row->sink.out_stride;

    load_column(shape, &self, x++, quads);
    add_tap(shape, &self, 0, one, starts, quads);
    if (shape.stride == 1) {
        load_column(shape, &self, x++, quads);
        add_tap(shape, &self, 1, two, one, quads);
        add_tap(shape, &self, 0, one, starts, quads);
    }
    for (size_t left = row->out_width; left > 0; left--, out += out_stride) {
        if (shape.stride == 2) {
            load_column(shape, &self, x++, quads);
            add_tap(shape, &self, 1, two, one, quads);
        }
        load_column(shape, &self, x++, quads);
        add_tap(shape, &self, 2, done, two, quads);
        if (shape.stride == 1)
            add_tap(shape, &self, 1, two, one, quads);
        add_tap(shape, &self, 0, one, starts, quads);
        UNROLLED(size_t v = 0; v < 4; v++)
        done[v] =
            (ivec)mul_add(__builtin_convertvector(done[v], vec), multipliers[v], splat(ROUNDER)) -
            offset;
        bvec bytes = pack_in_blocks(done[0], done[1], done[2], done[3]);
        store_bytes_up_to(out, lesser_bytes(greater_bytes(bytes, low), high),
                          shape.whole ? BYTE_LANES : self.channels);
    }
}

INLINE void slide_row(size_t stride, size_t parts, const wn_word_depthwise *row,
                      const wn_byte_rows *rows, ptrdiff_t x) {
    bvec padding = (bvec){0} + rows->zero_point;
    size_t channel = 0;
    for (; channel + BYTE_LANES <= row->channels; channel += BYTE_LANES)
        slide_vector((slide_shape){stride, parts, true}, row, rows, x, channel, &padding);
    if (channel < row->channels)
        slide_vector((slide_shape){stride, parts, false}, row, rows, x, channel, &padding);
}

static void slide_square(const wn_word_depthwise *row, const wn_byte_rows *rows, ptrdiff_t x) {
    if (row->stride == 1 && row->line_count == 1)
        slide_row(1, 1, row, rows, x);
    else if (row->stride == 1)
        slide_row(1, 2, row, rows, x);
    else if (row->line_count == 1)
        slide_row(2, 1, row, rows, x);
    else
        slide_row(2, 2, row, rows, x);
}

#endif
