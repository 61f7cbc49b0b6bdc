/* How large a float model's products typically are. FP16 multiplies with the most digits near a
 * size that can be chosen, and with fewer, but never wrongly, far from it. The sizes travel with
 * the graph, as an attachment. */
#ifndef WN_COMPILER_SIZES_H
#define WN_COMPILER_SIZES_H

#include "graph/graph.h"
#include "tasks/task.h"

/* Whether sizes would be of any use to it. */
bool wn_graph_multiplies(const wn_graph *graph);

/* Runs the graph on those inputs, and attaches the root mean square of each product. */
wn_status wn_sizes_attach(wn_graph *graph, wn_input_sets calibration);

/* For a node that is, or is a part of, such a product. It is 1 if none is known. */
double wn_typical_size(const wn_graph *graph, const wn_node *node);

#endif
