/* A quantised value stands for real numbers. Inference sees only its integer type, and so would let
 * it meet plain integers, for which no engine is made. */
#ifndef WN_GRAPH_REALS_H
#define WN_GRAPH_REALS_H

#include "graph/graph.h"

/* For a verified graph from a file: refuses it unless it would be as sound with floats in the place
 * of all quantised values. */
wn_status wn_graph_check_reals(const wn_graph *graph);

#endif
