/* Opening the model for each kind of recording, and the evidence of what ran. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "compiler/compile.h"
#include "signal/mel.h"
#include "tools/qualify.h"
#include "vad/vad.h"

enum { NARROWBAND = 8000 };

static wn_status open_engine(vad_job *job, const char *path, vad_engine *engine) {
    wn_detector_options options = {path,
                                   job->task,
                                   (int)job->model_rate,
                                   engine->narrowband ? NARROWBAND : 0,
                                   engine->live,
                                   &job->execution.options};
    wn_status status =
        wn_detector_open(&job->call->arena, &options, &engine->session, &engine->detector);
    job->last_session = engine->session;
    WN_TRY(status);
    WN_APPEND(&job->call->arena, job->engines, job->engine_count, *engine);
    return WN_OK;
}

/* Any recording suits a package, whose rate and step are fixed. */
static bool find_engine(const vad_job *job, vad_engine *wanted) {
    for (size_t i = 0; i < job->engine_count; i++) {
        const vad_engine *engine = &job->engines[i];
        if (engine->derived == wanted->derived &&
            (wn_session_package(engine->session) ||
             (engine->narrowband == wanted->narrowband && engine->live == wanted->live))) {
            *wanted = *engine;
            return true;
        }
    }
    return false;
}

/* Features padded to fill a plain window would change the result, and strict mode has no CPU. */
static wn_status compile_with_masks(vad_job *job, const vad_engine *plain, const char *recording,
                                    vad_engine *engine) {
    wn_arena *arena = &job->call->arena;
    const wn_package *stored = wn_session_package(plain->session);
    const wavenn_session_options *session = &job->execution.options;
    const char *folder, *package;
    json_t *unused_evidence;
    wn_qualification verdict;
    WN_TRY(wn_folder_scratch(arena, &folder));
    WN_NEED(package = wn_arena_printf(arena, "%s/package", folder));
    WN_NEED(unused_evidence = wn_json_own(arena, json_object()));
    wn_notice(session->reporter,
              "%s is shorter than the package's window, so its model is compiled and qualified "
              "again, with masks; compile with --task vad and no --shape to save that time",
              recording);

    wn_tensor shape = wn_value_tensor(wn_session_graph(plain->session)->inputs[0]);
    wn_time_axis time = plain->detector->contract.time;
    wn_compile_options compile = {stored->source_path, .execution = *session};
    compile.import =
        (wn_import_options){stored->manifest.target->name,
                            {&shape, 1},
                            {&wn_task_vad, .stream_input = time.input, .stream_axis = time.axis},
                            .reporter = session->reporter};
    wn_qualify_options qualify = {&recording, 1, .execution = *session};
    WN_TRY(wn_compile(package, &compile, unused_evidence));
    WN_TRY(wn_qualify(arena, package, &qualify, &verdict));
    WN_TRY(open_engine(job, package, engine));
    return wn_session_note(engine->session, "derived_from_package_sha256",
                           json_string(stored->manifest.seal));
}

/* An integer package cannot be made again without its calibration, nor a pipe be read twice. */
static wn_status needs_masks(const vad_job *job, const vad_engine *engine, const char *path,
                             wn_audio_info info, bool *out_needs) {
    const wn_package *package = wn_session_package(engine->session);
    int64_t least = (int64_t)engine->detector->least_samples, frames;
    if (job->execution.options.mode != WAVENN_STRICT || job->window || !least || info.frames < 0 ||
        !strcmp(path, "-") || !package || !package->source_path ||
        strcmp(package->manifest.precision, "fp16") != 0)
        return WN_OK;
    WN_TRY(wn_audio_count(path, job->pcm, (least + 1) * info.rate / WN_MEL_RATE + 1, &frames));
    int64_t samples = llround((double)frames * WN_MEL_RATE / info.rate);
    *out_needs = samples > 0 && samples < least;
    return WN_OK;
}

wn_status vad_detector_for(vad_job *job, const char *path, wn_audio_info info,
                           wn_detector **out_detector) {
    vad_engine engine = {.narrowband = info.rate <= NARROWBAND, .live = info.frames < 0};
    wn_status status = find_engine(job, &engine) ? WN_OK : open_engine(job, job->model, &engine);
    job->model_failed = status != WN_OK;
    WN_TRY(status);
    vad_engine masked = {0};
    WN_TRY(needs_masks(job, &engine, path, info, &masked.derived));
    if (masked.derived && !find_engine(job, &masked))
        WN_TRY(compile_with_masks(job, &engine, path, &masked));
    engine = masked.derived ? masked : engine;
    job->last_session = engine.session;
    engine.detector->reset(engine.detector);
    *out_detector = engine.detector;
    return WN_OK;
}

/* The evidence is that of the last recording's session, with the other sessions' inside it. */
static wn_status add_notes(vad_job *job) {
    size_t count = json_array_size(job->audio_evidence);
    const char *key;
    json_t *value, *others = NULL;
    json_object_foreach (json_array_get(job->audio_evidence, count - 1), key, value)
        WN_TRY(wn_session_note(job->last_session, key, json_incref(value)));
    if (count > 1)
        WN_TRY(wn_session_note(job->last_session, "recordings", json_incref(job->audio_evidence)));
    if (job->engine_count > 1)
        WN_TRY(wn_session_note(job->last_session, "other_sessions", others = json_array()));
    for (size_t i = 0; job->engine_count > 1 && i < job->engine_count; i++) {
        if (job->engines[i].session == job->last_session)
            continue;
        WN_TRY(wn_session_evidence(job->engines[i].session, &job->call->arena, &value));
        WN_TRY(wn_json_append(others, json_incref(value)));
    }
    return WN_OK;
}

wn_status vad_finish_sessions(vad_job *job, wn_status outcome) {
    for (size_t i = 0; i < job->engine_count; i++)
        outcome = wn_session_finish(job->engines[i].session, outcome);
    return outcome;
}

wn_status vad_record(vad_job *job, wn_status outcome) {
    outcome = vad_finish_sessions(job, outcome);
    if (job->last_session)
        outcome = wn_first_failure(outcome, add_notes(job));
    return cli_session_record(job->call, &job->execution, job->last_session, outcome);
}
