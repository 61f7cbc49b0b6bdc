/* What lowering adds to the nodes of the engine's private graph, and the steps read:
 *
 * - A float32 Conv, MatMul, binary operator or Identity may have *stages*, which follow its work.
 * - Conv and MatMul take a constant bias as input 2 and a residual as input 3. Their constant
 *   weights may be quantised, and `column_scales` multiplies each output channel's weights.
 * - A node on *bytes* lists in `steps` and `zeros` the scales of its unsigned activations, and last
 *   that of its result, if that is bytes too. A `table` may then follow its work; a Lookup is only
 *   that. Such a product has a bias of int32, `multipliers`, and perhaps `lows` and `highs`.
 * - With `exact` a product's sums are those of integers. Its input 0 is floats that are whole
 *   numbers, or bytes whose zero point may be input 4.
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

bool wn_cpu_on_bytes(const wn_node *node);
wn_byte_scale wn_cpu_byte_scale(const wn_node *node, size_t index);

typedef struct {
    bool exists;
    uint8_t entries[256]; /* without a table, each is its own index */
} wn_byte_table;

wn_byte_table wn_cpu_table(const wn_node *node);
void wn_cpu_set_table(wn_graph *graph, wn_node *node, const wn_byte_table *table);

/* Whether each output channel of a Conv reads one input channel of its own, in one or two
 * dimensions. Such a node takes no residual. */
bool wn_cpu_is_depthwise(const wn_node *node);

/* Whether a MatMul's second input is one constant matrix. Only then can it take a bias. */
bool wn_cpu_has_weights(const wn_node *node);

/* The elements of axes [first, end). */
static inline size_t wn_axes_count(const wn_shape *shape, int first, int end) {
    size_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

/* A reduction's axes are [first, end), less perhaps some of size 1. False if they are not. */
bool wn_cpu_reduced_axes(const wn_node *node, int *out_first, int *out_end);

/* Whether `value` has the sizes of the axes of `shape` from `axis` on, and no other elements. */
bool wn_cpu_spans_axes(const wn_value *value, const wn_shape *shape, int axis);

/* Sets the activations of one direction of a recurrent layer. */
void wn_cpu_cell_activations(const wn_node *node, size_t direction, wn_cpu_cell *cell);

/* The kernel of a node with two inputs, on float32 or on bytes. False if it has none. */
bool wn_cpu_binary_kind(const wn_node *node, wn_binary_kind *out_kind);

/* Whether a node's text attribute, or else `fallback`, is `text`. */
bool wn_cpu_text_is(const wn_node *node, const char *name, const char *fallback, const char *text);

#endif
