/* FP16 cannot hold the square of a number under 0.008 or over 256. That is harmless until a root, a
 * logarithm or a division magnifies the loss, as in a spectrum's magnitude or a normalisation. */
#ifndef WN_COMPILER_PASSES_SQUARES_H
#define WN_COMPILER_PASSES_SQUARES_H

#include "graph/graph.h"

/* Whether it squares its first input. */
bool wn_is_square(const wn_node *node);

/* Marks, by id, the float squares that reach such a function through sums, those sums, and the
 * function's result. */
wn_status wn_find_delicate_squares(wn_arena *arena, const wn_graph *graph, bool **out_marks);

#endif
