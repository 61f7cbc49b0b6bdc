/* Chains: nodes that compute, element by element, a function of one value, their root. Sigmoid is a
 * chain of one node, x * Sigmoid(x) one of two. The NPU does a whole chain as one table look-up. */
#ifndef WN_COMPILER_NPU_CHAIN_H
#define WN_COMPILER_NPU_CHAIN_H

#include "graph/graph.h"

enum { WN_TABLE_ENTRIES = 1024 };

/* Ascending points, and the function at each, in real units. The NPU interpolates between them. */
typedef struct {
    const float *points;
    float values[WN_TABLE_ENTRIES];
    bool faithful; /* whether that interpolation follows the function closely everywhere */
} wn_table;

/* The arrays are indexed by a value's id. */
typedef struct {
    const wn_value **roots;  /* NULL for a value that no chain computes */
    bool *leaves;            /* whether anything outside its chain reads it */
    const wn_table **tables; /* of each leaf against its root, once they are tabulated */
} wn_chains;

wn_status wn_chains_find(wn_arena *arena, const wn_graph *graph, wn_chains *out_chains);
wn_status wn_chains_tabulate(wn_arena *arena, const wn_graph *graph, wn_chains *chains);

#endif
