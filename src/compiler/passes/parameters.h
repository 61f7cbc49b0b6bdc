/* What a rewrite is told. Each reads the one field that is meant for it. */
#ifndef WN_COMPILER_PASSES_PARAMETERS_H
#define WN_COMPILER_PASSES_PARAMETERS_H

#include "compiler/passes/scales.h"
#include "graph/timing.h"

/* See compiler/stream/stream.h. */
typedef struct {
    wn_time_axes axes;
    int64_t step; /* input frames a run, a multiple of every stride; 0 makes a window graph */
    bool additive_masks; /* for a chip that adds cheaply, and cannot select */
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

enum { WN_MOST_BANDS = 4 };

typedef struct {
    size_t count;  /* of channels */
    double factor; /* by which its last values are multiplied */
} wn_band;

typedef struct {
    size_t value;  /* the id of the result of the strand's first node */
    size_t *order; /* its channels, band after band */
    wn_band bands[WN_MOST_BANDS];
    size_t count;
} wn_strand_bands;

/* In the graph's order. */
typedef struct {
    wn_strand_bands *strands;
    size_t count;
} wn_banding;

/* What becomes of one value of a float graph. */
typedef struct {
    wn_type type;
    wn_scale scale;   /* a scale of 0 leaves it float */
    bool in_integers; /* the node that computes it reads and writes the values that have a scale */

    /* For that node, if it is a layer. The shifts, one for each channel, may be NULL. */
    const wn_rounded_weights *weights;
    const double *bias_shifts;
} wn_value_rounding;

typedef struct {
    wn_value_rounding *values; /* by id */
} wn_quantisation;

typedef struct {
    int option; /* a limit of the chip, or the tuner's choice */
    wn_stream_form stream;
    wn_equalisation equalisation;
    wn_banding banding;
    wn_quantisation quantisation;
} wn_parameters;

#endif
