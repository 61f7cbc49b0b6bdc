/* Ending an imported model at tensors of the user's choice. */
#ifndef WN_IMPORT_CUT_H
#define WN_IMPORT_CUT_H

#include "graph/graph.h"

/* Each item names a tensor, or a node that gives one, or else several with commas between. A zeroed
 * one cuts nothing. */
typedef struct {
    const char *const *items;
    size_t count;
} wn_cut;

/* Makes those tensors the outputs, in that order, and drops the nodes and inputs that they do not
 * need. A name that the graph lacks is refused with the nearest ones. The graph is tidy
 * afterwards, with or without a cut. */
wn_status wn_graph_cut(wn_graph *graph, wn_cut cut);

#endif
