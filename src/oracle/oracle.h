/* The oracle: each operator the plain way, in doubles and exact integers. Every other engine is
 * compared with it, so it shares no kernel with them. Each result is rounded once, to its type. */
#ifndef WN_ORACLE_ORACLE_H
#define WN_ORACLE_ORACLE_H

#include "graph/graph.h"

/* Evaluates one inferred node. The arrays follow the node's inputs and outputs, and the caller has
 * allocated the outputs. An omitted one is NULL. */
wn_status wn_oracle_node(const wn_node *node, const void *const *inputs, void *const *outputs);

/* Runs a specialised graph on inputs that are matched by name. Outputs come in the graph's order.
 */
wn_status wn_oracle_run(wn_arena *arena, const wn_graph *graph, wn_tensors inputs,
                        wn_tensors *out_outputs);

/* The same, but returns every value of the graph, indexed by its id. */
wn_status wn_oracle_trace(wn_arena *arena, const wn_graph *graph, wn_tensors inputs,
                          wn_tensors *out_values);

/* Evaluates a node on such a list, and puts its outputs there. Only its inputs need be set. */
wn_status wn_oracle_step(wn_arena *arena, const wn_node *node, wn_tensor *values);

/* Makes constants of the outputs of a node that reads only constants, and removes it. This alone
 * evaluates a selection, whose result gets its shape too. */
wn_status wn_oracle_fold(wn_graph *graph, wn_node *node);

#endif
