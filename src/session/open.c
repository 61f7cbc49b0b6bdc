/* Opening and closing a session, and its fallbacks. */
#include "base/clock.h"
#include "base/file.h"
#include "package/upgrade.h"
#include "session/halves.h"
#include "session/inputs.h"
#include "session/mode.h"
#include "session/model.h"
#include "session/state.h"

enum { MOST_THREADS = 256 };

static void release_session(void *object) {
    wavenn_session *session = object;
    wavenn_error_free(wn_link_close(&session->npu.link));
    wn_arena_release(&session->evidence_text);
    wn_arena_release(&session->kept);
    wn_arena_release(&session->arena);
}

static wn_status adopt_options(wavenn_session *session, const wavenn_session_options *given) {
    wavenn_session_options options;
    WN_TRY(wn_options_adopt(given, &options, sizeof options));
    if (!wn_mode_name(options.mode))
        return wn_fail(WAVENN_USAGE, "there is no mode %d", (int)options.mode);
    if (options.threads < 0 || options.threads > MOST_THREADS)
        return wn_fail(WAVENN_USAGE, "threads must be from 0 to %d", MOST_THREADS);
    WN_TRY(wn_run_id(&session->arena, options.run_id, &options.run_id));
    if (options.device) {
        WN_TRY(wn_device_check_name(options.device));
        WN_NEED(options.device = wn_arena_text(&session->arena, options.device));
    }
    session->options = options;
    return WN_OK;
}

/* With no owner, the caller closes the session. */
static wn_status create(wn_arena *owner, const char *path, const wavenn_session_options *options,
                        wavenn_session **out_session) {
    *out_session = NULL;
    wn_arena arena = {0};
    wavenn_session *session;
    WN_NEW(&arena, session, 1);
    session->arena = arena;
    if (owner)
        WN_TRY(wn_arena_defer(owner, release_session, session));
    *out_session = session;
    WN_NEED(session->path = wn_arena_text(&session->arena, path));
    WN_NEED(session->notes = wn_json_own(&session->arena, json_object()));
    return adopt_options(session, options);
}

static wn_status adopt_graph(wavenn_session *session, const wn_graph *graph) {
    session->graph = graph;
    WN_NEW(&session->arena, session->ordered, graph->input_count);
    WN_TRY(wn_input_ports(&session->arena, graph, &session->input_ports));
    return wn_output_ports(&session->arena, wn_graph_end(graph), &session->output_ports);
}

static wn_status start_host(wavenn_session *session) {
    wn_host_options options = {.graph = session->graph,
                               .specialised = !session->is_model_file,
                               .oracle = session->options.mode == WAVENN_ORACLE,
                               .threads = session->options.threads,
                               .ort = session->ort,
                               .mappings = session->mappings,
                               .expendable = session->is_model_file,
                               .with_tail = true};
    if (session->package.path)
        WN_TRY(wn_package_suits_halves(&session->package, &options.halves));
    WN_TRY(wn_host_create(&session->arena, options, &session->host));
    session->ledger.cpu_sessions++;
    return WN_OK;
}

/* Takes `reason`. */
static wn_status announce_fallback(wavenn_session *session, const char *engine, wn_status reason) {
    if (wavenn_error_code(reason) == WAVENN_NO_MEMORY) /* a hint has cost it its words */
        return reason;
    const char *text = wavenn_error_message(reason);
    wn_notice(session->options.reporter, "falling back to %s: %s", engine, text);
    json_t *fields = json_pack("{so s{si ss? ss?}}", "fallback_reason", wn_json_text(text),
                               "fallback", "exit_code", wn_exit_code(reason), "classification",
                               wn_label_of(reason, WN_CLASSIFICATION), "nbg_stage",
                               wn_label_of(reason, WN_NBG_STAGE));
    wavenn_error_free(reason);
    return wn_fields_add(session->notes, fields);
}

wn_status wn_session_leave_npu(wavenn_session *session, wn_status reason) {
    wavenn_code code = wavenn_error_code(reason);
    if (session->options.mode != WAVENN_HYBRID || session->must_stay || code == WAVENN_USAGE ||
        code == WAVENN_NO_MEMORY)
        return reason;
    if (session->on_npu)
        reason = wn_hint(reason, "`wavenn qualify %s` tests the NPU again", session->path);
    session->on_npu = false;
    WN_TRY(announce_fallback(session, "the CPU", reason));
    wn_status cleanup = wn_link_close(&session->npu.link);
    if (cleanup)
        wn_notice(session->options.reporter, "%s", wavenn_error_message(cleanup));
    wavenn_error_free(cleanup);
    return start_host(session);
}

wn_status wn_session_leave_engine(wavenn_session *session, wn_status reason) {
    if (session->options.mode != WAVENN_HYBRID || wavenn_error_code(reason) != WAVENN_UNSUPPORTED ||
        !session->is_model_file || session->ort)
        return reason;
    wn_ort *ort = NULL;
    bool is_onnx = false;
    wn_status refusal = wn_model_is_onnx(session->path, &is_onnx);
    if (!refusal && !is_onnx)
        return reason;
    if (!refusal)
        refusal = wn_ort_open(&session->arena, session->path, session->options.threads, &ort);
    if (wn_is_mishap(refusal))
        return wn_first_failure(refusal, reason);
    if (refusal || !ort) {
        reason = refusal ? wn_hint(reason, "ONNX Runtime cannot stand in: %s",
                                   wavenn_error_message(refusal))
                         : wn_hint(reason, "hybrid mode would use ONNX Runtime, were it installed");
        wavenn_error_free(refusal);
        return reason;
    }
    WN_TRY(announce_fallback(session, "ONNX Runtime",
                             wn_hint(reason, "`--mode cpu` refuses instead; to use wavenn's own "
                                             "engines, export the model without this")));
    session->ort = ort;
    if (!session->graph) {
        session->input_ports = wn_ort_inputs(ort);
        session->output_ports = wn_ort_outputs(ort);
        WN_NEW(&session->arena, session->ordered, session->input_ports.count);
    }
    return start_host(session);
}

/* A model that was planned at once has told the shapes of its outputs. */
static wn_status start_bare(wavenn_session *session, const wn_graph *graph) {
    WN_TRY(adopt_graph(session, graph));
    WN_TRY(wn_context(start_host(session), "%s", session->path));
    const wn_graph *planned = wn_host_graph(session->host);
    for (size_t i = 0; planned && i < session->output_ports.count; i++) {
        session->output_ports.items[i].type = wn_graph_end(planned)->outputs[i]->type;
        session->output_ports.items[i].shape = wn_graph_end(planned)->outputs[i]->shape;
    }
    return WN_OK;
}

static wn_status refuse_strict(const wavenn_session *session) {
    if (session->options.mode != WAVENN_STRICT)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "strict mode runs only qualified packages, and %s is a bare model; run `wavenn "
                   "compile MODEL -o PKG` and `wavenn qualify PKG`",
                   session->path);
}

static wn_status open_model(wavenn_session *session) {
    wn_digest digest;
    WN_TRY(wn_hash_file(session->path, &digest));
    WN_NEED(session->model_sha256 = wn_arena_text(&session->arena, digest.hex));
    WN_TRY(refuse_strict(session));
    session->is_model_file = true;
    wn_graph *graph;
    wn_status status = wn_model_open(&session->arena, session->path, &graph);
    session->mappings = status ? NULL : &graph->arena;
    return wn_session_leave_engine(session, status ? status : start_bare(session, graph));
}

static wn_status read_package(wavenn_session *session) {
    wn_package *package = &session->package;
    WN_TRY(wn_package_read(&session->arena, session->path, session->options.reporter, package));
    session->mappings = &session->arena;
    session->model_sha256 = package->manifest.model_sha256;
    return adopt_graph(session, package->model.graph);
}

static wn_status start_npu(wavenn_session *session, bool candidate) {
    WN_TRY(wn_admit(&session->arena, &session->package, &session->options, candidate,
                    &session->ledger, &session->npu));
    WN_TRY(wn_batch_create(&session->arena, session->npu.pipeline, 1, &session->single));
    WN_TRY(wn_tail_runner_create(&session->arena, session->graph, false, &session->npu_tail));
    session->on_npu = true;
    if (!candidate && session->ledger.cpu_sessions)
        wn_notice(session->options.reporter,
                  "part of the model runs on the CPU; `wavenn inspect %s` says which and why",
                  session->path);
    return WN_OK;
}

static wn_status open_package(wavenn_session *session) {
    WN_TRY(read_package(session));
    if (session->options.mode == WAVENN_CPU || session->options.mode == WAVENN_ORACLE)
        return start_host(session);
    wn_status refusal = start_npu(session, false);
    return refusal ? wn_session_leave_npu(session, refusal) : WN_OK;
}

static wn_status open_path(wavenn_session *session) {
    double start = wn_clock_wall();
    wn_status status =
        wn_path_is_folder(session->path) ? open_package(session) : open_model(session);
    session->ledger.open_time = wn_clock_wall() - start;
    return status;
}

wn_status wn_session_open(wn_arena *owner, const char *path, const wavenn_session_options *options,
                          wavenn_session **out_session) {
    WN_TRY(create(owner, path, options, out_session));
    WN_TRY(open_path(*out_session));
    return wn_package_drop_conversion(&(*out_session)->package);
}

wn_status wn_session_open_without_fallback(wn_arena *owner, const char *path,
                                           const wavenn_session_options *options,
                                           wavenn_session **out_session) {
    WN_TRY(create(owner, path, options, out_session));
    (*out_session)->must_stay = true;
    return open_path(*out_session);
}

wn_status wn_session_open_candidate(wn_arena *owner, const char *path,
                                    const wavenn_session_options *options,
                                    wavenn_session **out_session) {
    double start = wn_clock_wall();
    WN_TRY(create(owner, path, options, out_session));
    WN_TRY(read_package(*out_session));
    WN_TRY(wn_package_check_whole(&(*out_session)->package, "qualify"));
    WN_TRY(start_npu(*out_session, true));
    (*out_session)->ledger.open_time = wn_clock_wall() - start;
    return WN_OK;
}

wn_status wn_session_open_graph(wn_arena *owner, const wn_graph *graph, const char *model_sha256,
                                const wavenn_session_options *options,
                                wavenn_session **out_session) {
    WN_TRY(create(owner, "the model", options, out_session));
    wavenn_session *session = *out_session;
    if (model_sha256)
        WN_NEED(session->model_sha256 = wn_arena_text(&session->arena, model_sha256));
    WN_TRY(refuse_strict(session));
    return start_bare(session, graph);
}

wn_status wn_session_finish(wavenn_session *session, wn_status outcome) {
    if (!session)
        return outcome;
    double start = wn_clock_wall();
    session->finished = true;
    outcome = wn_first_failure(outcome, wn_link_close(&session->npu.link));
    session->ledger.close_time += wn_clock_wall() - start;
    return outcome;
}

const wn_graph *wn_session_graph(const wavenn_session *session) {
    return session->ort ? NULL : session->graph;
}

const wn_package *wn_session_package(const wavenn_session *session) {
    return session->package.path ? &session->package : NULL;
}

const wavenn_reporter *wn_session_reporter(const wavenn_session *session) {
    return session->options.reporter;
}

bool wn_session_on_npu(const wavenn_session *session) {
    return session->on_npu;
}

wavenn_error *wavenn_session_open(const char *path, const wavenn_session_options *options,
                                  wavenn_session **out_session) {
    if (out_session)
        *out_session = NULL;
    if (!path || !out_session)
        return wn_fail(WAVENN_USAGE,
                       "wavenn_session_open needs a path and a place for the session");
    wavenn_session *session = NULL;
    wn_status status = wn_session_open(NULL, path, options, &session);
    if (status)
        return wn_first_failure(status, wavenn_session_close(session));
    *out_session = session;
    return WN_OK;
}

const wavenn_tensor *wavenn_session_inputs(const wavenn_session *session, size_t *out_count) {
    *out_count = session->input_ports.count;
    return session->input_ports.items;
}

const wavenn_tensor *wavenn_session_outputs(const wavenn_session *session, size_t *out_count) {
    *out_count = session->output_ports.count;
    return session->output_ports.items;
}

wavenn_error *wavenn_session_close(wavenn_session *session) {
    wn_status status = wn_session_finish(session, WN_OK);
    if (session)
        release_session(session);
    return status;
}
