/* The times of a benchmark's two sides, and the figures that are reported of them. */
#ifndef WN_TOOLS_SERIES_H
#define WN_TOOLS_SERIES_H

#include "base/json.h"

enum { WN_OURS, WN_PEER, WN_SIDES };
enum { WN_WARM_UP_PAIRS = 4 };

/* In seconds. An array is NULL where nothing was timed. */
typedef struct {
    size_t pairs;
    double *wall[WN_SIDES], *thread[WN_SIDES];
} wn_series;

wn_status wn_series_create(wn_arena *arena, size_t pairs, bool with_peer, wn_series *out_series);

/* Adds the medians, the 95th percentiles and their ratios to `object`. Sorts the times. */
wn_status wn_series_record(wn_series *series, json_t *object);

#endif
