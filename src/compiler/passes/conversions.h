/* A model that comes quantised, as float operators between conversions. */
#ifndef WN_COMPILER_PASSES_CONVERSIONS_H
#define WN_COMPILER_PASSES_CONVERSIONS_H

#include "compiler/passes/scales.h"
#include "graph/build.h"

/* An `op` with the attributes of `model`, which works on integers where it works on floats. */
wn_value *wn_emit_as(wn_graph *graph, wn_op op, const wn_node *model, wn_operands inputs);

/* Whether a node, which may be NULL, converts to or from a quantised value. */
bool wn_is_conversion(const wn_node *node);

/* The quantised value that `value` is, or is an exact copy of. NULL if there is none. */
wn_value *wn_quantised_form(wn_value *value);

/* Likewise the constant. */
wn_value *wn_constant_form(wn_value *value);

/* A copy of `node` that reads those forms where they exist, for the questions of scales.h. It
 * borrows `inputs`, and is empty unless the node is a layer with constant weights. */
wn_node wn_layer_view(const wn_node *node, wn_value *inputs[3]);

/* Whether the weights of such a view have one scale, or one for each output channel. */
bool wn_has_layer_scales(const wn_node *view);

/* Whether one scale in place of these would cost some channel of 8-bit weights too many bits. */
bool wn_scales_are_uneven(const wn_quant *quant);

/* For each value, by its id: the one storage that all its readers round it to, at once or after
 * operators that commute with rounding. It has no scales if there is none. */
wn_status wn_roundings_find(wn_arena *arena, const wn_graph *graph, wn_storage **out_roundings);

#endif
