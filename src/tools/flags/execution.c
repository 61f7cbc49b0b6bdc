#include "tools/flags/execution.h"

#include <string.h>

enum { MOST_THREADS = 256 };

wn_flag wn_execution_group(wn_execution_flags *execution) {
    wavenn_session_options *options = &execution->options;
    execution->threads = 1;
    const wn_flag flags[WN_COUNT(execution->flags)] = {
        {"mode", WN_FLAG_TEXT, &execution->mode, "MODE",
         "strict, hybrid (the default), cpu or oracle"},
        {"device", WN_FLAG_TEXT, &options->device, "DEVICE",
         "sim[:SDK], local, adb[:SERIAL] or ssh:HOST"},
        {"threads", WN_FLAG_INTEGER, &execution->threads, "N",
         "threads of the CPU engine (default 1)"},
        {"evidence", WN_FLAG_TEXT, &execution->evidence, "FILE", "record what ran where, as JSON",
         .use = WN_WRITES_FILE},
        {"run-id", WN_FLAG_TEXT, &options->run_id, "ID", "name this run in the evidence"},
        {"watchdog", WN_FLAG_NUMBER, &options->watchdog_seconds, "SECONDS",
         "the worker's own limit for one NPU call"},
        {"deadline", WN_FLAG_NUMBER, &options->deadline_seconds, "SECONDS",
         "the host's limit for the same call"},
    };
    memcpy(execution->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, execution->flags};
}

static wn_status parse_mode(const char *name, wavenn_mode *out_mode) {
    static const char *const names[] = {[WAVENN_HYBRID] = "hybrid",
                                        [WAVENN_STRICT] = "strict",
                                        [WAVENN_CPU] = "cpu",
                                        [WAVENN_ORACLE] = "oracle"};
    for (size_t i = 0; i < WN_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0) {
            *out_mode = (wavenn_mode)i;
            return WN_OK;
        }
    return wn_fail(WAVENN_USAGE, "--mode is strict, hybrid, cpu or oracle, not '%s'", name);
}

wn_status wn_execution_flags_resolve(wn_execution_flags *execution,
                                     const wavenn_reporter *reporter) {
    wavenn_session_options *options = &execution->options;
    if (execution->mode)
        WN_TRY(parse_mode(execution->mode, &options->mode));
    if (execution->threads < 1 || execution->threads > MOST_THREADS)
        return wn_fail(WAVENN_USAGE, "--threads must be from 1 to %d", MOST_THREADS);
    if (options->watchdog_seconds < 0 || options->deadline_seconds < 0)
        return wn_fail(WAVENN_USAGE, "--watchdog and --deadline cannot be negative");
    options->size = sizeof *options;
    options->threads = (int)execution->threads;
    options->reporter = reporter;
    return WN_OK;
}

json_t *wn_error_json(const wavenn_error *error) {
    return json_pack(
        "{so,si,ss*,ss*,ss*}", "message", wn_json_text(wavenn_error_message(error)), "exit_code",
        wn_exit_code(error), "classification", wn_label_of(error, WN_CLASSIFICATION), "nbg_stage",
        wn_label_of(error, WN_NBG_STAGE), "audio_class", wn_label_of(error, WN_AUDIO_CLASS));
}

/* A refusal before any device was touched has no label of its own. */
static const char *classify(const wavenn_error *outcome) {
    const char *label = wn_label_of(outcome, WN_CLASSIFICATION);
    switch (wavenn_error_code(outcome)) {
    case WAVENN_OK: return "success";
    case WAVENN_INVALID:
    case WAVENN_USAGE:
    case WAVENN_UNSUPPORTED:
    case WAVENN_DRIVER:
    case WAVENN_CHECKSUM: return label ? label : "preflight-rejected";
    case WAVENN_IO:
    case WAVENN_NO_MEMORY:
    case WAVENN_INTERNAL: return label ? label : "internal-error";
    default: return label ? label : "native-failure";
    }
}

wn_status wn_execution_record(const wn_execution_flags *execution, const char *command, bool force,
                              json_t *evidence, const wavenn_error *outcome) {
    json_auto_t *own = evidence ? NULL : json_object();
    WN_NEED(evidence = evidence ? evidence : own);
    if (outcome || !json_is_string(json_object_get(evidence, "classification")))
        WN_TRY(wn_json_set(evidence, "classification", json_string(classify(outcome))));
    WN_TRY(wn_json_set(evidence, "command", json_string(command)));
    WN_TRY(wn_json_set(evidence, "exit_code", json_integer(wn_exit_code(outcome))));
    WN_TRY(wn_json_set(evidence, "error", outcome ? wn_error_json(outcome) : json_null()));
    return execution->evidence ? wn_json_write(execution->evidence, evidence, force) : WN_OK;
}
