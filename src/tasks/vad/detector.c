/* Opening a model or a package as a detector. */
#include "tasks/vad/detector.h"

#include "base/file.h"
#include "base/hash.h"
#include "session/model.h"

/* Long enough for the kernels to run at full speed, and short enough to waste little at the end. */
enum { FILE_STEP_FRAMES = 128 };

wn_status wn_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                             const wn_vad_contract *contract, wn_detector **out_detector) {
    return contract->kind == WN_VAD_MEL
               ? wn_mel_detector_create(owner, graph, session, contract, out_detector)
               : wn_chunk_detector_create(owner, graph, session, contract, out_detector);
}

/* Makes the graph that takes a model's audio a step or a chunk at a time. */
static wn_status specialise(wn_arena *owner, const wn_graph *model, const wn_vad_contract *contract,
                            bool live, wn_graph **out_graph) {
    if (contract->kind == WN_VAD_MEL)
        return wn_model_stream(owner, model, (wn_time_axes){&contract->time, 1},
                               live ? 1 : FILE_STEP_FRAMES, out_graph);
    wn_tensors bindings;
    WN_TRY(wn_vad_first_inputs(owner, model, contract, &bindings));
    return wn_model_specialise(owner, model, bindings, out_graph);
}

static wn_status open_model(wn_arena *owner, const wn_detector_options *options,
                            wavenn_session **out_session, wn_detector **out_detector) {
    wn_graph *model, *graph;
    wn_vad_contract contract;
    wn_digest digest;
    WN_TRY(wn_model_open(owner, options->path, &model));
    WN_TRY(wn_hash_file(options->path, &digest));
    wn_status status = wn_vad_contract_of(model, &options->task, options->rate, &contract);
    if (!status && !options->rate && contract.has_narrowband && options->likely_rate &&
        options->likely_rate <= contract.rate / 2)
        status = wn_vad_contract_of(model, &options->task, contract.rate / 2, &contract);
    if (!status)
        status = specialise(owner, model, &contract, options->live, &graph);
    WN_TRY(wn_context(status, "%s", options->path));
    WN_TRY(wn_session_open_graph(owner, graph, digest.hex, options->session, out_session));
    return wn_context(wn_detector_create(owner, graph, *out_session, &contract, out_detector), "%s",
                      options->path);
}

static wn_status open_package(wn_arena *owner, const wn_detector_options *options,
                              wavenn_session **out_session, wn_detector **out_detector) {
    wavenn_session_options chosen;
    WN_TRY(wn_options_adopt(options->session, &chosen, sizeof chosen));
    WN_TRY(wn_session_open(owner, options->path, options->session, out_session));
    const wn_graph *graph = wn_session_graph(*out_session);
    wn_graph *twin = NULL;
    wn_task task;
    wn_vad_contract contract;
    const wn_package *package = wn_session_package(*out_session);
    WN_TRY(wn_task_from_json(owner, package->manifest.task, &task));
    wn_status status = wn_vad_contract_of(graph, &task, options->rate, &contract);
    if (!status)
        status = wn_detector_create(owner, graph, *out_session, &contract, out_detector);
    if (!status && contract.kind == WN_VAD_MEL)
        status = wn_model_load_twin(owner, &package->model, &twin);
    if (!status && twin)
        status = wn_mel_detector_add_twin(owner, *out_detector, twin, &chosen);
    return wn_context(status, "%s", options->path);
}

wn_status wn_detector_open(wn_arena *owner, const wn_detector_options *options,
                           wavenn_session **out_session, wn_detector **out_detector) {
    *out_session = NULL;
    return wn_path_is_folder(options->path)
               ? open_package(owner, options, out_session, out_detector)
               : open_model(owner, options, out_session, out_detector);
}

wn_status wn_detector_finish(wn_detector *detector, wn_status outcome) {
    return wn_session_finish(detector->other, wn_session_finish(detector->session, outcome));
}

wn_status wn_detector_other_evidence(const wn_detector *detector, const wavenn_session *shown,
                                     json_t *array) {
    WN_SCRATCH(scratch);
    wavenn_session *sessions[] = {detector->session, detector->other};
    for (size_t i = 0; i < WN_COUNT(sessions); i++) {
        json_t *evidence;
        if (!sessions[i] || sessions[i] == shown)
            continue;
        WN_TRY(wn_session_evidence(sessions[i], &scratch, &evidence));
        WN_TRY(wn_json_append(array, json_incref(evidence)));
    }
    return WN_OK;
}
