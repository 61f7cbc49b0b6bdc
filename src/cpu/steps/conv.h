/* What the three ways to convolve share. A MatMul with constant weights is a convolution too. */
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
    const float *bias; /* may be NULL */
    wn_sink sink;      /* without its pointers; it does the first stage if that is a clamp */
    wn_stages stages;  /* the others */
} wn_conv;

/* The inputs that `outputs` neighbouring outputs span. */
static inline ptrdiff_t wn_conv_extent(const wn_conv_axis *axis, ptrdiff_t outputs) {
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* The sink whose first row is output `pixel`, counted through the whole batch. */
wn_sink wn_conv_sink(const wn_conv *conv, const wn_cpu_step *step, size_t pixel, size_t channel);

/* The bias with each group's part padded to `padded` floats. */
wn_status wn_conv_bias(wn_arena *arena, const wn_conv *conv, size_t groups, size_t padded,
                       const float **out_bias);

/* Lets a step run by rows, of which a call should have at least `least_pixels`. */
void wn_conv_offer_rows(const wn_conv *conv, wn_cpu_step *step,
                        void (*run)(const wn_cpu_step *step, size_t first, size_t end), size_t unit,
                        size_t least_pixels);

bool wn_conv_suits_winograd(const wn_conv *conv, const wn_cpu_step *step);

wn_status wn_conv_prepare_direct(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);
wn_status wn_conv_prepare_depthwise(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);
wn_status wn_conv_prepare_winograd(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step);

#endif
