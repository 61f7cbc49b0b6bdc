/* Questions about a LayerNormalization. */
#ifndef WN_COMPILER_PASSES_LAYER_NORM_H
#define WN_COMPILER_PASSES_LAYER_NORM_H

#include "graph/graph.h"

/* How many elements share a mean. */
int64_t wn_norm_row_length(const wn_node *norm);

/* Whether it has one result, and its gains and shifts are constants that all rows share. */
bool wn_is_plain_layer_norm(const wn_node *norm);

#endif
