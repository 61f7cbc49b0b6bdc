/* How a float graph is rounded to integers, but for the width of each group of values. */
#ifndef WN_COMPILER_QUANTISE_SCHEME_H
#define WN_COMPILER_QUANTISE_SCHEME_H

#include "compiler/passes/parameters.h"
#include "compiler/quantise/placement.h"

enum { WN_NARROW, WN_WIDE, WN_WIDTHS };

/* A layer's weights have the width of its input. Both arrays go by that width. */
typedef struct {
    wn_rounded_weights weights[WN_WIDTHS];
    double *bias_shifts[WN_WIDTHS]; /* NULL if it takes no bias */
} wn_layer_rounding;

typedef struct {
    const wn_graph *graph;
    const wn_observation *seen;
    wn_type narrow_type; /* the wide one is int16 */
    bool channel_scales; /* for narrow weights */
    const wn_target *target;
    wn_range_method ranges;
    const bool *floats; /* by id: the values that stay so; NULL for none */
    bool expects_more;  /* whether a range that few numbers show gets room for those to come */

    /* wn_scheme_complete finds these. */
    wn_integer_placement placement;
    wn_scale (*scales)[WN_WIDTHS];         /* by group */
    wn_scale (*choices)[WN_RANGE_METHODS]; /* likewise: the narrow one by each method */
    wn_layer_rounding *layers;             /* by the id of a layer's result */
} wn_scheme;

static inline wn_type wn_scheme_type(const wn_scheme *scheme, int width) {
    return width == WN_WIDE ? WAVENN_I16 : scheme->narrow_type;
}

wn_status wn_scheme_complete(wn_arena *arena, wn_scheme *scheme);

/* Rounds the weights again, after narrow scales have been changed. */
wn_status wn_scheme_round_layers(wn_arena *arena, wn_scheme *scheme);

/* `wide` has a flag for each group. */
wn_status wn_scheme_parameters(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                               wn_quantisation *out_quantisation);

/* The scheme's graph so quantised. */
wn_status wn_scheme_apply(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                          wn_graph **out_graph);

#endif
