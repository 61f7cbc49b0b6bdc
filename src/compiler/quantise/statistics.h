/* Calibration statistics: what a float graph's values are like, and the ranges that follow. */
#ifndef WN_COMPILER_QUANTISE_STATISTICS_H
#define WN_COMPILER_QUANTISE_STATISTICS_H

#include "compiler/passes/parameters.h"
#include "tasks/task.h"

/* A bin holds the numbers that share a sign, an exponent and the six leading bits of a float32. So
 * one pass is enough, whatever the range turns out to be. Zeros, which any scale keeps, are left
 * out. */
enum { WN_HISTOGRAM_BINS = 1 << 15 };

typedef struct {
    double low, high;
    uint64_t *bins;
} wn_histogram;

typedef struct {
    wn_histogram histogram; /* with no bins unless it is a float activation */
    double
        *channel_peaks; /* the largest magnitude for each index of axis 1, if it has three axes */
    double *channel_means; /* of a layer with weights, over the sample */
} wn_observation;

typedef struct {
    wn_observation *values; /* by id */
    wn_input_sets sample;   /* the few inputs that choices are tried on */
    wn_tensors *answers;    /* the outputs for each of those, before any final softmax */
} wn_statistics;

wn_status wn_statistics_gather(wn_arena *arena, const wn_graph *model, wn_input_sets sets,
                               const wavenn_reporter *reporter, wn_statistics *out_statistics);

/* Adds each channel's mean, times `weight`. */
void wn_add_channel_means(const wn_tensor *tensor, int axis, double weight, double *means);

typedef enum {
    WN_RANGE_MINMAX,
    WN_RANGE_PERCENTILE,
    WN_RANGE_MSE,
    WN_RANGE_METHODS
} wn_range_method;

void wn_histogram_merge(wn_histogram *total, const wn_histogram *part);
wn_scale wn_histogram_scale(const wn_histogram *histogram, wn_type type, wn_range_method method);

#endif
