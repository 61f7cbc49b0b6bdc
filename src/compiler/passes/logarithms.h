/* Inside a product, values are logarithms. Near zero two right engines give very different ones, so
 * no gate could judge them: they must not be the output of a partition, nor of a layer. */
#ifndef WN_COMPILER_PASSES_LOGARITHMS_H
#define WN_COMPILER_PASSES_LOGARITHMS_H

#include "graph/graph.h"

/* Marks, by id, what a Lookup with the attribute `logarithm` gives, and all that is made of that
 * before the next Lookup. */
wn_status wn_find_logarithms(wn_arena *arena, const wn_graph *graph, bool **out_marks);

#endif
