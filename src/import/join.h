/* Several models as one graph. */
#ifndef WN_IMPORT_JOIN_H
#define WN_IMPORT_JOIN_H

#include "graph/graph.h"

/* Appends the nodes of `part`, and shares its constants. Each name follows "`prefix`:".
 * `copies` is by the ids of its values: give it the inputs', and it gets the others'. */
wn_status wn_graph_append(wn_graph *whole, const wn_graph *part, const char *prefix,
                          wn_value **copies);

#endif
