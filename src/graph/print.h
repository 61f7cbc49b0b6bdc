/* A tidy graph as text for people, a line for each node:
 *
 *     y float32[1,2,8] = Conv(x, w float32[2,4,3] #5f0c2a91d3e07b46, b float32[2] {0.5, -1})
 * group=1  # conv1
 *
 * A long list of numbers is shown as a hash. A name that is not plain is quoted, and all but
 * ASCII's printable characters in it are escaped. The comment names the source nodes whose work it
 * does. */
#ifndef WN_GRAPH_PRINT_H
#define WN_GRAPH_PRINT_H

#include "base/hash.h"
#include "graph/graph.h"

wn_status wn_graph_print(wn_arena *arena, const wn_graph *graph, const char **out_text);

/* Of that text, which may change from one version to the next. */
wn_status wn_graph_hash(const wn_graph *graph, wn_digest *out_digest);

#endif
