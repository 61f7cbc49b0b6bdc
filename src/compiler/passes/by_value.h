/* Parameters of a rewrite that speak of single values: {"value": ID, "name": ..., ...}. The id is
 * the value's in the graph that the rewrite gets. The name is for people only. */
#ifndef WN_COMPILER_PASSES_BY_VALUE_H
#define WN_COMPILER_PASSES_BY_VALUE_H

#include "base/json.h"
#include "graph/graph.h"

/* Appends such an object to `list`, which owns it. */
wn_status wn_parameter_add(json_t *list, const wn_value *value, json_t **out_item);

/* Finds the value, which must be a float that is computed at run time. */
wn_status wn_parameter_value(const wn_graph *graph, const json_t *item, wn_value **out_value);

/* A new reference. */
json_t *wn_parameter_list(const double *numbers, size_t count);

/* Reads a list of exactly `count` numbers. */
wn_status wn_parameter_numbers(wn_arena *arena, const json_t *list, size_t count,
                               double **out_numbers);

#endif
