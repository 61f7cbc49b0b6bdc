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
    job->model_failed = status != WN_OK;
    job->last_detector = status ? NULL : engine.detector;
    WN_TRY(status);
    engine.detector->reset(engine.detector);
    *out_detector = engine.detector;
    return WN_OK;
}

/* The evidence is that of the last recording's session, with the other sessions' inside it. */
static wn_status add_notes(vad_job *job, wavenn_session *last) {
    size_t count = json_array_size(job->audio_evidence);
    const char *key;
    json_t *value, *others;
    json_object_foreach (json_array_get(job->audio_evidence, count - 1), key, value)
        WN_TRY(wn_session_note(last, key, json_incref(value)));
    if (count > 1)
        WN_TRY(wn_session_note(last, "recordings", json_incref(job->audio_evidence)));
    WN_NEED(others = wn_json_own(&job->call->arena, json_array()));
    for (size_t i = 0; i < job->engine_count; i++)
        WN_TRY(wn_detector_other_evidence(job->engines[i].detector, last, others));
    return json_array_size(others) ? wn_session_note(last, "other_sessions", json_incref(others))
                                   : WN_OK;
}

wn_status vad_finish_sessions(vad_job *job, wn_status outcome) {
    for (size_t i = 0; i < job->engine_count; i++)
        outcome = wn_detector_finish(job->engines[i].detector, outcome);
    return outcome;
}

wn_status vad_record(vad_job *job, wn_status outcome) {
    wavenn_session *last = job->last_detector ? job->last_detector->session : job->last_opened;
    outcome = vad_finish_sessions(job, outcome);
    if (last)
        outcome = wn_first_failure(outcome, add_notes(job, last));
    return cli_session_record(job->call, &job->execution, last, outcome);
}
