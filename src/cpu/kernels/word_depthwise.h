/* Depthwise convolution on words. As with floats, a run of outputs shares its loads where it can.
 */
#ifndef WN_CPU_KERNELS_WORD_DEPTHWISE_H
#define WN_CPU_KERNELS_WORD_DEPTHWISE_H

#include "cpu/kernels/requantise.h"

/* With `taps` of 0, any number are taken one by one, at any stride and dilation. */
typedef struct {
    size_t taps, stride;
} word_shape;

INLINE void add_word_taps(word_shape shape, vec sums[WN_WORD_RUN], const int32_t *in, size_t step,
                          const int32_t *weights) {
    enum { MOST_TAPS = 5, AHEAD = 2 }; /* a core that runs in order must not wait for a load */
    vec weight[MOST_TAPS], inputs[AHEAD + 1];
    UNROLLED(size_t tap = 0; tap < shape.taps; tap++)
    weight[tap] = load_in_order(weights + tap * LANES);
    size_t count = (WN_WORD_RUN - 1) * shape.stride + shape.taps;
    UNROLLED(size_t next = 0; next < count + AHEAD; next++, in += step) {
#ifndef IN_ORDER /* there each address would wait for the one before */
        FORGET_ADDRESS(in);
#endif
        if (next < count)
            inputs[next % (AHEAD + 1)] = load_in_order(in);
        if (next < AHEAD)
            continue;
        size_t i = next - AHEAD;
        vec input = inputs[i % (AHEAD + 1)];
        UNROLLED(size_t tap = 0; tap < shape.taps; tap++) {
            size_t pixel = (i - tap) / shape.stride;
            if (i >= tap && (i - tap) % shape.stride == 0 && pixel < WN_WORD_RUN)
                sums[pixel] = (vec)dot_words((ivec)sums[pixel], (ivec)input, (ivec)weight[tap]);
        }
    }
}

INLINE void word_run(word_shape shape, const wn_word_depthwise *row, size_t first, size_t channel) {
    size_t taps = shape.taps ? shape.taps : row->taps, pixel = row->pitch;
    const int32_t *weights = row->weights + channel * row->line_count * taps;
    vec sums[WN_WORD_RUN];
    UNROLLED(size_t i = 0; i < WN_WORD_RUN; i++)
    sums[i] = load(row->starts + channel);
    size_t line = 0;
    do {
        const int32_t *in = row->in + row->lines[line] + first * row->stride * pixel + channel;
        if (shape.taps)
            add_word_taps(shape, sums, in, pixel, weights);
        for (size_t tap = 0; !shape.taps && tap < taps; tap++)
            add_word_taps((word_shape){1, 1}, sums, in + tap * row->dilation * pixel,
                          row->stride * pixel, weights + tap * LANES);
        weights += taps * LANES;
    } while (++line < row->line_count);
    requantise((byte_tile){WN_WORD_RUN, 1, row->out_width - first, row->channels - channel}, sums,
               &row->sink, channel, row->sink.out + first * row->sink.out_stride + channel,
               row->sink.out_stride);
}

INLINE void word_runs(word_shape shape, const wn_word_depthwise *shared) {
    const wn_word_depthwise row = *shared; /* a copy, which no store can change */
    for (size_t first = 0; first < row.out_width; first += WN_WORD_RUN)
        for (size_t channel = 0; channel < row.channels; channel += LANES)
            word_run(shape, &row, first, channel);
}

static void word_depthwise(const wn_word_depthwise *row) {
    size_t taps = row->dilation == 1 && row->stride <= 2 ? row->taps : 0;
    if (taps == 3 && row->stride == 1)
        word_runs((word_shape){3, 1}, row);
    else if (taps == 3)
        word_runs((word_shape){3, 2}, row);
    else if (taps == 5 && row->stride == 1)
        word_runs((word_shape){5, 1}, row);
    else
        word_runs((word_shape){0}, row);
}

#endif
