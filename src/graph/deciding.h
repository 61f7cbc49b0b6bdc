/* Which values of an imported graph decide a shape or a branch by their elements. */
#ifndef WN_GRAPH_DECIDING_H
#define WN_GRAPH_DECIDING_H

#include "graph/graph.h"

/* Sets a flag for each input of `source`: whether its elements, and not only its shape, can decide
 * a shape or a branch. A specialised graph is good only while those elements stay the same. What
 * a tail (graph/tail.h) decides for itself at each run does not count. */
wn_status wn_deciding_inputs(const wn_graph *source, bool *out_deciding);

/* Flags, by id, every value whose elements reach a shape, a branch or a value already flagged. */
wn_status wn_mark_deciding(const wn_graph *graph, bool *flags);

/* Flags, by id, the values that depend on the inputs' elements, and not only on their shapes. */
wn_status wn_mark_varying(wn_arena *arena, const wn_graph *graph, bool **out_flags);

bool wn_any_input(const wn_node *node, const bool *flags);
bool wn_any_output(const wn_node *node, const bool *flags);
void wn_flag_inputs(const wn_node *node, bool *flags);
void wn_flag_outputs(const wn_node *node, bool *flags, bool flag);

/* A branch of an If, and the If's inputs that the branch's inputs stand for. */
const wn_graph *wn_branch_of(const wn_node *node, bool taken);
wn_value *const *wn_captured_by(const wn_node *node, bool taken);

/* Whether `test` holds for the node, or for one at any depth in its branches. */
bool wn_any_within(const wn_node *node, bool (*test)(const wn_node *node));

/* The flags of a branch's values, given those of the graph around it. */
wn_status wn_mark_branch(wn_arena *arena, const wn_node *node, bool taken, const bool *outer,
                         bool **out_flags);

#endif
