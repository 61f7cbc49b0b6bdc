/* Which values of an imported graph decide a shape, a count of trips or a branch by their elements.
 *
 * A branch need not be decided: both can be computed. So the conditions of Ifs count only with
 * WN_WITH_BRANCHES, or where the If's result decides something in its turn. */
#ifndef WN_GRAPH_DECIDING_H
#define WN_GRAPH_DECIDING_H

#include "graph/control.h"

typedef enum { WN_SHAPES_ALONE, WN_WITH_BRANCHES } wn_decisions;

/* Sets a flag for each input of `source`: whether its elements, and not only its shape, decide.
 * What a tail (graph/tail.h) decides for itself at each run does not count. */
wn_status wn_deciding_inputs(const wn_graph *source, wn_decisions which, bool *out_deciding);

/* Whether an input is one integer or flag, such as a sample rate. Such a one seldom changes. */
bool wn_is_setting(const wn_value *input);

/* Flags, by id, every value whose elements decide, or reach a value that is flagged already. */
wn_status wn_mark_deciding(const wn_graph *graph, wn_decisions which, bool *flags);

/* One step of that: flags the node's inputs, given its outputs' flags. */
wn_status wn_mark_inputs(const wn_node *node, wn_decisions which, bool *flags);

/* The flags of the values in a branch or in a loop's body, given those of the graph around it. */
wn_status wn_mark_branch(wn_arena *arena, const wn_node *node, bool taken, wn_decisions which,
                         const bool *outer, bool **out_flags);
wn_status wn_mark_body(wn_arena *arena, const wn_node *node, wn_decisions which, const bool *outer,
                       bool **out_flags);

/* Flags, by id, the values that depend on the inputs' elements, and not only on their shapes. */
wn_status wn_mark_varying(wn_arena *arena, const wn_graph *graph, bool **out_flags);

/* The same from the values that are flagged already. */
void wn_spread_varying(const wn_graph *graph, bool *flags);

bool wn_any_input(const wn_node *node, const bool *flags);
bool wn_any_output(const wn_node *node, const bool *flags);
void wn_flag_inputs(const wn_node *node, bool *flags);
void wn_flag_outputs(const wn_node *node, bool *flags, bool flag);

#endif
