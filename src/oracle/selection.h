/* The operators whose inputs' elements decide how many results there are. */
#ifndef WN_ORACLE_SELECTION_H
#define WN_ORACLE_SELECTION_H

#include "graph/graph.h"

/* For an inferred node that reads only constants. `result` comes as inference describes it, and
 * gets its true shape and its elements. */
wn_status wn_oracle_select(wn_arena *arena, const wn_node *node, wn_tensor *result);
wn_status wn_oracle_suppress(wn_arena *arena, const wn_node *node, wn_tensor *result);

#endif
