/* Calibration: choosing how a float graph is rounded to integers. */
#ifndef WN_COMPILER_QUANTISE_QUANTISE_H
#define WN_COMPILER_QUANTISE_QUANTISE_H

#include "compiler/passes/parameters.h"
#include "device/target.h"
#include "tasks/task.h"

#define WN_DEFAULT_BUDGET_DB 26.0

typedef struct {
    const char *precision; /* "fp16", "u8", "i8", "i16" or "mixed"; NULL keeps the model's own */
    wn_input_sets calibration;

    /* With NULL, each choice is tried on the calibration inputs, and the best is kept. */
    const char *ranges;   /* "minmax", "percentile" or "mse" */
    const char *equalise; /* "none", "weights" or "activations" */

    double budget; /* for "mixed": the outputs' least signal-to-noise ratio, in dB; 0 is default */
    const wavenn_reporter *reporter;
} wn_quantise_options;

/* Refuses options that make no sense, before any work. `calibration` is not read. */
wn_status wn_quantise_check(const wn_target *target, const wn_quantise_options *options,
                            bool has_calibration);

/* Whether the options ask for integers. */
bool wn_quantise_calibrates(const wn_quantise_options *options);

/* Chooses the parameters of the rewrites `equalise`, which may have no regions, and `quantise`.
 * `record`, an object, gets what was chosen and what it costs. That is given as a notice too. */
wn_status wn_calibrate(wn_arena *arena, const wn_graph *graph, const wn_target *target,
                       const wn_quantise_options *options, json_t *record,
                       wn_parameters *out_parameters);

#endif
