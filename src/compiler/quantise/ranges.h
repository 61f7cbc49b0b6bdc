/* What the readers of a value ask of its range. */
#ifndef WN_COMPILER_QUANTISE_RANGES_H
#define WN_COMPILER_QUANTISE_RANGES_H

#include "compiler/passes/table.h"
#include "compiler/quantise/statistics.h"

/* Both hold zero. */
typedef struct {
    wn_range heeded; /* beyond this, no reader tells one number from another */
    wn_range needed; /* what it must hold, whatever calibration saw */
} wn_demand;

/* One for each value, by id. `tables` are filled. `is_result` says of each whether no layer with
 * weights comes after it. `fineness` is the share of a function's range that may be lost where it
 * levels off. */
wn_status wn_demands_find(wn_arena *arena, const wn_graph *graph, const wn_tables *tables,
                          const wn_observation *seen, const bool *is_result, double fineness,
                          wn_demand **out_demands);

#endif
