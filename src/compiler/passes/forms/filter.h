/* Float convolutions as dense arrays of weights, for the forms that compute new ones. */
#ifndef WN_COMPILER_PASSES_FORMS_FILTER_H
#define WN_COMPILER_PASSES_FORMS_FILTER_H

#include "compiler/passes/forms/forms.h"

typedef struct {
    wn_window window;
    int64_t outputs, inputs;
    double *weights, *bias; /* [output][input][row][column]; NULL once the graph has failed */
} wn_filter;

/* A dense or depthwise float convolution without dilation, of a size that may be made dense. */
bool wn_is_filter(const wn_node *node);

wn_filter wn_filter_of(wn_graph *graph, const wn_node *conv);
wn_filter wn_filter_zeros(wn_graph *graph, wn_window window, int64_t outputs, int64_t inputs);

static inline int64_t wn_filter_taps(const wn_filter *filter) {
    return filter->window.kernel[0] * filter->window.kernel[1];
}

static inline double *wn_filter_kernel(const wn_filter *filter, int64_t output, int64_t input) {
    return filter->weights + (output * filter->inputs + input) * wn_filter_taps(filter);
}

/* The smallest window that covers two which have the same strides and give the same shape. */
wn_window wn_window_union(const wn_window *a, const wn_window *b);

/* Adds `part` to `whole`, whose window covers its own, from that output and input channel on. */
void wn_filter_add(wn_filter *whole, const wn_filter *part, int64_t output, int64_t input);

/* The convolution of `x`, which does the work of both nodes. */
wn_value *wn_emit_filter(wn_graph *graph, wn_value *x, const wn_filter *filter, const wn_node *a,
                         const wn_node *b);

#endif
