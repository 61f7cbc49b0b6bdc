#include "compiler/quantise/request.h"

static const char *const precision_names[WN_PRECISIONS] = {"fp16", "u8", "i8", "i16", "mixed"};
const char *const wn_range_names[WN_RANGE_METHODS] = {"minmax", "percentile", "mse"};
const char *const wn_equalise_names[WN_EQUALISE_KINDS] = {"none", "weights", "activations"};

static bool find_name(const char *name, const char *const *names, int count, int *out_index) {
    *out_index = WN_UNSAID;
    for (int i = 0; name && i < count; i++)
        *out_index = strcmp(name, names[i]) == 0 ? i : *out_index;
    return !name || *out_index != WN_UNSAID;
}

wn_status wn_quantise_read(const wn_quantise_options *options, wn_quantise_request *asked) {
    if (!find_name(options->precision, precision_names, WN_PRECISIONS, &asked->precision))
        return wn_fail(WAVENN_USAGE, "--precision is fp16, u8, i8, i16 or mixed, not '%s'",
                       options->precision);
    if (!find_name(options->ranges, wn_range_names, WN_RANGE_METHODS, &asked->ranges))
        return wn_fail(WAVENN_USAGE, "--ranges is minmax, percentile or mse, not '%s'",
                       options->ranges);
    if (!find_name(options->equalise, wn_equalise_names, WN_EQUALISE_KINDS, &asked->equalise))
        return wn_fail(WAVENN_USAGE, "--equalise is none, weights or activations, not '%s'",
                       options->equalise);
    asked->precision = WN_MAX(asked->precision, WN_FP16);
    return WN_OK;
}

bool wn_quantise_calibrates(const wn_quantise_options *options) {
    return options->precision && strcmp(options->precision, precision_names[WN_FP16]) != 0;
}

wn_status wn_quantise_settle(const wn_target *target, bool has_calibration,
                             wn_quantise_options *options) {
    wn_quantise_request asked;
    if (has_calibration && !options->precision && !target->has_float16)
        options->precision = precision_names[WN_MIXED];
    WN_TRY(wn_quantise_read(options, &asked));
    if (asked.precision == WN_I16 && !target->has_int16)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the NN cores of %s have no int16; leave out --precision, and wavenn keeps "
                       "what 8 bits do not hold on the CPU",
                       target->name);
    if (options->limits.min_snr != WN_NO_TASK_LIMITS.min_snr)
        WN_TRY(wn_task_limits_check(options->limits));
    if (options->budget != 0 && asked.precision != WN_MIXED)
        return wn_fail(WAVENN_USAGE, "--budget goes with --precision mixed");
    if (!(options->budget >= 0 && isfinite(options->budget)))
        return wn_fail(WAVENN_USAGE, "--budget is a signal-to-noise ratio in dB, above 0");
    if (asked.precision == WN_FP16 && (has_calibration || options->ranges || options->equalise))
        return wn_fail(WAVENN_USAGE, "--%s goes with --precision u8, i8, i16 or mixed",
                       has_calibration   ? "calibrate"
                       : options->ranges ? "ranges"
                                         : "equalise");
    if (asked.precision != WN_FP16 && !has_calibration)
        return wn_fail(WAVENN_USAGE,
                       "--precision %s needs --calibrate PATH...: typical inputs, as .npz files, "
                       "recordings or photos, or folders of them",
                       options->precision);
    return WN_OK;
}
