/* What the user asks of quantisation. */
#ifndef WN_COMPILER_QUANTISE_REQUEST_H
#define WN_COMPILER_QUANTISE_REQUEST_H

#include "compiler/quantise/equalisation.h"
#include "compiler/quantise/task_gate.h"
#include "device/target.h"

typedef struct {
    const char *precision; /* "fp16", "u8", "i8", "i16" or "mixed"; NULL keeps the model's own */
    wn_input_sets calibration;

    /* With NULL, each choice is tried on the calibration inputs, and the best is kept. */
    const char *ranges;   /* "minmax", "percentile" or "mse" */
    const char *equalise; /* "none", "weights" or "activations" */

    double budget; /* for "mixed": the outputs' least ratio, in dB; 0 leaves the aim to the task */
    const wn_task *task;
    wn_task_limits limits; /* of the gate that the result must pass */
    const wavenn_reporter *reporter;
} wn_quantise_options;

/* Refuses options that make no sense, before any work. With calibration and no precision, a chip
 * that takes no floats gets "mixed". `options->calibration` is not read. */
wn_status wn_quantise_settle(const wn_target *target, bool has_calibration,
                             wn_quantise_options *options);

/* Whether the options ask for integers. */
bool wn_quantise_calibrates(const wn_quantise_options *options);

enum { WN_FP16, WN_U8, WN_I8, WN_I16, WN_MIXED, WN_PRECISIONS };
enum { WN_UNSAID = -1 };

/* The options' words as numbers: of the above, a wn_range_method and a wn_equalise_method. */
typedef struct {
    int precision, ranges, equalise;
} wn_quantise_request;

wn_status wn_quantise_read(const wn_quantise_options *options, wn_quantise_request *asked);

extern const char *const wn_range_names[WN_RANGE_METHODS];
extern const char *const wn_equalise_names[WN_EQUALISE_KINDS];

#endif
