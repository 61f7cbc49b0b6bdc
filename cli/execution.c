/* The flags of every command that compiles or executes, and its evidence file. */
#include <string.h>

#include "cli.h"
#include "output.h"
#include "session.h"

enum { MOST_THREADS = 256 };

cli_flag cli_execution_flags(cli_execution *execution) {
    wavenn_session_options *options = &execution->options;
    execution->threads = 1;
    const cli_flag flags[WN_COUNT(execution->flags)] = {
        {"mode", CLI_TEXT, &execution->mode, "MODE", "strict, hybrid (the default), cpu or oracle"},
        {"device", CLI_TEXT, &options->device, "DEVICE", "sim, local, adb[:SERIAL] or ssh:HOST"},
        {"threads", CLI_INTEGER, &execution->threads, "N", "threads of the CPU engine (default 1)"},
        {"evidence", CLI_TEXT, &execution->evidence, "FILE", "record what ran where, as JSON",
         .use = WN_WRITES_FILE},
        {"run-id", CLI_TEXT, &options->run_id, "ID", "name this run in the evidence"},
        {"watchdog", CLI_NUMBER, &options->watchdog_seconds, "SECONDS",
         "the worker's own limit for one NPU call"},
        {"deadline", CLI_NUMBER, &options->deadline_seconds, "SECONDS",
         "the host's limit for the same call"},
    };
    memcpy(execution->flags, flags, sizeof flags);
    return (cli_flag){"", CLI_GROUP, execution->flags};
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

wn_status cli_execution_check(cli_call *call, cli_execution *execution) {
    wavenn_session_options *options = &execution->options;
    if (execution->mode)
        WN_TRY(parse_mode(execution->mode, &options->mode));
    if (execution->threads < 1 || execution->threads > MOST_THREADS)
        return wn_fail(WAVENN_USAGE, "--threads must be from 1 to %d", MOST_THREADS);
    if (options->watchdog_seconds < 0 || options->deadline_seconds < 0)
        return wn_fail(WAVENN_USAGE, "--watchdog and --deadline cannot be negative");
    options->size = sizeof *options;
    options->threads = (int)execution->threads;
    options->reporter = &call->reporter;
    wn_status refusal = cli_check_outputs(call);
    for (size_t i = 0; refusal && i < call->uses.count; i++)
        if (call->uses.items[i].path == execution->evidence && call->uses.items[i].is_admitted)
            return cli_session_record(call, execution, NULL, refusal);
    return refusal;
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

static wn_status write_evidence(cli_call *call, const char *path, json_t *evidence,
                                const wavenn_error *outcome) {
    if (!evidence)
        WN_NEED(evidence = wn_json_own(&call->arena, json_object()));
    if (outcome || !json_is_string(json_object_get(evidence, "classification")))
        WN_TRY(wn_json_set(evidence, "classification", json_string(classify(outcome))));
    WN_TRY(wn_json_set(evidence, "command", json_string(call->command->name)));
    WN_TRY(wn_json_set(evidence, "exit_code", json_integer(wn_exit_code(outcome))));
    WN_TRY(wn_json_set(evidence, "error", outcome ? cli_error_json(outcome) : json_null()));
    return path ? wn_json_write(path, evidence, call->force) : WN_OK;
}

wn_status cli_execution_record(cli_call *call, const cli_execution *execution, json_t *evidence,
                               wn_status outcome) {
    return wn_first_failure(outcome, write_evidence(call, execution->evidence, evidence, outcome));
}
