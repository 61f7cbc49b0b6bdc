#include "tools/flags/gates.h"

#include <math.h>
#include <string.h>

enum { TASK_FLAGS = 2 };

wn_flag wn_gate_group(wn_gate_flags *gates) {
    gates->min_snr = gates->min_agreement = gates->min_task_snr = NAN;
    const wn_flag flags[WN_COUNT(gates->flags)] = {
        {"min-agreement", WN_FLAG_NUMBER, &gates->min_agreement, "SHARE",
         "of a task's answers, how many quantisation must keep (default: the task's own)"},
        {"min-task-snr", WN_FLAG_NUMBER, &gates->min_task_snr, "DB",
         "or the ratio that each group of channels must keep (with no task: 20)"},
        {"min-snr", WN_FLAG_NUMBER, &gates->min_snr, "DB",
         "gate the NPU on this signal-to-noise ratio, in place of its usual gate"},
        {"layers", WN_FLAG_SWITCH, &gates->layers, NULL, "find the layer where an error arises"},
    };
    memcpy(gates->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, gates->flags};
}

wn_flag wn_task_gate_group(wn_gate_flags *gates) {
    wn_flag group = wn_gate_group(gates);
    gates->flags[TASK_FLAGS] = (wn_flag){0};
    return group;
}

static bool asks_nothing(const wn_gate_flags *gates) {
    return gates->min_agreement == 0 || gates->min_task_snr == 0;
}

wn_task_limits wn_gate_flags_limits(const wn_gate_flags *gates) {
    if (asks_nothing(gates))
        return WN_NO_TASK_LIMITS;
    return (wn_task_limits){fmax(gates->min_agreement, 0), fmax(gates->min_task_snr, 0)};
}

bool wn_gate_flags_need_qualifying(const wn_gate_flags *gates, bool imports) {
    return gates->layers || !isnan(gates->min_snr) ||
           (!imports && (!isnan(gates->min_agreement) || !isnan(gates->min_task_snr)));
}

wn_status wn_gate_flags_check(const wn_gate_flags *gates, bool qualifies) {
    if (asks_nothing(gates) && !qualifies)
        return WN_OK;
    if (gates->min_snr <= 0 || gates->min_task_snr <= 0)
        return wn_fail(WAVENN_USAGE, "--min-%ssnr must be above 0 dB, which an all-zero answer has",
                       gates->min_snr <= 0 ? "" : "task-");
    if (gates->min_agreement <= 0 || gates->min_agreement > 1)
        return wn_fail(WAVENN_USAGE,
                       "--min-agreement is a share above 0 and at most 1, such as 0.98");
    if (gates->min_agreement > 0 && gates->min_task_snr > 0)
        return wn_fail(WAVENN_USAGE, "--min-agreement and --min-task-snr exclude each other");
    return WN_OK;
}

/* fmax turns the NaN of a flag that was not given into 0, the default. */
wn_qualify_options wn_gate_flags_options(const wn_gate_flags *gates, wn_words inputs,
                                         wavenn_session_options execution) {
    return (wn_qualify_options){.inputs = inputs.items,
                                .input_count = inputs.count,
                                .min_snr = fmax(gates->min_snr, 0),
                                .min_agreement = fmax(gates->min_agreement, 0),
                                .min_task_snr = fmax(gates->min_task_snr, 0),
                                .layers = gates->layers,
                                .execution = execution};
}
