/* What the ways to convolve share. A MatMul with constant weights is a convolution too. */
#ifndef WN_CPU_STEPS_CONV_H
#define WN_CPU_STEPS_CONV_H

#include "cpu/steps/packing.h"

/* Output i reads inputs i * stride - pad + tap * dilation. `pad` may be negative. */
typedef struct {
    ptrdiff_t in, out, taps, stride, dilation, pad;
} wn_conv_axis;

/* It has no tap that meets only padding, and no axis of one element unless there is no other. */
typedef struct {
    size_t batch, groups, columns; /* the last counts one group's output channels */
    int rank;
    wn_conv_axis axes[WAVENN_MAX_RANK];
    size_t in_pixels, out_pixels; /* of one batch item */
    size_t in_stride;
    wn_row_window window; /* of the first axis, before any were joined; no rows with a batch */
    size_t rows;
    wn_weights weights;
    const void *bias; /* float, or int32 for a result of bytes; may be NULL */
    wn_sink sink;     /* without its pointers; it does the first stage if that is a clamp */
    wn_stages stages; /* the others */
    wn_byte_table table;
} wn_conv;

/* The inputs that `outputs` neighbouring outputs span. */
static inline ptrdiff_t wn_conv_extent(const wn_conv_axis *axis, ptrdiff_t outputs) {
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* The sink whose first row is output `pixel`, counted through the whole batch. */
wn_sink wn_conv_sink(const wn_conv *conv, const wn_cpu_step *step, size_t pixel, size_t channel);

/* A list with 32 bits for each output channel, or zeros for NULL, with each of `groups` parts
 * padded to `padded` entries. NULL without memory. */
void *wn_conv_list(wn_arena *arena, const wn_conv *conv, const void *list, size_t groups,
                   size_t padded);

/* The sink of a node whose result is bytes, without its output, and with lists padded likewise.
 * Unless the sink adds the bias itself, the sums must start with `out_starts`. */
wn_status wn_conv_byte_sink(wn_arena *arena, const wn_conv *conv, const wn_cpu_step *step,
                            size_t groups, size_t padded, wn_byte_sink *out_sink,
                            int32_t **out_starts);

/* That sink from `column` of its lists on, writing to `out`. */
static inline wn_byte_sink wn_byte_sink_from(wn_byte_sink sink, size_t column, uint8_t *out) {
    sink.out = out;
    sink.multipliers += column;
    sink.lows = sink.lows ? sink.lows + column : NULL;
    sink.highs = sink.highs ? sink.highs + column : NULL;
    sink.late_bias = sink.late_bias ? sink.late_bias + column : NULL;
    return sink;
}

/* Lets a step run by rows, of which a call should have at least `least_pixels`. */
void wn_conv_offer_rows(const wn_conv *conv, wn_cpu_step *step,
                        void (*run)(const wn_cpu_step *step, size_t first, size_t end), size_t unit,
                        size_t least_pixels);

bool wn_conv_suits_winograd(const wn_conv *conv, const wn_cpu_step *step);

wn_status wn_conv_prepare_direct(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);
wn_status wn_conv_prepare_depthwise(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);
wn_status wn_conv_prepare_byte_depthwise(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);
wn_status wn_conv_prepare_winograd(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);

#endif
