/* wavenn vad: find the speech in recordings, or in a live stream. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "interrupt.h"
#include "live.h"
#include "package/seal.h"
#include "tasks/models.h"
#include "tools/flags/task.h"
#include "vad/vad.h"

enum { LONGEST_SECONDS = 3600, MOST_CHANNELS = 1024 };

/* The default rules are those of Silero's own tools. */
#define ONSET 0.5
#define HYSTERESIS 0.15
#define LOWEST_OFFSET 0.01
#define PAD 0.03
#define MIN_SPEECH 0.25
#define MIN_SILENCE 0.1

/* The flags that become something else in a vad_job. */
typedef struct {
    const char *format, *outputs, *speech, *labels;
    int64_t rate, channels;
    double pad;
    wn_task_flags task;
} choices;

static wn_status parse(vad_job *job, choices *c) {
    const wn_flag flags[] = {
        {"model", WN_FLAG_TEXT, &job->model, "PKG|MODEL",
         "or a fetched one: silero (the default) or marblenet", 'm'},
        {"format", WN_FLAG_TEXT, &c->format, "FORMAT",
         "text (the default), jsonl, rttm or audacity"},
        {"outputs", WN_FLAG_TEXT, &c->outputs, "OUT.npz", "save each frame's result; or a folder"},
        {"speech-out", WN_FLAG_TEXT, &c->speech, "OUT.wav", "save the speech alone; or a folder"},
        {"labels", WN_FLAG_TEXT, &c->labels, "FILE", "score against these labels; or a folder"},
        {"onset", WN_FLAG_NUMBER, &job->onset, "P", "speech starts above this (default 0.5)"},
        {"offset", WN_FLAG_NUMBER, &job->offset, "P",
         "and ends below this (default: the onset - 0.15)"},
        {"pad", WN_FLAG_NUMBER, &c->pad, "SECONDS",
         "widen each segment on both sides (default 0.03)"},
        {"pad-before", WN_FLAG_NUMBER, &job->pad_before, "SECONDS", "or only at its start"},
        {"pad-after", WN_FLAG_NUMBER, &job->pad_after, "SECONDS", "or only at its end"},
        {"min-speech", WN_FLAG_NUMBER, &job->min_speech, "SECONDS",
         "drop shorter segments (default 0.25)"},
        {"min-silence", WN_FLAG_NUMBER, &job->min_silence, "SECONDS",
         "fill shorter gaps (default 0.1)"},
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
        wn_execution_group(&job->execution),
        {"stream-axis", WN_FLAG_TEXT, &c->task.stream_axis, "NAME:AXIS",
         "time in a bare model's features, if they are not 80 bands"},
        {"task", WN_FLAG_TEXT, &c->task.kind, "vad", "implied"},
        {0}};
    return cli_parse(job->call, flags);
}

static double given_or(double given, double usual) {
    return isnan(given) ? usual : given;
}

/* A window compares a model's own decisions, so no rule applies to it unasked. */
static void complete_rules(vad_job *job, const choices *c) {
    double scale = job->window ? 0 : 1, pad = given_or(c->pad, scale * PAD);
    job->offset = given_or(job->offset,
                           fmax(job->onset - scale * HYSTERESIS, fmin(job->onset, LOWEST_OFFSET)));
    job->pad_before = given_or(job->pad_before, pad);
    job->pad_after = given_or(job->pad_after, pad);
    job->min_speech = given_or(job->min_speech, scale * MIN_SPEECH);
    job->min_silence = given_or(job->min_silence, scale * MIN_SILENCE);
}

static wn_status check_rules(vad_job *job, const choices *c) {
    complete_rules(job, c);
    if (job->offset < 0 || job->offset > job->onset || job->onset > 1)
        return wn_fail(WAVENN_USAGE, "--onset and --offset are probabilities from 0 to 1, and the "
                                     "offset cannot be the higher");
    double spans[] = {job->pad_before, job->pad_after, job->min_speech, job->min_silence};
    for (size_t i = 0; i < WN_COUNT(spans); i++)
        if (spans[i] < 0 || spans[i] > LONGEST_SECONDS)
            return wn_fail(WAVENN_USAGE, "pads and minimum durations are from 0 to %d seconds",
                           LONGEST_SECONDS);
    return WN_OK;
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

static wn_status check_format(vad_job *job, const choices *c) {
    static const char *const names[] = {"text", "jsonl", "rttm", "audacity"};
    while (c->format && strcmp(c->format, names[job->format]) != 0)
        if (++job->format == WN_COUNT(names))
            return wn_fail(WAVENN_USAGE, "--format is text, jsonl, rttm or audacity, not '%s'",
                           c->format);
    if (job->format != VAD_TEXT && job->call->json)
        return wn_fail(WAVENN_USAGE, "choose one of --json and --format");
    if (job->format == VAD_AUDACITY && job->call->operands.count > 1)
        return wn_fail(WAVENN_USAGE, "Audacity labels are about one recording; use rttm or jsonl");
    if (c->speech && !strcmp(c->speech, "-"))
        return wn_fail(WAVENN_USAGE,
                       "--speech-out names a file; the segments go to standard output");
    return WN_OK;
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

/* A bad recording does not stop the others. A failure of the model or the device does. With --json,
 * the fields of a single recording also stand at the top. */
static wn_status process(vad_job *job, vad_paths paths, bool is_last) {
    WN_SCRATCH(arena);
    cli_call *call = job->call;
    vad_recording recording = {paths, is_last, job, &arena};
    WN_NEED(recording.json = json_pack("{so}", "file", wn_json_text(paths.audio)));
    WN_TRY(wn_json_append(json_object_get(call->result, "recordings"), recording.json));
    cli_interrupt_listen(paths.audio, paths.outputs || paths.speech || job->execution.evidence);
    wn_status status = vad_find_labels(&arena, &recording.paths);
    if (!status)
        status = vad_process(&recording);
    if (call->operands.count == 1)
        return status ? status : wn_fields_add(call->result, json_incref(recording.json));
    if (status && !job->model_failed && wn_exit_code(status) == 1)
        return cli_batch_skip(call, recording.json, status);
    if (status)
        json_object_set_new(recording.json, "error", wn_json_text(wavenn_error_message(status)));
    return status;
}

static wn_status process_all(vad_job *job, const vad_paths *paths) {
    cli_call *call = job->call;
    size_t count = call->operands.count;
    for (size_t i = 0; i < count; i++)
        WN_TRY(process(job, paths[i], i + 1 == count));
    if (count > 1 && job->cells.count)
        WN_TRY(vad_report_scores(job, NULL, call->result, wn_cells_score(job->cells)));
    return cli_batch_outcome(call, count, "recordings");
}

static wn_status run(cli_call *call) {
    vad_job job = {call,
                   .onset = ONSET,
                   .offset = NAN,
                   .pad_before = NAN,
                   .pad_after = NAN,
                   .min_speech = NAN,
                   .min_silence = NAN};
    choices c = {.rate = 16000, .channels = 1, .pad = NAN, .task.implied = &wn_task_vad};
    vad_paths *paths;
    WN_TRY(parse(&job, &c));
    WN_TRY(check_rules(&job, &c));
    WN_TRY(check_audio(&job, &c));
    WN_TRY(check_format(&job, &c));
    WN_TRY(choose_model(&job, &c));
    WN_TRY(vad_plan_paths(&job, (vad_paths){.labels = c.labels, c.outputs, c.speech}, &paths));
    WN_TRY(cli_execution_check(call, &job.execution));
    WN_TRY(wn_json_set(call->result, "model", wn_json_text(job.model)));
    WN_TRY(wn_json_set(call->result, "recordings", json_array()));
    WN_NEED(job.audio_evidence = wn_json_own(&call->arena, json_array()));
    return vad_record(&job, process_all(&job, paths));
}

const cli_command cli_vad = {
    "vad", "AUDIO...",    "Find the speech in recordings, or in a live stream (-)", 1, SIZE_MAX,
    run,   WN_READS_AUDIO};
