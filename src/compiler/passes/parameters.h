/* What a rewrite is told. Each reads the one field that is meant for it. */
#ifndef WN_COMPILER_PASSES_PARAMETERS_H
#define WN_COMPILER_PASSES_PARAMETERS_H

#include "compiler/passes/scales.h"
#include "graph/timing.h"

/* See compiler/stream/stream.h. */
typedef struct {
    wn_time_axes axes;
    int64_t step; /* input frames a run, a multiple of every stride; 0 makes a window graph */
    bool additive_masks; /* for a chip that can add but neither select nor multiply */
} wn_stream_form;

typedef struct {
    size_t value; /* the id of the region's first value */
    size_t channels;
    const double *factors; /* positive, and one for each channel */
} wn_region_factors;

/* One entry for each region that wn_regions_find gives, in its order. */
typedef struct {
    wn_region_factors *regions;
    size_t count;
} wn_equalisation;

/* What becomes of one value of a float graph. */
typedef struct {
    wn_scale scale;            /* a scale of 0 leaves it float */
    bool is_layer;             /* the node that computes it works in integers */
    const double *bias_shifts; /* for that node's channels, or NULL */
} wn_value_rounding;

typedef struct {
    wn_type type;
    bool channel_scales;
    wn_value_rounding *values; /* by id */
} wn_quantisation;

typedef struct {
    int option; /* a limit of the chip, or the tuner's choice */
    wn_stream_form stream;
    wn_equalisation equalisation;
    wn_quantisation quantisation;
} wn_parameters;

#endif
