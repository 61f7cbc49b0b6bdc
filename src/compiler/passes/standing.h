/* Where a value lies with respect to a graph's arithmetic. */
#ifndef WN_COMPILER_PASSES_STANDING_H
#define WN_COMPILER_PASSES_STANDING_H

#include "graph/graph.h"

typedef struct {
    bool is_computed;  /* some arithmetic leads to it */
    bool feeds;        /* it leads to some */
    bool may_be_nan;   /* the graph asks whether it is */
    bool may_be_state; /* an input and an output of one shape, or what is reshaped to that */
} wn_standing;

/* One for each value, by id. */
wn_status wn_standings_find(wn_arena *arena, const wn_graph *graph, wn_standing **out_standings);

/* Whether the node does arithmetic, which a softmax at the graph's end does not count as. */
bool wn_counts_as_arithmetic(const wn_node *node, const wn_standing *standings);

#endif
