/* wavenn vad: find the speech in recordings, or in a live stream. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "live.h"
#include "package/seal.h"
#include "tasks/models.h"
#include "tasks/vad/rules.h"
#include "tools/flags/task.h"
#include "vad/vad.h"

enum { MOST_CHANNELS = 1024 };

/* The flags that become something else in a vad_job. A rule is NaN unless it is given. */
typedef struct {
    const char *format;
    int64_t rate, channels;
    double onset, offset, pad, pad_before, pad_after, min_speech, min_silence, max_speech;
    wn_task_flags task;
} choices;

static wn_status parse(vad_job *job, choices *c) {
    batch_output *outputs = job->batch.outputs;
    const wn_flag flags[] = {
        {"model", WN_FLAG_TEXT, &job->model, "PKG|MODEL",
         "or a fetched one: silero (the default) or marblenet", 'm'},
        {"format", WN_FLAG_TEXT, &c->format, "FORMAT",
         "text (the default), jsonl, csv, srt, rttm or audacity"},
        {"list-out", WN_FLAG_TEXT, &outputs[VAD_LIST].given, "FILE",
         "save the segments in that format; or a folder"},
        {"outputs", WN_FLAG_TEXT, &outputs[VAD_ARRAYS].given, "OUT.npz",
         "save each frame's result; or a folder"},
        {"speech-out", WN_FLAG_TEXT, &outputs[VAD_SPEECH].given, "OUT.wav",
         "save the speech alone; or a folder"},
        {"segments-out", WN_FLAG_TEXT, &outputs[VAD_SEGMENTS].given, "FOLDER",
         "save each segment as a WAV file, once it ends"},
        {"labels", WN_FLAG_TEXT, &job->labels, "FILE", "score against these labels; or a folder"},
        {"onset", WN_FLAG_NUMBER, &c->onset, "P", "speech starts above this (default 0.5)"},
        {"offset", WN_FLAG_NUMBER, &c->offset, "P",
         "and ends below this (default: the onset - 0.15)"},
        {"pad", WN_FLAG_NUMBER, &c->pad, "SECONDS",
         "widen each segment on both sides (default 0.03)"},
        {"pad-before", WN_FLAG_NUMBER, &c->pad_before, "SECONDS", "or only at its start"},
        {"pad-after", WN_FLAG_NUMBER, &c->pad_after, "SECONDS", "or only at its end"},
        {"min-speech", WN_FLAG_NUMBER, &c->min_speech, "SECONDS",
         "drop shorter segments (default 0.25)"},
        {"min-silence", WN_FLAG_NUMBER, &c->min_silence, "SECONDS",
         "fill shorter gaps (default 0.1)"},
        {"max-speech", WN_FLAG_NUMBER, &c->max_speech, "SECONDS",
         "cut longer segments at their quietest place"},
        {"channel", WN_FLAG_INTEGER, &job->channel, "N", "hear this one, from 1 (default: a mix)"},
        {"rate", WN_FLAG_INTEGER, &c->rate, "HZ", "of raw PCM (default 16000)"},
        {"channels", WN_FLAG_INTEGER, &c->channels, "N", "of raw PCM (default 1)"},
        {"encoding", WN_FLAG_TEXT, &job->pcm.encoding, "NAME",
         "of raw PCM: s16le (the default), s24le, s32le, f32le or u8"},
        {"model-rate", WN_FLAG_INTEGER, &job->model_rate, "HZ",
         "8000 or 16000, where the model has both (default: by the audio)"},
        {"window", WN_FLAG_SWITCH, &job->window, NULL,
         "exactly 63,840 mono samples at 16 kHz: no resampling, no padding"},
        {"offset-samples", WN_FLAG_INTEGER, &job->offset_samples, "N", "where that window starts"},
        {"verify", WN_FLAG_SWITCH, &job->execution.options.verify, NULL,
         "check each NPU result against the oracle"},
        batch_flags(&job->batch),
        wn_execution_group(&job->execution),
        {"stream-axis", WN_FLAG_TEXT, &c->task.stream_axis, "NAME:AXIS",
         "time in a bare model's features, if they are not 80 bands"},
        {"task", WN_FLAG_TEXT, &c->task.kind, "vad", "implied"},
        {0}};
    return cli_parse(job->call, flags);
}

static double as_option(double given, double otherwise) {
    return isnan(given) ? otherwise : given == 0 ? WAVENN_VAD_ZERO : given;
}

/* A window compares a model's own decisions, so no rule applies to it unasked. */
static wn_status check_rules(vad_job *job, const choices *c) {
    double usual = job->window ? WAVENN_VAD_ZERO : 0, pad = as_option(c->pad, usual);
    double onset = as_option(c->onset, WN_VAD_ONSET);
    job->rules = (wavenn_vad_options){sizeof job->rules,
                                      .results = WAVENN_VAD_EVENTS,
                                      .onset = onset,
                                      .offset = as_option(c->offset, job->window ? onset : 0),
                                      .pad_before = as_option(c->pad_before, pad),
                                      .pad_after = as_option(c->pad_after, pad),
                                      .min_speech = as_option(c->min_speech, usual),
                                      .min_silence = as_option(c->min_silence, usual),
                                      .max_speech = as_option(c->max_speech, 0)};
    return wn_vad_rules_check(&job->rules);
}

static wn_status check_audio(vad_job *job, const choices *c) {
    if (c->rate < WN_AUDIO_MIN_RATE || c->rate > WN_AUDIO_MAX_RATE)
        return wn_fail(WAVENN_USAGE, "--rate is from %d to %d", WN_AUDIO_MIN_RATE,
                       WN_AUDIO_MAX_RATE);
    if (c->channels < 1 || job->channel < 0 || WN_MAX(c->channels, job->channel) > MOST_CHANNELS)
        return wn_fail(WAVENN_USAGE, "--channels and --channel are from 1 to %d", MOST_CHANNELS);
    if (job->model_rate && job->model_rate != 8000 && job->model_rate != 16000)
        return wn_fail(WAVENN_USAGE, "--model-rate is 8000 or 16000");
    if (job->offset_samples < 0 || (job->offset_samples && !job->window))
        return wn_fail(WAVENN_USAGE, "--offset-samples goes with --window, and is not negative");
    for (size_t i = 0; i < job->call->operands.count; i++)
        WN_TRY(cli_live_check(job->call->operands.items[i],
                              "arecord -f S16_LE -r 16000 | wavenn vad -"));
    job->pcm.rate = (int)c->rate;
    job->pcm.channels = (int)c->channels;
    return WN_OK;
}

/* With --list-out the format is that of the files, and standard output has text. */
static wn_status check_format(vad_job *job, const choices *c) {
    batch_output *list = &job->batch.outputs[VAD_LIST];
    const char *speech = job->batch.outputs[VAD_SPEECH].given;
    if (list->given)
        job->list_format = vad_format_of_path(list->given);
    if (c->format)
        WN_TRY(vad_format_parse(c->format, list->given ? &job->list_format : &job->format));
    list->ending = vad_format_ending(job->list_format);
    if (job->format != VAD_TEXT && job->call->json)
        return wn_fail(WAVENN_USAGE, "choose one of --json and --format");
    if (speech && !strcmp(speech, "-"))
        return wn_fail(WAVENN_USAGE,
                       "--speech-out names a file; the segments go to standard output");
    return WN_OK;
}

static wn_status plan(vad_job *job) {
    WN_TRY(batch_plan(&job->batch, job->call->operands));
    if ((job->format == VAD_AUDACITY || job->format == VAD_SRT) && job->batch.count > 1)
        return wn_fail(WAVENN_USAGE, "Audacity labels and SRT are about one recording; add "
                                     "--list-out FOLDER, or use csv, rttm or jsonl");
    WN_TRY(vad_find_labels(job));
    return batch_check(&job->batch);
}

static wn_status choose_model(vad_job *job, const choices *c) {
    const char *name = job->model ? job->model : job->window ? "marblenet" : "silero";
    bool fetched = !strcmp(name, "silero") || !strcmp(name, "marblenet");
    if (fetched && !(job->model && wn_path_exists(name)))
        WN_TRY(wn_model_locate(&job->call->arena, name, &job->model));
    if (c->task.stream_axis && wn_path_is_folder(job->model))
        return wn_fail(WAVENN_USAGE, "a package has stored its --stream-axis; leave it out");
    WN_TRY(cli_use(job->call, WN_READS_MODEL, job->model));
    return wn_task_flags_resolve(&job->call->arena, &c->task, NULL, &job->task);
}

static wn_status conclude(vad_job *job) {
    cli_call *call = job->call;
    if (job->batch.count > 1 && job->cells.count) {
        WN_TRY(wn_fields_add(call->result, vad_scores_json(wn_cells_score(job->cells))));
        WN_TRY(vad_report_scores(job, NULL, call->result));
    }
    return cli_batch_outcome(call, job->batch.count, "recordings");
}

/* The last recording's fields stand at the top. */
static wn_status add_audio_evidence(const vad_job *job, json_t *evidence) {
    size_t count = json_array_size(job->audio_evidence);
    if (count)
        WN_NEED(json_object_update(evidence, json_array_get(job->audio_evidence, count - 1)) == 0);
    return count > 1 ? wn_json_set(evidence, "recordings", json_incref(job->audio_evidence))
                     : WN_OK;
}

static wn_status run(cli_call *call) {
    vad_job job = {call};
    job.batch = (batch){call,
                        &job.execution,
                        {[VAD_ARRAYS] = {"outputs", .ending = ".npz"},
                         [VAD_SPEECH] = {"speech-out", .ending = ".wav"},
                         [VAD_SEGMENTS] = {"segments-out", .ending = ".wav", .is_series = true},
                         [VAD_LIST] = {"list-out", .holds_paths = true}},
                        vad_work,
                        vad_show,
                        vad_close,
                        &job};
    choices c = {NULL, 16000, 1, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, {.implied = &wn_task_vad}};
    json_t *evidence;
    WN_TRY(parse(&job, &c));
    WN_TRY(check_rules(&job, &c));
    WN_TRY(check_audio(&job, &c));
    WN_TRY(check_format(&job, &c));
    WN_TRY(choose_model(&job, &c));
    WN_TRY(plan(&job));
    WN_TRY(wn_json_set(call->result, "model", wn_json_text(job.model)));
    WN_NEED(job.audio_evidence = wn_json_own(&call->arena, json_array()));
    wn_status outcome = batch_run(&job.batch, &evidence);
    if (!outcome)
        outcome = conclude(&job);
    if (evidence)
        outcome = wn_first_failure(outcome, add_audio_evidence(&job, evidence));
    return cli_evidence_record(call, &job.execution, evidence, outcome);
}

const cli_command cli_vad = {"vad",
                             "AUDIO...",
                             "Find the speech in recordings, folders or a live stream (-)",
                             1,
                             SIZE_MAX,
                             run,
                             WN_READS_AUDIO};
