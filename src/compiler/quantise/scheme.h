/* Which nodes of a float graph work in integers, and on which scales. */
#ifndef WN_COMPILER_QUANTISE_SCHEME_H
#define WN_COMPILER_QUANTISE_SCHEME_H

#include "compiler/quantise/statistics.h"

typedef struct {
    const wn_graph *graph;
    const wn_statistics *statistics;
    wn_type type;
    bool channel_scales;
    wn_range_method ranges;
    const bool *wide; /* by the id of a layer's result: whether it stays float. NULL for none */
} wn_scheme;

/* Whether it is a convolution or matrix product of a float activation by constant weights. */
bool wn_is_layer(const wn_node *node);

/* It has no bias shifts yet. */
wn_status wn_scheme_parameters(wn_arena *arena, const wn_scheme *scheme,
                               wn_quantisation *out_quantisation);

#endif
