/* A graph in the terms of the model as it was exported. */
#ifndef WN_GRAPH_OUTLINE_H
#define WN_GRAPH_OUTLINE_H

#include "graph/graph.h"

/* What one source node reads, gives and costs. */
typedef struct {
    uint32_t *reads; /* other sources, by index */
    size_t read_count;
    wn_tensor output; /* with no data; with no name either if the node was folded away */
    uint64_t macs;
} wn_source_role;

/* One for each source of a specialised graph. The names stay the graph's. */
wn_status wn_graph_outline(wn_arena *arena, const wn_graph *graph, wn_source_role **out_roles);

/* Whether the inputs and outputs of two graphs have the same names, types and shapes. */
bool wn_same_ports(const wn_graph *a, const wn_graph *b);

#endif
