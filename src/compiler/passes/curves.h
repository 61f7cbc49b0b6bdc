/* Functions that a rewrite makes up, each as one Lookup. Unlike a model's own functions they never
 * join a neighbour's table, so each sees the input that it was drawn for. */
#ifndef WN_COMPILER_PASSES_CURVES_H
#define WN_COMPILER_PASSES_CURVES_H

#include "graph/build.h"

/* Stands for the logarithm of zero: added to any other that a table gives, it still gives zero. The
 * driver mixes a table's value at 0 with its two neighbours, a quarter of each. */
#define WN_LOG_OF_ZERO (-64.0)

/* A table takes infinity for its last points, which begin here. */
#define WN_OVERFLOWN 57344.0

typedef double wn_curve(double x, const void *context);

/* Results past FP16's range become its largest number. */
wn_value *wn_emit_curve(wn_graph *graph, wn_value *x, wn_curve *curve, const void *context);

/* factor * exp(x). */
wn_value *wn_emit_exp(wn_graph *graph, wn_value *x, double factor);

/* A curve whose result is a logarithm, which a later wn_emit_exp makes a number of again. */
wn_value *wn_emit_logarithm(wn_graph *graph, wn_value *x, wn_curve *curve, const void *context);

/* log(factor * x), or that of zero where this is not positive. The context is a double. */
wn_curve wn_scaled_log;

#endif
