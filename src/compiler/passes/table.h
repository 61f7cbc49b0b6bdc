/* Tables: nodes that compute, element by element, a function of one value, their root. Sigmoid is
 * one such node, and x * Sigmoid(x) two. The NPU does them all as one look-up. */
#ifndef WN_COMPILER_PASSES_TABLE_H
#define WN_COMPILER_PASSES_TABLE_H

#include "graph/graph.h"
#include "graph/lookup.h"

/* Ascending points, and the function at each, in real units. The NPU interpolates between them. */
typedef struct {
    float points[WN_TABLE_ENTRIES], values[WN_TABLE_ENTRIES];
    bool faithful; /* whether that interpolation follows the function closely everywhere */
} wn_table;

/* The arrays are indexed by a value's id. */
typedef struct {
    const wn_value **roots;    /* NULL for a value that no table computes */
    bool *leaves;              /* whether anything outside its table reads it */
    const wn_table **contents; /* of each leaf against its root, after wn_tables_fill */
} wn_tables;

wn_status wn_tables_find(wn_arena *arena, const wn_graph *graph, wn_tables *out_tables);
wn_status wn_tables_fill(wn_arena *arena, const wn_graph *graph, wn_tables *tables);

#endif
