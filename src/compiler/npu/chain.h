/* Chains: nodes that compute, element by element, a function of one value, their root. Sigmoid is a
 * chain of one node, x * Sigmoid(x) one of two. The NPU does a whole chain as one table look-up. */
#ifndef WN_COMPILER_NPU_CHAIN_H
#define WN_COMPILER_NPU_CHAIN_H

#include "graph/graph.h"

enum { WN_TABLE_ENTRIES = 1024 };

/* Both arrays are indexed by a value's id. */
typedef struct {
    const wn_value **roots; /* NULL for a value that no chain computes */
    bool *leaves;           /* whether anything outside its chain reads it */
} wn_chains;

wn_status wn_chains_find(wn_arena *arena, const wn_graph *graph, wn_chains *out_chains);

/* Ascending points, and the function at each, in real units. The NPU interpolates between them. */
typedef struct {
    float points[WN_TABLE_ENTRIES], values[WN_TABLE_ENTRIES];
    bool faithful; /* whether that interpolation follows the function closely everywhere */
} wn_table;

/* Tabulates `value`, which a chain computes, against its root. */
wn_status wn_chain_table(const wn_chains *chains, const wn_value *value, wn_table *out_table);

#endif
