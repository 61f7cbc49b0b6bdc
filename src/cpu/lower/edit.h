/* What the passes of lowering are made with. Lowered nodes are no longer ONNX, so these state
 * shapes and do not infer them. Like the graph's own functions, they accept and pass on NULL. */
#ifndef WN_CPU_LOWER_EDIT_H
#define WN_CPU_LOWER_EDIT_H

#include "cpu/fused.h"
#include "graph/build.h"

/* Sees each node in order. What it adds goes before the node, and only later passes see that. */
typedef void wn_cpu_pass(wn_graph *graph, wn_node *node);

wn_cpu_pass wn_cpu_lower_integer_operators, wn_cpu_lower_value_types, wn_cpu_lower_quantisers,
    wn_cpu_lower_operators, wn_cpu_lower_patterns, wn_cpu_lower_attention, wn_cpu_lower_resizes,
    wn_cpu_lower_layouts, wn_cpu_lower_moves, wn_cpu_lower_fusions, wn_cpu_lower_byte_fusions;

/* Sets "plain_sums" on each Conv whose result must be exact where its sum of products is. */
wn_status wn_cpu_mark_plain_sums(wn_graph *graph);

/* Ports keep their types, and meet the floats within through conversions. */
void wn_cpu_lower_ports(wn_graph *graph);

wn_value *wn_cpu_lower_conv_transpose(wn_graph *graph, const wn_node *node);
wn_value *wn_cpu_lower_einsum(wn_graph *graph, const wn_node *node); /* NULL if it is no product */

wn_value *wn_cpu_emit(wn_graph *graph, wn_op op, wn_operands inputs, wn_type type, wn_shape shape);
void wn_cpu_set(wn_graph *graph, const wn_value *result, wn_attr attr);

/* A node with the operator, attributes and type of result of `model`. */
wn_value *wn_cpu_emit_like(wn_graph *graph, const wn_node *model, wn_operands inputs,
                           wn_shape shape);

/* Makes `old` another name for `value`. Its former producer must go, or give it up. */
void wn_cpu_define(wn_graph *graph, wn_value *old, wn_value *value);

/* Both of those, for a node with one result. Nothing happens if `value` is NULL. */
void wn_cpu_replace(wn_graph *graph, wn_node *node, wn_value *value);

/* These see through what they undo, and fold constants. */
wn_value *wn_cpu_reshape(wn_graph *graph, wn_value *value, wn_shape shape);
wn_value *wn_cpu_transpose(wn_graph *graph, wn_value *value, const int64_t *perm);

wn_value *wn_cpu_slice(wn_graph *graph, wn_value *value, const int64_t *starts, wn_shape shape);
wn_value *wn_cpu_emit_stages(wn_graph *graph, wn_value *value, const wn_stages *stages);

#define WN_STAGES(...) ((wn_stages){{__VA_ARGS__}, WN_LIST(wn_cpu_stage, __VA_ARGS__)})

/* Adding -0 changes nothing, not even the sign of a zero. */
#define WN_TIMES(factor) ((wn_cpu_stage){WN_STAGE_AFFINE, factor, -0.0f})

/* The node that makes `value`, if it has that operator. */
wn_node *wn_made_by(const wn_value *value, wn_op op);

/* Whether `value` is a constant with one element. */
bool wn_is_scalar(const wn_value *value, float *out_number);

bool wn_has_empty_operand(const wn_node *node);

/* The node that makes `value` for one reader alone, perhaps in another shape. */
wn_node *wn_cpu_sole_maker(const wn_value *value);

/* Whether a pool or a Resize has a fast step, with its channels last. */
bool wn_cpu_resamples(const wn_node *node);

/* Whether a Transpose leaves every element where it is. */
bool wn_perm_is_free(const wn_shape *shape, const int64_t *perm);
wn_shape wn_permuted(const wn_shape *shape, const int64_t *perm);

/* The orders that move axis 1 to the end, and back. They are in `dims`. */
wn_shape wn_channels_last(int rank);
wn_shape wn_channels_first(int rank);

/* Whether every element of `value` is a whole number of steps: the result is a WN_STAGE_GRID. */
bool wn_cpu_grid_of(const wn_value *value, wn_cpu_stage *out_grid);

#endif
