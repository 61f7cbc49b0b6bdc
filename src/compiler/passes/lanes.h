/* Weighted sums of floats of one shape, as one 1x1 convolution. The floats lie side by side along
 * the channels of a map, and each is a lane of it. */
#ifndef WN_COMPILER_PASSES_LANES_H
#define WN_COMPILER_PASSES_LANES_H

#include "graph/build.h"

/* A lane of more channels than this has them in its plane, or the weights would go with their
 * square. A narrower map keeps its shape, which spares the NPU copies. */
enum { WN_WIDEST_LANE = 32 };

/* The map that holds a value of that shape as one lane. */
wn_shape wn_lane_for(const wn_shape *shape);

/* `rows` lanes. Each source is one lane or several, and a row of `weights` has a number for every
 * lane of them all. `shift` is added to each result. */
wn_value *wn_emit_mix(wn_graph *graph, wn_shape lane, wn_operands sources, size_t rows,
                      const double *weights, double shift);

/* By a convolution, which overflows where a table would stop at FP16's largest number. */
wn_value *wn_emit_times(wn_graph *graph, wn_value *x, double factor);

/* Whether it is a float that the model computes. */
bool wn_is_float_activation(const wn_value *value);

#endif
