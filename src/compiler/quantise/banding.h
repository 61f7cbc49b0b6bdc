/* Choosing the bands of the rewrite "band_channels". */
#ifndef WN_COMPILER_QUANTISE_BANDING_H
#define WN_COMPILER_QUANTISE_BANDING_H

#include "compiler/passes/parameters.h"
#include "compiler/quantise/statistics.h"

/* It has no strands if none gains enough. With `channel_scales`, weights gain nothing. */
wn_status wn_banding_choose(wn_arena *arena, const wn_graph *graph, const wn_observation *seen,
                            bool channel_scales, wn_banding *out_banding);

#endif
