/* Cutting a part out of a graph. */
#ifndef WN_GRAPH_EXTRACT_H
#define WN_GRAPH_EXTRACT_H

#include "graph/graph.h"

/* A graph of some of the nodes of a tidy one, given in order. What they read from the others are
 * its inputs, and what the others or the user read from them its outputs. Stored NBGs fix
 * their order for good: that of the first reading, and that of the writing. It shares the constants
 * and the sources of `graph`, which must outlive it. */
wn_status wn_graph_extract(wn_arena *owner, const wn_graph *graph, const wn_node *const *nodes,
                           size_t count, wn_graph **out_part);

#endif
