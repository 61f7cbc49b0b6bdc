/* What the graph proves about the range of a value, whatever the model's inputs are. */
#ifndef WN_COMPILER_PASSES_BOUNDS_H
#define WN_COMPILER_PASSES_BOUNDS_H

#include "graph/graph.h"

/* Either may be infinite. */
typedef struct {
    double low, high;
} wn_bounds;

/* It looks a few nodes back, and past no layer with weights. */
wn_bounds wn_bounds_of(const wn_value *value);

/* The largest size within them. */
double wn_bounds_peak(wn_bounds bounds);

#endif
