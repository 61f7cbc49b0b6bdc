/* Depthwise convolution with 3 x 3 taps. A vector of channels keeps its weights in registers and
 * slides along two rows. Each column of inputs is loaded once, and adds to all that read it. */
#ifndef WN_CPU_KERNELS_SQUARE_H
#define WN_CPU_KERNELS_SQUARE_H

#include "cpu/kernels/vector.h"

typedef struct {
    size_t stride, rows, width; /* the last is that of its vectors */
} square_shape;

typedef struct {
    const char *in[WN_MOST_SQUARE_INPUTS]; /* of the next column */
    size_t steps[WN_MOST_SQUARE_INPUTS];
    vec weights[WN_SQUARE_SIDE][WN_SQUARE_SIDE], bias, low, high;
    vec one[WN_SQUARE_ROWS], two[WN_SQUARE_ROWS]; /* the sums that have so many columns */
    vec done[WN_SQUARE_ROWS];
    float *out, *next_out;
    size_t out_stride, out_pitch;
} square;

/* The taps that a column is, as bits. An output is done with its last. */
enum { FIRST_TAP = 1, MIDDLE_TAP = 2, LAST_TAP = 4 };

/* Outputs are stored a column late, while the next loads are on their way. Before the first is done
 * that stores the bias in its place. */
INLINE void store_done(square_shape shape, square *self) {
    UNROLLED(size_t r = 0; r < shape.rows; r++)
    store_up_to(self->out + r * self->out_pitch, clamp(self->done[r], self->low, self->high),
                shape.width);
    self->out = self->next_out;
    self->next_out += self->out_stride;
}

INLINE void take_column(square_shape shape, square *self, int taps, bool is_padding) {
    size_t count = is_padding ? 0 : (shape.rows - 1) * shape.stride + WN_SQUARE_SIDE;
    vec column[WN_MOST_SQUARE_INPUTS], *done = self->done;
    UNROLLED(size_t y = 0; y < count; y++) {
        column[y] = held(load_up_to((const float *)self->in[y], shape.width));
        self->in[y] += self->steps[y];
    }
    if (taps & LAST_TAP)
        store_done(shape, self);
    UNROLLED(size_t r = 0; r < shape.rows; r++) {
        if (taps & LAST_TAP)
            done[r] = self->two[r];
        if (taps & MIDDLE_TAP)
            self->two[r] = self->one[r];
        if (taps & FIRST_TAP)
            self->one[r] = self->bias;
    }
    UNROLLED(size_t y = 0; y < count; y++) {
        vec x = column[y];
        UNROLLED(size_t r = 0; r < shape.rows; r++) {
            size_t own = y - r * shape.stride;
            if (own < WN_SQUARE_SIDE && taps & LAST_TAP)
                done[r] = mul_add(x, self->weights[own][2], done[r]);
            if (own < WN_SQUARE_SIDE && taps & MIDDLE_TAP)
                self->two[r] = mul_add(x, self->weights[own][1], self->two[r]);
            if (own < WN_SQUARE_SIDE && taps & FIRST_TAP)
                self->one[r] = mul_add(x, self->weights[own][0], self->one[r]);
        }
    }
}

INLINE void take_any_column(square_shape shape, square *self, int taps, ptrdiff_t x, size_t width) {
    if ((size_t)x < width)
        take_column(shape, self, taps, false);
    else
        take_column(shape, self, taps, true);
}

INLINE void slide_square_vector(square_shape shape, const wn_square_depthwise *rows,
                                size_t channel) {
    static const float padding[LANES];
    square self;
    ptrdiff_t x = -rows->pad;
    UNROLLED(size_t y = 0; y < (shape.rows - 1) * shape.stride + WN_SQUARE_SIDE; y++) {
        size_t first = x > 0 ? (size_t)x * rows->in_stride : 0;
        self.in[y] = (const char *)(rows->in[y] ? rows->in[y] + first + channel : padding);
        self.steps[y] = rows->in[y] ? rows->in_stride * sizeof(float) : 0;
    }
    UNROLLED(size_t i = 0; i < WN_SQUARE_SIDE * WN_SQUARE_SIDE; i++)
    self.weights[i / WN_SQUARE_SIDE][i % WN_SQUARE_SIDE] =
        load_up_to(rows->weights + i * rows->channels + channel, shape.width);
    self.bias = load(rows->sink.bias + channel);
    self.low = splat(rows->sink.low);
    self.high = splat(rows->sink.high);
    self.out = self.next_out = rows->sink.out + channel;
    self.out_stride = rows->sink.out_stride;
    self.out_pitch = rows->out_width * self.out_stride;
    UNROLLED(size_t r = 0; r < WN_SQUARE_ROWS; r++)
    self.one[r] = self.two[r] = self.done[r] = self.bias;

    size_t width = rows->in_width;
    int last = shape.stride == 1 ? FIRST_TAP | MIDDLE_TAP | LAST_TAP : FIRST_TAP | LAST_TAP;
    take_any_column(shape, &self, FIRST_TAP, x++, width);
    if (shape.stride == 1)
        take_any_column(shape, &self, FIRST_TAP | MIDDLE_TAP, x++, width);
    for (size_t left = rows->out_width; left > 0;) {
        size_t inside = (size_t)x < width ? smaller(left, (width - (size_t)x) / shape.stride) : 0;
        x += (ptrdiff_t)(inside * shape.stride);
        left -= inside;
#pragma GCC unroll 3
        for (; inside > 0; inside--) {
            if (shape.stride == 2)
                take_column(shape, &self, MIDDLE_TAP, false);
            take_column(shape, &self, last, false);
        }
        if (!left)
            break;
        if (shape.stride == 2)
            take_any_column(shape, &self, MIDDLE_TAP, x++, width);
        take_any_column(shape, &self, last, x++, width);
        left--;
    }
    store_done(shape, &self);
}

INLINE void slide_square_rows(size_t stride, size_t count, const wn_square_depthwise *rows) {
    size_t channel = 0;
    for (; channel + LANES <= rows->channels; channel += LANES)
        slide_square_vector((square_shape){stride, count, LANES}, rows, channel);
    if (channel < rows->channels)
        slide_square_vector((square_shape){stride, count, rows->channels % LANES}, rows, channel);
}

static void square_depthwise(const wn_square_depthwise *rows) {
    if (rows->stride == 1 && rows->out_rows == 2)
        slide_square_rows(1, 2, rows);
    else if (rows->stride == 1)
        slide_square_rows(1, 1, rows);
    else if (rows->out_rows == 2)
        slide_square_rows(2, 2, rows);
    else
        slide_square_rows(2, 1, rows);
}

#endif
