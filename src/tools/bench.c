#include "tools/bench.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"

#include "compiler/import.h"
#include "graph/deciding.h"
#include "import/model.h"
#include "media/inputs.h"
#include "session/inputs.h"
#include "session/seeded.h"
#include "session/state.h"
#include "tools/agreement.h"
#include "tools/profile.h"
#include "tools/series.h"

enum { MOST_AUTOMATIC_PAIRS = 1000, SEED = 1 };

#define SECONDS_PER_SERIES 0.5

typedef struct {
    wn_arena *arena;
    wavenn_session *session;
    const wn_graph *graph; /* the session's, with all its weights */
    wn_ort *peer;
    wn_tensors inputs, peer_inputs;
    wn_tensors readback[WN_SIDES]; /* where a caller would copy the outputs to */
    wn_tensors first[WN_SIDES]; /* each side's first outputs, which every later run must repeat */
    bool specialises; /* A next input would not get the last one's engine, so no run does. */
} job;

static wn_status run_ours(job *work, bool with_copies, wn_tensors *out_outputs) {
    if (work->specialises)
        wn_host_retire(work->session->host);
    else if (!with_copies)
        return wn_session_repeat(work->session, out_outputs);
    const wn_tensor *outputs;
    WN_TRY(wavenn_session_run(work->session, work->inputs.items, work->inputs.count, &outputs,
                              &out_outputs->count));
    out_outputs->items = (wn_tensor *)outputs;
    return WN_OK;
}

static wn_status run_peer(job *work, bool with_copies, wn_tensors *out_outputs) {
    if (with_copies)
        wn_tensors_assign(work->peer_inputs, work->inputs.items);
    return wn_ort_run(work->peer, out_outputs);
}

/* The outputs are spoilt afterwards, so that a run that did nothing cannot pass. */
static wn_status check_iteration(const job *work, int side, wn_tensors outputs) {
    for (size_t i = 0; i < outputs.count; i++) {
        wn_tensor *output = &outputs.items[i];
        if (!wn_tensor_same_bytes(output, &work->first[side].items[i]))
            return wn_fail(WAVENN_GATE_FAILED, "%s gave another '%s' for the same inputs",
                           side == WN_OURS ? "wavenn" : "ONNX Runtime", output->name);
    }
    for (size_t i = 0; side == WN_OURS && i < outputs.count; i++)
        if (!wn_tensors_find(work->inputs, outputs.items[i].name))
            memset(outputs.items[i].data, WN_CANARY, wn_tensor_bytes(&outputs.items[i]));
    return WN_OK;
}

static bool same_sizes(wn_tensors a, wn_tensors b) {
    for (size_t i = 0; i < a.count; i++)
        if (wn_tensor_bytes(&a.items[i]) != wn_tensor_bytes(&b.items[i]))
            return false;
    return true;
}

static wn_status time_run(job *work, int side, bool with_copies, double *out_wall,
                          double *out_thread) {
    wn_tensors outputs;
    double thread = wn_clock_thread(), wall = wn_clock_wall();
    WN_TRY((side == WN_OURS ? run_ours : run_peer)(work, with_copies, &outputs));
    if (with_copies && same_sizes(work->readback[side], outputs))
        wn_tensors_assign(work->readback[side], outputs.items);
    *out_wall = wn_clock_wall() - wall;
    *out_thread = wn_clock_thread() - thread;
    return check_iteration(work, side, outputs);
}

static wn_status time_pairs(job *work, bool with_copies, size_t pairs, wn_series *out_series) {
    size_t sides = work->peer ? WN_SIDES : 1;
    WN_TRY(wn_series_create(work->arena, pairs, work->peer != NULL, out_series));
    for (size_t i = 0; i < pairs; i++) {
        wn_progress(work->session->options.reporter, "timing", (double)i / (double)pairs);
        for (size_t turn = 0; turn < sides; turn++) {
            int side = (int)((i + turn) % sides);
            WN_TRY(time_run(work, side, with_copies, &out_series->wall[side][i],
                            &out_series->thread[side][i]));
        }
    }
    return WN_OK;
}

static wn_status find_inputs(job *work, const wn_bench_options *options) {
    const wavenn_session *session = work->session;
    if (options->inputs) {
        wn_task task;
        wn_input_sets sets = {0};
        WN_TRY(wn_task_from_json(work->arena, session->package.manifest.task, &task));
        WN_TRY(wn_task_inputs(work->arena, &task, work->graph, options->inputs, 1, &sets));
        if (!sets.count)
            return wn_fail(WAVENN_INVALID, "%s holds no inputs", options->inputs);
        work->inputs = sets.items[0];
        return WN_OK;
    }
    wn_tensors bindings;
    WN_TRY(wn_bind_inputs(work->arena, session->graph, options->shapes, &bindings));
    WN_TRY(wn_hint(wn_bindings_check(bindings), "or pass --inputs"));
    wn_tensors fixed = session->package.path ? session->package.model.bindings : bindings;
    return wn_seeded_inputs(work->arena, bindings, fixed, 0, SEED, &work->inputs);
}

/* The NPU's first result is checked by the session, with the package's own gates. */
static wn_status run_first(job *work, json_t *result) {
    wavenn_session *session = work->session;
    wn_tensors outputs;
    session->options.verify = true;
    WN_TRY(run_ours(work, true, &outputs));
    session->options.verify = false;
    WN_TRY(wn_tensors_copy(work->arena, outputs, &work->first[WN_OURS]));

    WN_SCRATCH(scratch);
    wn_host *oracle;
    wn_comparison found = {0};
    wn_host_options options = {work->graph, session->package.path != NULL, .oracle = true};
    WN_TRY(wn_host_create(&scratch, options, &oracle));
    WN_TRY(wn_host_load(oracle, work->inputs));
    WN_TRY(wn_host_run(oracle));
    wn_known_run known = {wn_host_graph(oracle), work->inputs, wn_host_outputs(oracle)};
    outputs = wn_session_body_outputs(session);
    if (session->on_npu)
        wn_outputs_compare(outputs, known.outputs, NULL, &found);
    else
        WN_TRY(wn_context(wn_outputs_agree(outputs, &known, 0, NULL, &found),
                          "a wrong result is not worth timing"));
    return wn_json_set(result, "oracle_difference", wn_json_number(found.worst_error));
}

/* Of the inputs that the engine was made for, settings stay as they are, and the others change. */
static wn_status sort_deciding(job *work, wn_tensors fixed, json_t *result) {
    const wavenn_session *session = work->session;
    WN_TRY(wn_json_set(result, "specialised_on", json_array()));
    WN_TRY(wn_json_set(result, "settings", json_array()));
    for (size_t i = 0; session->host && i < work->graph->input_count; i++) {
        if (!wn_host_is_decided_by(session->host, i))
            continue;
        const wn_value *input = work->graph->inputs[i];
        const wn_tensor *binding = wn_tensors_find(fixed, input->name);
        bool stays = wn_is_setting(input) || (binding && binding->data);
        work->specialises |= !stays;
        WN_TRY(wn_json_append(json_object_get(result, stays ? "settings" : "specialised_on"),
                              wn_json_text(input->name)));
    }
    return WN_OK;
}

static wn_status peer_model(job *work, bool with_tail, wn_bytes *out_onnx) {
    const wavenn_session *session = work->session;
    return session->package.path ? wn_ort_model(work->arena, &session->package, with_tail, out_onnx)
                                 : wn_model_as_onnx(work->arena, session->path, out_onnx);
}

static wn_status start_peer(job *work) {
    wn_bytes onnx;
    wn_ort *peer;
    WN_TRY(peer_model(work, true, &onnx));
    WN_TRY(wn_ort_from_bytes(work->arena, onnx, WN_MAX(work->session->options.threads, 1), &peer));
    wn_tensors outputs;
    WN_TRY(wn_tensors_copy(work->arena, work->inputs, &work->peer_inputs));
    WN_TRY(wn_ort_bind(peer, work->peer_inputs));
    WN_TRY(wn_ort_run(peer, &outputs));
    WN_TRY(wn_tensors_copy(work->arena, outputs, &work->first[WN_PEER]));
    WN_TRY(wn_tensors_alloc(work->arena, outputs, &work->readback[WN_PEER]));
    work->peer = peer;
    return WN_OK;
}

/* Takes `absence`, which may be success. */
static wn_status do_without_peer(const job *work, wn_status absence) {
    if (absence && !wn_is_mishap(absence))
        wn_notice(work->session->options.reporter, "ONNX Runtime is not timed: %s",
                  wavenn_error_message(absence));
    return wn_dismiss(absence);
}

static wn_status record_peer(const job *work, json_t *result) {
    wn_comparison between = {.worst_error = work->peer ? 0 : NAN};
    if (work->peer)
        wn_outputs_compare(work->first[WN_OURS], work->first[WN_PEER], NULL, &between);
    WN_TRY(wn_json_set(result, "peer_version",
                       wn_json_text(work->peer ? wn_ort_version(work->peer) : NULL)));
    return wn_json_set(result, "peer_difference", wn_json_number(between.worst_error));
}

static wn_status time_here(job *work, size_t *pairs, json_t *result) {
    WN_TRY(wn_tensors_alloc(work->arena, work->first[WN_OURS], &work->readback[WN_OURS]));
    WN_TRY(do_without_peer(work, start_peer(work)));
    WN_TRY(record_peer(work, result));
    wn_series series;
    double start = wn_clock_wall();
    WN_TRY(time_pairs(work, false, WN_WARM_UP_PAIRS, &series));
    double fitting = SECONDS_PER_SERIES * WN_WARM_UP_PAIRS / (wn_clock_wall() - start);
    if (!*pairs)
        *pairs = (size_t)fmax(WN_BENCH_LEAST_PAIRS, fmin(fitting, MOST_AUTOMATIC_PAIRS));
    WN_TRY(time_pairs(work, false, *pairs, &series));
    WN_TRY(wn_series_record(&series, result));
    WN_TRY(time_pairs(work, true, *pairs, &series));
    work->session->last_outputs = work->first[WN_OURS]; /* The session's own were spoilt. */
    return wn_series_record(&series, json_object_get(result, "with_copies"));
}

static wn_status time_there(job *work, size_t *pairs, json_t *result) {
    wn_bytes onnx = {0};
    WN_TRY(do_without_peer(work, peer_model(work, false, &onnx)));
    *pairs = WN_MAX(*pairs, WN_BENCH_LEAST_PAIRS);
    return wn_bench_remote(work->session, onnx, *pairs, result);
}

static wn_status describe_engine(const wavenn_session *session, bool profile, json_t *result) {
    wn_cpu *cpu = session->host ? wn_host_engine(session->host) : NULL;
    if (profile && !cpu)
        return wn_fail(WAVENN_USAGE,
                       "--profile is for the CPU engine; `wavenn inspect` shows the NPU's costs");
    WN_TRY(wn_json_set(result, "peak_macs_per_second",
                       wn_json_number(cpu ? wn_cpu_peak_macs() : NAN)));
    if (!profile)
        return WN_OK;
    WN_TRY(wn_json_set(result, "profile", json_array()));
    return wn_profile_steps(cpu, session->graph, json_object_get(result, "profile"));
}

/* A board's figures are never those of a fallback, which would be the host's under its name. */
static wn_status open_subject(wn_arena *arena, const char *path, wavenn_session_options execution,
                              wavenn_session **out_session) {
    if (execution.mode == WAVENN_HYBRID &&
        (!wn_path_is_folder(path) || wn_device_is_simulator(execution.device)))
        execution.mode = WAVENN_CPU;
    return wn_session_open_without_fallback(arena, path, &execution, out_session);
}

wn_status wn_bench(wn_arena *arena, const char *path, const wn_bench_options *options,
                   json_t *result, wavenn_session **out_session) {
    WN_TRY(open_subject(arena, path, options->execution, out_session));
    wavenn_session *session = *out_session;
    job work = {.arena = arena, .session = session};
    size_t pairs = options->pairs;
    wn_graph *graph = session->package.model.graph;
    if (!graph)
        WN_TRY(wn_model_read(arena, path, &graph));
    work.graph = graph;
    WN_TRY(find_inputs(&work, options));
    WN_TRY(run_first(&work, result));
    WN_TRY(sort_deciding(&work, options->shapes, result));
    WN_TRY(wn_json_set(result, "with_copies", json_object()));
    WN_TRY(describe_engine(session, options->profile, result));
    bool remote = session->on_npu && wn_device_is_remote(session->npu.link.device);
    WN_TRY((remote ? time_there : time_here)(&work, &pairs, result));
    size_t engines = session->host ? wn_host_instances_made(session->host) : 0;
    return wn_fields_add(result,
                         json_pack("{sI sI si si}", "engines_made", (json_int_t)engines, "pairs",
                                   (json_int_t)pairs, "warm_up_pairs", WN_WARM_UP_PAIRS, "threads",
                                   WN_MAX(session->options.threads, 1)));
}
