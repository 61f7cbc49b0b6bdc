/* One recording through a stream, a block at a time. */
#include <string.h>

#include "base/hash.h"
#include "media/mono.h"
#include "package/seal.h"
#include "signal/mel.h"
#include "vad/vad.h"

double vad_seconds(const vad_recording *recording) {
    return (double)recording->frames_read / recording->info.rate;
}

double vad_first_second(const vad_recording *recording) {
    return (double)recording->job->offset_samples / recording->info.rate;
}

static wn_status on_frame(void *context, const wn_vad_frame *frame) {
    vad_recording *recording = context;
    vad_timeline_add(&recording->timeline, frame->probability);
    if (recording->outputs[VAD_ARRAYS] || recording->job->labels)
        WN_APPEND(recording->arena, recording->frames, recording->frame_count, *frame);
    return WN_OK;
}

static void on_features(void *context, const float *features, size_t count) {
    vad_recording *recording = context;
    sha256_update(&recording->features_hash, count * sizeof *features, (const uint8_t *)features);
}

/* A later run that resumes may want it too. */
static bool wants_evidence(const vad_recording *recording) {
    const vad_job *job = recording->job;
    bool is_recorded = !recording->item->is_direct && *job->batch.recipe.hex;
    return job->execution.evidence || job->call->json || is_recorded;
}

static wn_status describe(vad_recording *recording) {
    const wn_detector *detector = recording->detector;
    const wn_audio_info *info = &recording->info;
    double look_ahead = (double)detector->look_ahead / detector->contract.rate;
    double delay = (double)wavenn_stream_delay(recording->stream) / info->rate;
    WN_TRY(wn_fields_add(
        recording->entry,
        json_pack("{si si si sf sf sf s[] s{}}", "sample_rate", info->rate, "channels",
                  info->channels, "model_rate", detector->contract.rate, "hop_seconds",
                  wavenn_stream_hop_seconds(recording->stream), "look_ahead_seconds", look_ahead,
                  "delay_seconds", delay, "segments", "inner")));
    if (info->frames < 0 && look_ahead > 0)
        wn_notice(&recording->job->call->reporter,
                  "the model looks %g s ahead, and events come up to %.2f s after their time",
                  look_ahead, delay);
    return recording->item->is_direct
               ? vad_report_heading(recording->job, recording->item, recording->entry)
               : WN_OK;
}

static wn_status open_stream(vad_recording *recording) {
    wavenn_vad_options options = recording->job->rules;
    options.sample_rate = recording->info.rate;
    wn_vad_listener watcher = {on_frame, wants_evidence(recording) ? on_features : NULL, NULL,
                               recording};
    sha256_init(&recording->features_hash);
    WN_TRY(wn_vad_stream_create(recording->arena, recording->detector, &options, watcher,
                                &recording->stream));
    WN_TRY(vad_segments_begin(recording));
    return describe(recording);
}

static wn_status feed(vad_recording *recording, const wn_mono_block *block) {
    for (size_t done = 0, taken; done < block->count; done += taken) {
        WN_TRY(wavenn_stream_push(recording->stream, block->samples + done, block->count - done,
                                  &taken));
        recording->frames_read += (int64_t)taken;
        WN_TRY(vad_segments_take(recording, block->frames + done * (size_t)recording->info.channels,
                                 taken));
    }
    return WN_OK;
}

static wn_status play_all(vad_recording *recording, wn_audio_reader *reader) {
    const vad_job *job = recording->job;
    wn_mono *mono;
    WN_TRY(wn_context(wn_mono_create(recording->arena, reader, (int)job->channel, &mono), "%s",
                      recording->item->path));
    for (wn_mono_block block = {.count = 1}; block.count;) {
        WN_TRY(wn_mono_read(mono, &block));
        WN_TRY(feed(recording, &block));
        if (recording->info.frames > 0)
            wn_progress(&job->call->reporter, "listening",
                        (double)recording->frames_read / (double)recording->info.frames);
    }
    if (!recording->frames_read)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is empty: it has no samples",
                             strcmp(recording->item->path, "-") ? recording->item->path
                                                                : "standard input");
    return WN_OK;
}

/* The strict contract is checked before the model is touched. */
static wn_status read_window(vad_recording *recording, wn_audio_reader *reader,
                             float **out_window) {
    int64_t offset = recording->job->offset_samples, seen = 0;
    if (recording->info.rate != WN_MEL_RATE || recording->info.channels != 1)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                             "--window takes mono audio at 16000 Hz, and %s has %d channel%s at %d "
                             "Hz; convert it, or leave --window out",
                             recording->item->path, recording->info.channels,
                             recording->info.channels > 1 ? "s" : "", recording->info.rate);
    WN_NEW(recording->arena, *out_window, VAD_WINDOW_SAMPLES);
    for (size_t count = 1; count && seen - offset < VAD_WINDOW_SAMPLES; seen += (int64_t)count) {
        int64_t wanted =
            seen < offset ? WN_MIN(offset - seen, VAD_WINDOW_SAMPLES) : VAD_WINDOW_SAMPLES;
        WN_TRY(wn_audio_read(reader, *out_window, (size_t)wanted, &count));
    }
    if (seen - offset < VAD_WINDOW_SAMPLES)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                             "--window needs %d samples from offset %lld, and %s has only %lld in "
                             "all; lower the offset, or leave --window out",
                             VAD_WINDOW_SAMPLES, (long long)offset, recording->item->path,
                             (long long)seen);
    return WN_OK;
}

static wn_status check_window_model(const vad_recording *recording) {
    const wn_detector *detector = recording->detector;
    size_t exact = VAD_WINDOW_SAMPLES - WN_MEL_HOP;
    if (detector->contract.kind == WN_VAD_MEL &&
        VAD_WINDOW_SAMPLES / detector->hop + 1 == VAD_WINDOW_RESULTS &&
        (!detector->least_samples || detector->least_samples == exact))
        return WN_OK;
    return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                         "--window needs a model that turns 400 log-mel frames into 200 results, "
                         "and %s does not",
                         recording->job->model);
}

static wn_status note_evidence(vad_recording *recording, json_t *inner) {
    const vad_job *job = recording->job;
    const char *path = recording->item->path;
    wn_digest audio = {""}, features = wn_hasher_finish(&recording->features_hash);
    if (recording->info.frames >= 0 && strcmp(path, "-") != 0)
        WN_TRY(batch_hash_audio(&job->batch, recording->item, &audio));
    return wn_json_set(inner, "evidence",
                       json_pack("{ss? sI ss sb}", "audio_sha256", *audio.hex ? audio.hex : NULL,
                                 "offset_samples", (json_int_t)job->offset_samples,
                                 "features_sha256", features.hex, "window", job->window));
}

/* Its "inner" is for vad_show alone. */
static wn_status complete_entry(vad_recording *recording) {
    json_t *inner = json_object_get(recording->entry, "inner");
    WN_TRY(
        wn_fields_add(recording->entry,
                      json_pack("{ss sf sf sI}", "runs_as", recording->detector->manner, "seconds",
                                vad_seconds(recording), "speech_seconds", recording->speech_seconds,
                                "frames", (json_int_t)recording->timeline.frames)));
    WN_TRY(
        wn_fields_add(inner, json_pack("{sI so}", "segments", (json_int_t)recording->segment_count,
                                       "timeline", vad_timeline_json(&recording->timeline))));
    return wants_evidence(recording) ? note_evidence(recording, inner) : WN_OK;
}

static wn_status check_labels_apply(const vad_recording *recording, wn_labels labels) {
    if (!labels.is_mute || !recording->segment_count)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "%s has no labels for '%s', in which there is speech; if it is to count as "
                   "having none, label a span of 0 s",
                   recording->item->companion, recording->item->id);
}

static wn_status conclude(vad_recording *recording, wn_labels labels) {
    vad_job *job = recording->job;
    WN_TRY(wn_context(wavenn_stream_flush(recording->stream), "%s", recording->item->path));
    WN_TRY(vad_segments_take(recording, NULL, 0));
    WN_TRY(check_labels_apply(recording, labels));
    WN_TRY(complete_entry(recording));
    /* The device's cleanup is part of the last result. */
    if (recording->item == &job->batch.items[job->batch.count - 1])
        WN_TRY(vad_finish_sessions(job));
    if (recording->outputs[VAD_ARRAYS])
        WN_TRY(vad_write_arrays(recording));
    WN_TRY(vad_segments_publish(recording));
    return job->labels ? vad_score(recording, labels.speech) : WN_OK;
}

wn_status vad_work(void *context, const batch_item *item, const char *const *outputs,
                   json_t *entry) {
    WN_SCRATCH(arena);
    vad_job *job = context;
    vad_recording recording = {job, item, outputs, entry, &arena};
    wn_labels labels;
    wn_audio_reader *reader;
    float *window = NULL;
    WN_TRY(vad_read_labels(&recording, &labels));
    WN_TRY(wn_audio_open(&arena, item->path, job->pcm, &job->call->reporter, &reader));
    recording.info = wn_audio_describe(reader);
    if (job->window)
        WN_TRY(read_window(&recording, reader, &window));

    WN_TRY(vad_detector_for(job, recording.info, &recording.detector));
    wn_status misfit = job->window ? check_window_model(&recording) : WN_OK;
    job->batch.model_failed = misfit != WN_OK;
    WN_TRY(misfit);

    WN_TRY(open_stream(&recording));
    wn_mono_block whole = {window, window, VAD_WINDOW_SAMPLES};
    WN_TRY(window ? feed(&recording, &whole) : play_all(&recording, reader));
    return conclude(&recording, labels);
}
