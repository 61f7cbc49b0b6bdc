/* From an imported graph to one in which every shape is known. */
#ifndef WN_COMPILER_PASSES_SPECIALISE_H
#define WN_COMPILER_PASSES_SPECIALISE_H

#include "graph/graph.h"

/* Infers every shape, folds constants and shape arithmetic, unrolls loops and inlines each If: the
 * branch that is taken, or both where the condition is not constant. The result shares constants
 * with `source`, which must outlive it. A DequantizeLinear of constants stays, as it says how the
 * weights are quantised. Of a model with a tail (graph/tail.h), the result is the body.
 *
 * `bindings` give inputs their shapes, by name; an input with a fixed shape needs none. A binding's
 * data is read only for an input that decides a shape, which must have it, or a branch, which may.
 * That input stays in the graph's list, so that callers pass the same tensors, but its readers get
 * a constant. */
wn_status wn_specialise(wn_arena *owner, const wn_graph *source, wn_tensors bindings,
                        wn_graph **out_graph);

#endif
