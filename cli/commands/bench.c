/* wavenn bench: our time beside ONNX Runtime's. */
#include "tools/bench.h"

#include <string.h>

#include "package/seal.h"
#include "session.h"
#include "tools/flags/import.h"

enum { MOST_PAIRS = 1000000, COLUMNS = 3, SHOWN_STEPS = 12 };

static void print_row(cli_call *call, const char *label, const char *detail, const json_t *series,
                      const char *const *keys) {
    cli_print(call, "  %-12s %-9s", label, detail);
    for (int i = 0; i < COLUMNS; i++) {
        if (keys[i] && wn_number(series, keys[i]))
            cli_print(call, strstr(keys[i], "speedup") ? " %13.2fx" : " %14.4f",
                      wn_number(series, keys[i]));
        else
            cli_print(call, " %14s", "-");
    }
    cli_print(call, "\n");
}

static void print_series(cli_call *call, const char *title, const char *provider,
                         const json_t *series) {
    static const char *const ours[] = {"median_ms", "p95_ms", "thread_cpu_ms"};
    static const char *const peer[] = {"peer_median_ms", "peer_p95_ms", "peer_thread_cpu_ms"};
    static const char *const ratios[] = {"speedup", NULL, "thread_cpu_speedup"};
    cli_print(call, "%-24s %14s %14s %14s\n", title, "median ms", "p95 ms", "thread CPU ms");
    print_row(call, "wavenn", provider, series, ours);
    if (!wn_number(series, "peer_median_ms"))
        return;
    print_row(call, "ONNX Runtime", wn_field(call->result, "peer_version"), series, peer);
    print_row(call, "speed-up", "", series, ratios);
}

static void print_inputs(cli_call *call, const char *field, const char *before, const char *after) {
    const json_t *names = json_object_get(call->result, field);
    for (size_t i = 0; i < json_array_size(names); i++)
        cli_print(call, "%s'%s'", i ? ", " : before, json_string_value(json_array_get(names, i)));
    if (json_array_size(names))
        cli_print(call, "%s\n", after);
}

static void print_profile(cli_call *call, const json_t *steps) {
    if (!steps)
        return;
    double total = 0;
    for (size_t i = 0; i < json_array_size(steps); i++)
        total += wn_number(json_array_get(steps, i), "ms");
    cli_print(call, "\nThe slowest of %zu steps\n", json_array_size(steps));
    for (size_t i = 0; i < WN_MIN(json_array_size(steps), SHOWN_STEPS); i++) {
        const json_t *step = json_array_get(steps, i);
        cli_print(call, "  %9.4f ms %5.1f%%  %-18s %s\n", wn_number(step, "ms"),
                  100 * wn_number(step, "ms") / total, wn_field(step, "op"),
                  wn_field(step, "name"));
    }
}

static wn_status show(cli_call *call, wavenn_session *session) {
    json_t *evidence, *result = call->result;
    WN_TRY(wn_session_evidence(session, &call->arena, &evidence));
    const char *provider = wn_field(evidence, "provider");
    bool simulated =
        wn_session_on_npu(session) && json_is_true(json_object_get(evidence, "simulated"));
    WN_TRY(wn_json_set(result, "provider", json_string(provider)));
    WN_TRY(wn_json_set(result, "simulated", json_boolean(simulated)));
    if (simulated)
        wn_notice(&call->reporter,
                  "these are the simulator's times, which say nothing of a chip's");
    print_series(call, "Run alone", provider, result);
    print_series(call, "Copy, run and read back", provider, json_object_get(result, "with_copies"));
    cli_print(call,
              "%.0f runs of each on %.0f thread%s, all checked; at most %.2g from the oracle.\n",
              wn_number(result, "pairs"), wn_number(result, "threads"),
              wn_number(result, "threads") == 1 ? "" : "s", wn_number(result, "oracle_difference"));
    print_inputs(call, "specialised_on", "The engine is made for the elements of ",
                 ", so each timed run makes it again, as a next input would.");
    print_inputs(call, "settings",
                 "Held fixed, as settings: ", ". Other values need another engine.");
    print_profile(call, json_object_get(result, "profile"));
    return WN_OK;
}

static wn_status run(cli_call *call) {
    wn_execution_flags execution = {0};
    wn_shape_flags shapes = {0};
    wn_bench_options options = {0};
    int64_t pairs = 0;
    const wn_flag flags[] = {{"inputs", WN_FLAG_TEXT, &options.inputs, "FILE",
                              "an .npz file, a recording or a photo (default: seeded)",
                              .use = WN_READS_INPUTS},
                             wn_shape_group(&shapes),
                             {"pairs", WN_FLAG_INTEGER, &pairs, "N",
                              "measured runs of each side (default: about a second's)"},
                             {"profile", WN_FLAG_SWITCH, &options.profile, NULL,
                              "also list the slowest steps of the CPU engine"},
                             wn_execution_group(&execution),
                             {0}};
    WN_TRY(cli_parse(call, flags));
    if (pairs && (pairs < WN_BENCH_LEAST_PAIRS || pairs > MOST_PAIRS))
        return wn_fail(WAVENN_USAGE, "--pairs must be from %d to %d", WN_BENCH_LEAST_PAIRS,
                       MOST_PAIRS);
    const char *path = call->operands.items[0];
    WN_TRY(wn_shape_flags_resolve(&call->arena, &shapes, &options.shapes));
    WN_TRY(cli_execution_check(call, &execution));
    options.pairs = (size_t)pairs;
    options.execution = execution.options;

    wavenn_session *session = NULL;
    wn_status status = wn_bench(&call->arena, path, &options, call->result, &session);
    status = wn_session_finish(session, status);
    return cli_session_record(call, &execution, session, status ? status : show(call, session));
}

const cli_command cli_bench = {"bench", "PKG|MODEL",   "Time wavenn beside ONNX Runtime", 1, 1,
                               run,     WN_READS_MODEL};
