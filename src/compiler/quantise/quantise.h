/* Choosing the rewrites that quantise a graph, or that fit an already quantised one to a chip. */
#ifndef WN_COMPILER_QUANTISE_QUANTISE_H
#define WN_COMPILER_QUANTISE_QUANTISE_H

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

/* Appends to `rewrites`, which stays empty for a float graph that is to stay float. `record`, an
 * object, gets what was chosen and what it costs. Any loss is given as a notice too. */
wn_status wn_quantise_plan(const wn_graph *graph, const wn_target *target,
                           const wn_quantise_options *options, json_t *rewrites, json_t *record);

/* The graph that the rounding starts from: `graph` after the rewrites that come before the first
 * one that loses anything. Its values can be compared, by name, with those of the final graph. */
wn_status wn_quantise_origin(wn_arena *arena, const wn_graph *graph, const json_t *rewrites,
                             wn_graph **out_origin);

#endif
