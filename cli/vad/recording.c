/* One recording through the detector, a block at a time. */
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "media/mono.h"
#include "signal/mel.h"
#include "vad/vad.h"

double vad_seconds(const vad_recording *recording) {
    return (double)recording->frames_read / recording->info.rate;
}

static double seconds_at(const vad_recording *recording, int64_t sample) {
    return (double)sample / recording->detector->contract.rate;
}

static double file_seconds_at(const vad_recording *recording, int64_t sample) {
    return seconds_at(recording, recording->job->offset_samples) +
           fmin(seconds_at(recording, sample), vad_seconds(recording));
}

static bool keeps_frames(const vad_recording *recording) {
    return recording->paths.outputs || recording->paths.labels;
}

/* The last frame can lie wholly past the audio's end, and a segment there is none. */
static bool is_past_end(const vad_recording *recording, int64_t sample) {
    return seconds_at(recording, sample) >= vad_seconds(recording);
}

static wn_status on_start(void *context, int64_t start) {
    vad_recording *recording = context;
    if (recording->speech)
        WN_TRY(wn_speech_settle(recording->speech, seconds_at(recording, start), false));
    return is_past_end(recording, start)
               ? WN_OK
               : vad_report_start(recording, file_seconds_at(recording, start));
}

static wn_status on_end(void *context, wn_segment segment) {
    vad_recording *recording = context;
    if (recording->speech)
        WN_TRY(wn_speech_settle(recording->speech, seconds_at(recording, segment.end), true));
    if (keeps_frames(recording))
        WN_APPEND(recording->arena, recording->segments, recording->kept_segments, segment);
    if (is_past_end(recording, segment.start))
        return WN_OK;
    double start = file_seconds_at(recording, segment.start);
    double end = file_seconds_at(recording, segment.end);
    recording->segment_count++;
    recording->speech_seconds += end - start;
    return vad_report_segment(recording, start, end);
}

static wn_status on_frame(void *context, const wn_vad_frame *frame) {
    vad_recording *recording = context;
    vad_timeline_add(&recording->timeline, frame->probability);
    if (keeps_frames(recording))
        WN_APPEND(recording->arena, recording->frames, recording->frame_count, *frame);
    return wn_segmenter_push(&recording->segmenter, frame->probability);
}

static void on_features(void *context, const float *features, size_t count) {
    vad_recording *recording = context;
    sha256_update(&recording->features_hash, count * sizeof *features, (const uint8_t *)features);
}

static bool wants_evidence(const vad_job *job) {
    return job->execution.evidence || job->call->json;
}

static wn_status detect(void *detector, const float *samples, size_t count) {
    return ((wn_detector *)detector)->push(detector, samples, count);
}

static wn_status wire_up(vad_recording *recording) {
    const vad_job *job = recording->job;
    wn_detector *detector = recording->detector;
    double rate = detector->contract.rate;
    wn_segment_rules rules = {job->onset,
                              job->offset,
                              (int64_t)detector->hop,
                              llround(job->pad_before * rate),
                              llround(job->pad_after * rate),
                              llround(job->min_speech * rate),
                              llround(job->min_silence * rate)};
    recording->segmenter = (wn_segmenter){rules, {on_start, on_end, recording}};
    WN_TRY(wn_resampler_create(recording->arena, recording->info.rate, detector->contract.rate,
                               (wn_audio_sink){detect, detector}, &recording->resampler));
    sha256_init(&recording->features_hash);
    detector->listener =
        (wn_vad_listener){on_frame, wants_evidence(job) ? on_features : NULL, NULL, recording};
    if (recording->paths.speech)
        WN_TRY(wn_speech_create(recording->arena, recording->paths.speech, recording->info,
                                job->call->force, &recording->speech));
    return vad_report_heading(recording);
}

static wn_status feed(vad_recording *recording, const wn_mono_block *block) {
    const wn_segmenter *segmenter = &recording->segmenter;
    recording->frames_read += (int64_t)block->count;
    if (recording->speech)
        WN_TRY(wn_speech_hold(recording->speech, block->frames, block->count));
    WN_TRY(wn_resampler_push(recording->resampler, block->samples, block->count));
    if (!recording->speech)
        return WN_OK;
    return wn_speech_settle(recording->speech,
                            seconds_at(recording, wn_segmenter_decided(segmenter)),
                            segmenter->is_open);
}

static wn_status play_all(vad_recording *recording, wn_audio_reader *reader) {
    const vad_job *job = recording->job;
    wn_mono *mono;
    WN_TRY(wn_context(wn_mono_create(recording->arena, reader, (int)job->channel, &mono), "%s",
                      recording->paths.audio));
    for (wn_mono_block block = {.count = 1}; block.count;) {
        WN_TRY(wn_mono_read(mono, &block));
        WN_TRY(feed(recording, &block));
        if (recording->info.frames > 0)
            wn_progress(&job->call->reporter, "listening",
                        (double)recording->frames_read / (double)recording->info.frames);
    }
    if (!recording->frames_read)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is empty: it has no samples",
                             strcmp(recording->paths.audio, "-") ? recording->paths.audio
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
                             recording->paths.audio, recording->info.channels,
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
                             VAD_WINDOW_SAMPLES, (long long)offset, recording->paths.audio,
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

static wn_status note_evidence(vad_recording *recording) {
    vad_job *job = recording->job;
    wn_digest audio = {""}, features = wn_hasher_finish(&recording->features_hash);
    if (recording->info.frames >= 0 && strcmp(recording->paths.audio, "-") != 0)
        WN_TRY(wn_hash_file(recording->paths.audio, &audio));
    return wn_json_append(job->audio_evidence,
                          json_pack("{so ss? sI ss sb}", "audio",
                                    wn_json_text(recording->paths.audio), "audio_sha256",
                                    *audio.hex ? audio.hex : NULL, "offset_samples",
                                    (json_int_t)job->offset_samples, "features_sha256",
                                    features.hex, "window", job->window));
}

static wn_status check_labels_apply(const vad_recording *recording, wn_labels labels) {
    if (!labels.is_mute || !recording->segment_count)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "%s has no labels for '%s', in which there is speech; if it is to count as "
                   "having none, label a span of 0 s",
                   recording->paths.labels, recording->paths.name);
}

static wn_status conclude(vad_recording *recording, wn_labels labels) {
    vad_job *job = recording->job;
    WN_TRY(wn_resampler_flush(recording->resampler));
    WN_TRY(
        wn_context(recording->detector->flush(recording->detector), "%s", recording->paths.audio));
    WN_TRY(wn_segmenter_flush(&recording->segmenter));
    WN_TRY(check_labels_apply(recording, labels));
    if (wants_evidence(job))
        WN_TRY(note_evidence(recording));
    if (recording->is_last) /* The device's cleanup is part of the result. */
        WN_TRY(vad_finish_sessions(job, WN_OK));
    if (recording->paths.outputs)
        WN_TRY(vad_write_outputs(recording));
    if (recording->speech)
        WN_TRY(wn_speech_publish(recording->speech));
    WN_TRY(vad_report_summary(recording));
    if (!recording->paths.labels)
        return WN_OK;
    wn_vad_scores scores;
    WN_TRY(vad_score(recording, labels.speech, &scores));
    return vad_report_scores(job, recording->paths.audio, recording->json, scores);
}

wn_status vad_process(vad_recording *recording) {
    vad_job *job = recording->job;
    wn_labels labels = {0};
    wn_audio_reader *reader;
    float *window = NULL;
    if (recording->paths.labels)
        WN_TRY(wn_labels_read(recording->arena, recording->paths.labels, recording->paths.name,
                              &labels));
    WN_TRY(wn_audio_open(recording->arena, recording->paths.audio, job->pcm, &job->call->reporter,
                         &reader));
    recording->info = wn_audio_describe(reader);
    if (job->window)
        WN_TRY(read_window(recording, reader, &window));

    WN_TRY(vad_detector_for(job, recording->info, &recording->detector));
    wn_status misfit = job->window ? check_window_model(recording) : WN_OK;
    job->model_failed = misfit != WN_OK;
    WN_TRY(misfit);

    WN_TRY(wire_up(recording));
    wn_mono_block whole = {window, window, VAD_WINDOW_SAMPLES};
    WN_TRY(window ? feed(recording, &whole) : play_all(recording, reader));
    return conclude(recording, labels);
}
