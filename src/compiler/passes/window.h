/* The geometry of a convolution or pool over one or two axes, always as two: height, then width. */
#ifndef WN_COMPILER_PASSES_WINDOW_H
#define WN_COMPILER_PASSES_WINDOW_H

#include "graph/build.h"

typedef struct {
    int64_t kernel[2], stride[2], rate[2], before[2], after[2];
} wn_window;

static inline int64_t wn_ceil_div(int64_t count, int64_t each) {
    return (count + each - 1) / each;
}

/* False if the node has no window, or one over more than two axes. */
bool wn_window_of(const wn_node *node, wn_window *out_window);

/* The extent of input that one output element sees along an axis. */
int64_t wn_window_span(const wn_window *window, int axis);

int64_t wn_window_most_padding(const wn_window *window);

/* A node's window for the driver. Unequal strides cost it a shuffle, and along an axis with one
 * window any stride will do. */
wn_window wn_window_strided_evenly(const wn_node *node);

bool wn_window_is_dilated(const wn_window *window);

/* Whether a kernel that spans more than `limit` has a stride which the driver then gets wrong. */
bool wn_window_strides_too_far(const wn_window *window, int64_t limit);

/* Whether the driver shuffles a Conv's input for its dilation, where a kernel may span `limit`. */
bool wn_dilates_too_far(const wn_node *conv, int64_t limit);

/* Whether a Conv is of one image and alike on all sides, as that shuffle needs to be right, and is
 * one that it takes: no depthwise one in int16, nor a very wide one. */
bool wn_dilates_evenly(const wn_node *conv);

/* A 1x1 window that steps by one. */
wn_window wn_unit_window(void);

/* Sets the attributes of a node whose input has rank 3 or 4. It does not infer again. */
void wn_window_set(wn_graph *graph, wn_node *node, const wn_window *window);

/* A Conv, ConvTranspose or pool with that window. `attrs` are its other ones, or NULL. */
wn_value *wn_emit_window(wn_graph *graph, wn_op op, wn_operands inputs, const wn_window *window,
                         const wn_attr *attrs);

/* A depthwise convolution with `weight` at every tap. */
wn_value *wn_emit_depthwise(wn_graph *graph, wn_value *x, const wn_window *window, double weight);

/* A sequence [N,C,T] or a plane [N,C,H,W] of real numbers, with at most one scale. */
bool wn_is_map(const wn_value *value);

/* A bit for each axis of `*x`, its input, that a reduction or global pool removes. Where that was
 * transposed and the result's order does not depend on it, `*x` becomes the value before. */
unsigned wn_reduced_axes(const wn_node *node, wn_value **x);

/* The height and width of a value of rank 3 or 4. */
int64_t wn_extent(const wn_value *value, int axis);

/* A map as [N,C,H,W]. */
wn_value *wn_as_plane(wn_graph *graph, wn_value *x);

/* The same after `before` zeros along each axis, and then padded or cut to `lengths`. */
wn_value *wn_padded_plane(wn_graph *graph, wn_value *x, const int64_t *before,
                          const int64_t *lengths);

/* A Conv of constant weights and bias over one or two axes. */
bool wn_is_plain_conv(const wn_node *node);

/* A plain Conv of float weights in one group. */
bool wn_is_dense_conv(const wn_node *node);

/* A plain Conv of a single row. */
bool wn_is_sequence_conv(const wn_node *node, wn_window *out_window);

/* The taps of such a Conv, after `lead` zeros, wrapped into the rows of `window`'s kernel. */
wn_value *wn_wrapped_weights(wn_graph *graph, const wn_value *weights, const wn_window *window,
                             int64_t lead);

/* A Conv with one group for each of its input's channels, of which there are several. */
bool wn_is_depthwise(const wn_node *node);

/* The real number that a Pad fills with; NaN if it is not one that is known. */
double wn_pad_constant(const wn_node *pad);

/* Whether a node, which may be NULL, is a Pad that a window's own padding can stand for. */
bool wn_pads_plane_with_zeros(const wn_node *pad);
void wn_window_add_padding(wn_window *window, const wn_node *pad);

#endif
