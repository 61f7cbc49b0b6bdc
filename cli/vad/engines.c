/* Opening the model for each kind of recording, and the evidence of what ran. */
#include "vad/vad.h"

enum { NARROWBAND = 8000 };

static wn_status open_engine(vad_job *job, vad_engine *engine) {
    wn_detector_options options = {job->model,           job->task,
                                   (int)job->model_rate, engine->narrowband ? NARROWBAND : 0,
                                   engine->live,         &job->execution.options};
    WN_TRY(wn_detector_open(&job->call->arena, &options, &job->last_opened, &engine->detector));
    WN_APPEND(&job->call->arena, job->engines, job->engine_count, *engine);
    return WN_OK;
}

/* Any recording suits a package, whose rate and step are fixed. */
static bool find_engine(const vad_job *job, vad_engine *wanted) {
    for (size_t i = 0; i < job->engine_count; i++) {
        const vad_engine *engine = &job->engines[i];
        if (wn_session_package(engine->detector->session) ||
            (engine->narrowband == wanted->narrowband && engine->live == wanted->live)) {
            *wanted = *engine;
            return true;
        }
    }
    return false;
}

wn_status vad_detector_for(vad_job *job, wn_audio_info info, wn_detector **out_detector) {
    vad_engine engine = {.narrowband = info.rate <= NARROWBAND, .live = info.frames < 0};
    wn_status status = find_engine(job, &engine) ? WN_OK : open_engine(job, &engine);
    job->batch.model_failed = status != WN_OK;
    job->last_detector = status ? NULL : engine.detector;
    WN_TRY(status);
    *out_detector = engine.detector;
    return WN_OK;
}

wn_status vad_finish_sessions(vad_job *job) {
    wn_status status = WN_OK;
    for (size_t i = 0; i < job->engine_count; i++)
        status = wn_detector_finish(job->engines[i].detector, status);
    return status;
}

/* It is that of the last recording's session, with the other sessions' inside it. */
static wn_status gather_evidence(vad_job *job, wavenn_session *last, json_t **out_evidence) {
    json_auto_t *others = json_array();
    WN_TRY(wn_session_evidence(last, &job->call->arena, out_evidence));
    for (size_t i = 0; i < job->engine_count; i++)
        WN_TRY(wn_detector_other_evidence(job->engines[i].detector, last, others));
    return json_array_size(others)
               ? wn_json_set(*out_evidence, "other_sessions", json_incref(others))
               : WN_OK;
}

wn_status vad_close(void *context, json_t **out_evidence) {
    vad_job *job = context;
    wavenn_session *last = job->last_detector ? job->last_detector->session : job->last_opened;
    wn_status status = wn_session_finish(last, vad_finish_sessions(job));
    return wn_first_failure(status, gather_evidence(job, last, out_evidence));
}
