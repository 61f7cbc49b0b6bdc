/* Choosing the factors of the rewrite "equalise". */
#ifndef WN_COMPILER_QUANTISE_EQUALISATION_H
#define WN_COMPILER_QUANTISE_EQUALISATION_H

#include "compiler/passes/parameters.h"
#include "compiler/quantise/statistics.h"

/* What is evened out between channels: the weights' ranges, or those and the activations'. */
typedef enum {
    WN_EQUALISE_NONE,
    WN_EQUALISE_WEIGHTS,
    WN_EQUALISE_ACTIVATIONS,
    WN_EQUALISE_KINDS
} wn_equalise_method;

/* It has no regions if the graph has nothing to equalise. */
wn_status wn_equalisation_choose(wn_arena *arena, const wn_graph *graph, const wn_observation *seen,
                                 wn_equalise_method method, wn_equalisation *out_equalisation);

#endif
