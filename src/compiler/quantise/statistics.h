/* Calibration statistics: what a float graph's values are like on typical inputs. */
#ifndef WN_COMPILER_QUANTISE_STATISTICS_H
#define WN_COMPILER_QUANTISE_STATISTICS_H

#include "compiler/quantise/histogram.h"
#include "compiler/quantise/moments.h"
#include "tasks/task.h"

typedef struct {
    wn_histogram histogram; /* with no bins unless it is a float activation */

    /* For each index of axis 1, if it has that. */
    double *channel_peaks; /* the largest magnitude */
    double *channel_sums, *channel_squares;
    double count; /* of the numbers in each */

    wn_moments *moments; /* of the convolution that computes it, if that is a plain one */
    double lowest_top;   /* of the rows that go into the softmax that computes it */
} wn_observation;

double wn_channel_variance(const wn_observation *seen, size_t channel);

/* One observation for each value, by id. */
wn_status wn_statistics_gather(wn_arena *arena, const wn_graph *graph, wn_input_sets sets,
                               const wavenn_reporter *reporter, wn_observation **out_seen);

#endif
