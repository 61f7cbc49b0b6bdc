/* What `wavenn vad` prints: segments as they are found, the timeline, and scores. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vad/vad.h"

enum { TIMELINE_COLUMNS = 72 };

void vad_timeline_add(vad_timeline *timeline, float probability) {
    if (timeline->frames == timeline->frames_a_cell * VAD_TIMELINE_CELLS) {
        for (size_t i = 0; i < VAD_TIMELINE_CELLS; i++)
            timeline->sums[i] =
                2 * i < VAD_TIMELINE_CELLS ? timeline->sums[2 * i] + timeline->sums[2 * i + 1] : 0;
        timeline->frames_a_cell = WN_MAX(2 * timeline->frames_a_cell, 1);
    }
    timeline->sums[timeline->frames++ / timeline->frames_a_cell] += probability;
}

static void print_timeline(const vad_recording *recording, double from, double to) {
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const vad_timeline *timeline = &recording->timeline;
    cli_call *call = recording->job->call;
    size_t unit = WN_MAX(timeline->frames_a_cell, 1), cells = (timeline->frames + unit - 1) / unit;
    size_t columns = WN_MIN(cells, TIMELINE_COLUMNS), top = WN_COUNT(levels) - 1;
    cli_print(call, "  ");
    for (size_t column = 0; column < columns; column++) {
        size_t first = column * cells / columns, end = (column + 1) * cells / columns;
        double sum = 0, frames = (double)(WN_MIN(end * unit, timeline->frames) - first * unit);
        for (size_t cell = first; cell < end; cell++)
            sum += timeline->sums[cell];
        cli_print(call, "%s", levels[lround(fmin(fmax(sum / frames, 0), 1) * (double)top)]);
    }
    int label = snprintf(NULL, 0, "%.2f s", from);
    cli_print(call, "\n  %.2f s %*.2f s\n", from, WN_MAX((int)columns - label - 3, 0), to);
}

/* Takes `event`. */
static wn_status print_event(cli_call *call, json_t *event) {
    char *line = json_dumps(event, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    json_decref(event);
    WN_NEED(line);
    cli_print(call, "%s\n", line);
    free(line);
    return cli_flush();
}

wn_status vad_report_heading(vad_recording *recording) {
    const vad_job *job = recording->job;
    const wn_detector *detector = recording->detector;
    const wn_audio_info *info = &recording->info;
    double rate = detector->contract.rate, frame = (double)detector->hop / rate;
    double look_ahead = (double)detector->look_ahead / rate, delay = (double)detector->delay / rate;
    json_t *fields = json_pack("{si si si sf sf sf ss s[]}", "sample_rate", info->rate, "channels",
                               info->channels, "model_rate", detector->contract.rate, "hop_seconds",
                               frame, "look_ahead_seconds", look_ahead, "delay_seconds", delay,
                               "runs_as", detector->manner, "segments");
    WN_NEED(json_object_update_new(recording->json, fields) == 0);
    if (job->format == VAD_TEXT) {
        cli_print(job->call, "%s: %d Hz, %d channel%s; a result every %g ms at %g Hz",
                  recording->paths.audio, info->rate, info->channels, info->channels > 1 ? "s" : "",
                  1000 * frame, rate);
        if (look_ahead > 0)
            cli_print(job->call, ", with a look-ahead of %g s", look_ahead);
        cli_print(job->call, "\n");
    }
    if (info->frames < 0 && look_ahead > 0)
        wn_notice(&job->call->reporter,
                  "the model looks %g s ahead, and events come up to %.2f s after their time",
                  look_ahead, delay);
    return cli_flush();
}

wn_status vad_report_start(vad_recording *recording, double start) {
    const vad_job *job = recording->job;
    if (job->format == VAD_JSON_LINES)
        return print_event(job->call,
                           json_pack("{ss so sf}", "event", "start", "file",
                                     wn_json_text(recording->paths.audio), "start", start));
    if (job->format != VAD_TEXT || recording->info.frames >= 0)
        return WN_OK;
    cli_print(job->call, "  start  %9.3f\n", start);
    return cli_flush();
}

wn_status vad_report_segment(vad_recording *recording, double start, double end) {
    cli_call *call = recording->job->call;
    if (call->json)
        return wn_json_append(json_object_get(recording->json, "segments"),
                              json_pack("{sf sf}", "start", start, "end", end));
    switch (recording->job->format) {
    case VAD_JSON_LINES:
        return print_event(call, json_pack("{ss so sf sf}", "event", "end", "file",
                                           wn_json_text(recording->paths.audio), "start", start,
                                           "end", end));
    case VAD_RTTM:
        cli_print(call, "SPEAKER %s 1 %.3f %.3f <NA> <NA> speech <NA> <NA>\n",
                  recording->paths.name, start, end - start);
        break;
    case VAD_AUDACITY: cli_print(call, "%.6f\t%.6f\tspeech\n", start, end); break;
    case VAD_TEXT: cli_print(call, "  speech %9.3f to %9.3f s\n", start, end); break;
    }
    return recording->info.frames < 0 ? cli_flush() : WN_OK;
}

wn_status vad_report_summary(vad_recording *recording) {
    const vad_job *job = recording->job;
    double seconds = vad_seconds(recording), speech = recording->speech_seconds;
    json_t *fields = json_pack("{sf sf sI}", "seconds", seconds, "speech_seconds", speech, "frames",
                               (json_int_t)recording->timeline.frames);
    WN_NEED(json_object_update_new(recording->json, fields) == 0);
    /* A twin may have taken over since the heading. */
    WN_TRY(wn_json_set(recording->json, "runs_as", json_string(recording->detector->manner)));
    if (job->format != VAD_TEXT)
        return WN_OK;
    double from = (double)job->offset_samples / recording->info.rate;
    print_timeline(recording, from, from + seconds);
    cli_print(job->call, "  %zu segment%s: %.2f s of speech in %.2f s (%.0f%%)\n",
              recording->segment_count, recording->segment_count == 1 ? "" : "s", speech, seconds,
              100 * speech / seconds);
    return WN_OK;
}

typedef struct {
    char text[16];
} score_text;

static score_text spell(double score) {
    score_text spelled = {"undefined"};
    if (!isnan(score))
        snprintf(spelled.text, sizeof spelled.text, "%.4f", score);
    return spelled;
}

/* With no `path`, the scores are those of all recordings together. */
wn_status vad_report_scores(vad_job *job, const char *path, json_t *parent, wn_vad_scores scores) {
    json_t *fields = json_pack(
        "{so so so so}", "roc_auc", wn_json_number(scores.roc_auc), "f1", wn_json_number(scores.f1),
        "precision", wn_json_number(scores.precision), "recall", wn_json_number(scores.recall));
    WN_NEED(wn_json_own(&job->call->arena, fields) && json_object_update(parent, fields) == 0);
    char text[128];
    snprintf(text, sizeof text, "ROC-AUC %s, F1 %s, precision %s, recall %s",
             spell(scores.roc_auc).text, spell(scores.f1).text, spell(scores.precision).text,
             spell(scores.recall).text);
    if (job->format == VAD_JSON_LINES) {
        json_t *event = json_pack("{ss so}", "event", "scores", "file", wn_json_text(path));
        json_object_update(event, fields);
        return print_event(job->call, event);
    }
    if (job->format == VAD_TEXT)
        cli_print(job->call, "%s%s\n", path ? "  " : "all recordings: ", text);
    else /* Standard output is a label file. */
        wn_notice(&job->call->reporter, "%s: %s", path ? path : "all recordings", text);
    return WN_OK;
}
