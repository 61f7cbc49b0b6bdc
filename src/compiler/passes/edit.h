/* What rewrites share: questions about values and nodes, and edits that work alike on float and
 * quantised values. Like graph/build.h, the edits accept NULL and leave failures to wn_graph_tidy.
 */
#ifndef WN_COMPILER_PASSES_EDIT_H
#define WN_COMPILER_PASSES_EDIT_H

#include "compiler/passes/rewrite.h"
#include "graph/build.h"
#include "graph/traits.h"

/* A float, or a quantised value that stands for one. */
bool wn_is_real(const wn_value *value);

/* Whether two values have the same type, scales and zero points. */
bool wn_same_storage(const wn_value *a, const wn_value *b);

/* The least and greatest real number that a value can hold on the NPU. */
void wn_real_range(const wn_value *value, double *out_low, double *out_high);

/* There every float is a half. */
int64_t wn_bytes_on_npu(const wn_value *value);

/* An element of a constant, dequantised. */
double wn_real_at(const wn_value *constant, size_t index);

/* Whether all elements of a constant are the same real number. */
bool wn_is_uniform(const wn_value *constant);

/* Whether a constant that is broadcast against `x` varies along its axis 1 at most. */
bool wn_is_per_channel(const wn_value *constant, const wn_value *x);

/* The producer of `value` if it is an `op` and nothing else reads the value; else NULL. */
wn_node *wn_sole_producer(const wn_value *value, wn_op op);

/* Gives `value` the type and quantisation of `model`, and returns it. */
wn_value *wn_stored_like(wn_value *value, const wn_value *model);

/* Zeroed doubles for wn_weights_for and wn_bias_for. */
double *wn_zero_reals(wn_graph *graph, wn_shape shape);

/* The same in an arena of the caller's, for weights that may be large. */
double *wn_scratch_reals(wn_arena *scratch, wn_graph *graph, wn_shape shape);

/* Constants for a convolution of `input`. They are quantised if it is: exactly, if the weights are
 * whole multiples of the smallest. */
wn_value *wn_weights_for(wn_graph *graph, const wn_value *input, wn_shape shape,
                         const double *reals);
wn_value *wn_bias_for(wn_graph *graph, const wn_value *input, const wn_value *weights,
                      int64_t count, const double *reals);

/* A constant of real zeros that is stored like `model`, with scales for each channel along `axis`
 * if it has them. Fill it with wn_copy_element. */
wn_value *wn_zeros_like(wn_graph *graph, const wn_value *model, wn_shape shape, int axis);
void wn_copy_element(wn_value *to, size_t to_index, const wn_value *from, size_t from_index);

/* Those indices of the first axis of a float constant. */
wn_value *wn_rows_of(wn_graph *graph, const wn_value *constant, const size_t *rows, size_t count);

/* x * scales + shifts along axis 1, as a depthwise convolution. Either list may be NULL. */
wn_value *wn_emit_affine(wn_graph *graph, wn_value *x, const double *scales, const double *shifts);

/* A Reshape or Transpose, unless it would change nothing. */
wn_value *wn_reshaped(wn_graph *graph, wn_value *value, wn_shape shape);
wn_value *wn_transposed(wn_graph *graph, wn_value *value, const int64_t *perm);

/* `count` indices of one axis from `start` on, and values joined along an axis. Neither adds a node
 * that would change nothing. */
wn_value *wn_part_of(wn_graph *graph, wn_value *value, int axis, int64_t start, int64_t count);
wn_value *wn_joined(wn_graph *graph, wn_operands parts, int axis);

/* A node like `node`, with its attributes and its output's storage, on other inputs. */
wn_value *wn_emit_like(wn_graph *graph, const wn_node *node, wn_operands inputs);

#endif
