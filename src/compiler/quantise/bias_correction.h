/* Running a quantised graph on the sample, to correct its biases and to see what it loses. */
#ifndef WN_COMPILER_QUANTISE_BIAS_CORRECTION_H
#define WN_COMPILER_QUANTISE_BIAS_CORRECTION_H

#include "compiler/quantise/scheme.h"

typedef struct {
    wn_quantisation quantisation;
    double snr; /* of the worst output against `answers`, in dB; infinite if exact */
} wn_bias_correction;

/* The scheme's graph so quantised, to be compared with the statistics' answers. */
wn_status wn_scheme_apply(wn_arena *arena, const wn_scheme *scheme, wn_quantisation quantisation,
                          wn_graph **out_graph);

/* Quantises the scheme's graph. Layer after layer, each bias is shifted so that the channel's mean
 * on the sample is the float graph's. */
wn_status wn_correct_biases(wn_arena *arena, const wn_scheme *scheme, const wn_tensors *answers,
                            wn_bias_correction *out_corrected);

/* The signal-to-noise ratio of the worst output over `count` runs. */
double wn_worst_snr(const wn_tensors *actual, const wn_tensors *expected, size_t count);

#endif
