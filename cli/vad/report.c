/* What `wavenn vad` prints: segments as they are found, the timeline, and scores. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "package/seal.h"
#include "vad/vad.h"

enum { TIMELINE_COLUMNS = 72, LEVELS = 8 };

void vad_timeline_add(vad_timeline *timeline, float probability) {
    if (timeline->frames == timeline->frames_a_cell * VAD_TIMELINE_CELLS) {
        for (size_t i = 0; i < VAD_TIMELINE_CELLS; i++)
            timeline->sums[i] =
                2 * i < VAD_TIMELINE_CELLS ? timeline->sums[2 * i] + timeline->sums[2 * i + 1] : 0;
        timeline->frames_a_cell = WN_MAX(2 * timeline->frames_a_cell, 1);
    }
    timeline->sums[timeline->frames++ / timeline->frames_a_cell] += probability;
}

/* A digit from 0 to 7 for each column. */
json_t *vad_timeline_json(const vad_timeline *timeline) {
    size_t unit = WN_MAX(timeline->frames_a_cell, 1), cells = (timeline->frames + unit - 1) / unit;
    size_t columns = WN_MIN(cells, TIMELINE_COLUMNS);
    char digits[TIMELINE_COLUMNS];
    for (size_t column = 0; column < columns; column++) {
        size_t first = column * cells / columns, end = (column + 1) * cells / columns;
        double sum = 0, frames = (double)(WN_MIN(end * unit, timeline->frames) - first * unit);
        for (size_t cell = first; cell < end; cell++)
            sum += timeline->sums[cell];
        digits[column] = (char)('0' + lround(fmin(fmax(sum / frames, 0), 1) * (LEVELS - 1)));
    }
    return json_stringn(digits, columns);
}

static void print_timeline(cli_call *call, const char *digits, double from, double to) {
    static const char *const levels[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    cli_print(call, "  ");
    for (const char *digit = digits; *digit; digit++)
        cli_print(call, "%s", levels[(unsigned)(*digit - '0') % LEVELS]);
    int label = snprintf(NULL, 0, "%.2f s", from);
    cli_print(call, "\n  %.2f s %*.2f s\n", from, WN_MAX((int)strlen(digits) - label - 3, 0), to);
}

static wn_status print_now(cli_call *call, const char *text) {
    WN_NEED(text);
    if (*text)
        cli_print(call, "%s", text);
    return cli_flush();
}

wn_status vad_report_heading(vad_job *job, const batch_item *item, const json_t *entry) {
    double channels = wn_number(entry, "channels");
    double look_ahead = wn_number(entry, "look_ahead_seconds");
    if (job->format == VAD_TEXT) {
        cli_print(job->call, "%s: %g Hz, %g channel%s; a result every %g ms at %g Hz", item->path,
                  wn_number(entry, "sample_rate"), channels, channels > 1 ? "s" : "",
                  1000 * wn_number(entry, "hop_seconds"), wn_number(entry, "model_rate"));
        if (look_ahead > 0)
            cli_print(job->call, ", with a look-ahead of %g s", look_ahead);
        cli_print(job->call, "\n");
    }
    const char *header = job->has_header ? "" : vad_header(job, job->format);
    job->has_header = true;
    return print_now(job->call, header);
}

wn_status vad_report_start(vad_job *job, const batch_item *item, double start, bool is_live) {
    WN_SCRATCH(scratch);
    if (job->format == VAD_TEXT && is_live)
        cli_print(job->call, "  start  %9.3f\n", start);
    return print_now(job->call, vad_start_line(&scratch, job->format, item, start));
}

wn_status vad_report_segment(vad_job *job, const batch_item *item, vad_segment segment) {
    WN_SCRATCH(scratch);
    return print_now(job->call, vad_end_line(&scratch, job->format, item, segment));
}

/* Adds each one's path too. */
static wn_status show_segments(vad_job *job, const batch_item *item, const json_t *segments) {
    for (size_t i = 0; i < json_array_size(segments); i++) {
        WN_SCRATCH(scratch);
        json_t *fields = json_array_get(segments, i);
        vad_segment segment = {i + 1, wn_number(fields, "start"), wn_number(fields, "end")};
        if (item->outputs[VAD_SEGMENTS]) {
            WN_NEED(segment.path =
                        batch_series_path(&scratch, item->outputs[VAD_SEGMENTS], segment.number));
            WN_TRY(wn_json_set(fields, "path", wn_json_text(segment.path)));
        }
        if (item->is_direct)
            continue;
        WN_TRY(vad_report_start(job, item, segment.start, false));
        WN_TRY(vad_report_segment(job, item, segment));
    }
    return WN_OK;
}

static void print_summary(const vad_job *job, const json_t *entry, const json_t *inner) {
    double seconds = wn_number(entry, "seconds"), speech = wn_number(entry, "speech_seconds");
    double from = (double)job->offset_samples / wn_number(entry, "sample_rate");
    double count = wn_number(inner, "segments");
    print_timeline(job->call, wn_field(inner, "timeline"), from, from + seconds);
    cli_print(job->call, "  %.0f segment%s: %.2f s of speech in %.2f s (%.0f%%)\n", count,
              count == 1 ? "" : "s", speech, seconds, 100 * speech / seconds);
}

wn_status vad_show(void *context, const batch_item *item, json_t *entry) {
    vad_job *job = context;
    json_auto_t *inner = json_incref(json_object_get(entry, "inner"));
    json_t *audio = json_object_get(inner, "evidence");
    json_object_del(entry, "inner");
    if (!item->is_direct)
        WN_TRY(vad_report_heading(job, item, entry));
    WN_TRY(show_segments(job, item, json_object_get(entry, "segments")));
    if (job->format == VAD_TEXT)
        print_summary(job, entry, inner);
    if (job->labels)
        WN_TRY(vad_report_scores(job, item->path, entry));
    if (audio) {
        WN_TRY(wn_json_set(audio, "audio", wn_json_text(item->path)));
        WN_TRY(wn_json_append(job->audio_evidence, json_incref(audio)));
    }
    /* The fields of a single recording also stand at the top. */
    return job->batch.is_many ? vad_pool_cells(job, json_object_get(inner, "cells"))
                              : wn_fields_add(job->call->result, json_incref(entry));
}

typedef struct {
    char text[16];
} score_text;

static score_text spell(const json_t *score) {
    score_text spelled = {"undefined"};
    if (json_is_number(score))
        snprintf(spelled.text, sizeof spelled.text, "%.4f", json_number_value(score));
    return spelled;
}

/* With no `path`, the scores are those of all recordings together. */
wn_status vad_report_scores(vad_job *job, const char *path, const json_t *scores) {
    WN_SCRATCH(scratch);
    json_t *roc_auc = json_object_get(scores, "roc_auc"), *f1 = json_object_get(scores, "f1");
    json_t *precision = json_object_get(scores, "precision");
    json_t *recall = json_object_get(scores, "recall");
    if (job->format == VAD_JSON_LINES) {
        json_t *event =
            json_pack("{ss so sO sO sO sO}", "event", "scores", "file", wn_json_text(path),
                      "roc_auc", roc_auc, "f1", f1, "precision", precision, "recall", recall);
        return print_now(job->call, vad_json_line(&scratch, event));
    }
    char text[128];
    snprintf(text, sizeof text, "ROC-AUC %s, F1 %s, precision %s, recall %s", spell(roc_auc).text,
             spell(f1).text, spell(precision).text, spell(recall).text);
    if (job->format == VAD_TEXT)
        cli_print(job->call, "%s%s\n", path ? "  " : "all recordings: ", text);
    else /* Standard output is a label file. */
        wn_notice(&job->call->reporter, "%s: %s", path ? path : "all recordings", text);
    return WN_OK;
}
