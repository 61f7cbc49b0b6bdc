/* Constant folding, by the oracle. */
#ifndef WN_COMPILER_PASSES_FOLD_H
#define WN_COMPILER_PASSES_FOLD_H

#include "graph/graph.h"

typedef struct {
    size_t bytes;  /* of the constants made so far */
    uint64_t macs; /* spent on them */
} wn_fold_cost;

/* If an inferred node depends on constants and shapes alone, makes its outputs constants and
 * removes it. Unless it is `needed`, one that would make a large constant from small ones stays. */
wn_status wn_fold_node(wn_graph *graph, wn_node *node, bool needed, wn_fold_cost *cost);

#endif
