/* What lowering adds to the nodes of the engine's private graph, and the steps read:
 *
 * - A float32 Conv, MatMul, binary operator or Identity may have *stages*, which follow its work.
 * - Conv and MatMul take a constant bias as input 2 and a residual as input 3. Their constant
 *   weights may be quantised, and `column_scales` multiplies each output channel's weights.
 * - `input_grid` says that their input 0 is dequantised bytes: it holds the step and the least
 * count of steps. With `exact`, input 0 is bytes less a zero point, which may be input 4, and the
 * sums are those of integers.
 * - MatMul may have its second matrix `transposed`.
 * - Conv has its activations' channels last; pools and Resize do with `channels_last`.
 *   The rows of a Conv's activations may lie `in_stride`, `out_stride` and `residual_stride` apart.
 */
#ifndef WN_CPU_FUSED_H
#define WN_CPU_FUSED_H

#include "cpu/kernels/kernels.h"
#include "graph/graph.h"

enum { WN_BIAS_INPUT = 2, WN_RESIDUAL_INPUT = 3, WN_ZERO_POINT_INPUT = 4, WN_MAX_STAGES = 8 };

typedef struct {
    wn_cpu_stage items[WN_MAX_STAGES];
    size_t count;
} wn_stages;

wn_stages wn_cpu_stages(const wn_node *node);
void wn_cpu_set_stages(wn_graph *graph, wn_node *node, const wn_stages *stages);

/* Whether each output channel of a Conv reads one input channel of its own, in one or two
 * dimensions. Such a node takes no residual. */
bool wn_cpu_is_depthwise(const wn_node *node);

/* Whether a MatMul's second input is one constant matrix. Only then can it take a bias. */
bool wn_cpu_has_weights(const wn_node *node);

/* Whether `value` has the sizes of the axes of `shape` from `axis` on, and no other elements. */
bool wn_cpu_spans_axes(const wn_value *value, const wn_shape *shape, int axis);

/* Sets the activations of one direction of a recurrent layer. */
void wn_cpu_cell_activations(const wn_node *node, size_t direction, wn_cpu_cell *cell);

/* The kernel of a float32 node with two inputs. False if it has none. */
bool wn_cpu_binary_kind(const wn_node *node, wn_binary_kind *out_kind);

/* Whether a node's text attribute, or else `fallback`, is `text`. */
bool wn_cpu_text_is(const wn_node *node, const char *name, const char *fallback, const char *text);

#endif
