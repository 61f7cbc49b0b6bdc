/* What needs all the frames of a recording: the arrays of --outputs, and the scores. */
#include <math.h>

#include "media/npz.h"
#include "package/seal.h"
#include "vad/vad.h"

typedef struct {
    float *probabilities, *logits;
    bool *speech;
    double *starts;
} frame_arrays;

static double frame_seconds(const vad_recording *recording) {
    return (double)recording->detector->hop / recording->detector->contract.rate;
}

/* A frame is speech if its centre lies in a segment. One past the end goes by the last sample. */
static wn_status split(wn_arena *arena, const vad_recording *recording, frame_arrays *out) {
    size_t count = recording->frame_count, logit_count = recording->detector->logit_count;
    const wn_spans *found = &recording->segments;
    size_t hop = recording->detector->hop;
    double last = nextafter(vad_seconds(recording), 0);
    WN_NEW(arena, out->probabilities, count);
    WN_NEW(arena, out->logits, count * logit_count);
    WN_NEW(arena, out->speech, count);
    WN_NEW(arena, out->starts, count);
    for (size_t i = 0, next = 0; i < count; i++) {
        size_t middle = i * hop + hop / 2;
        double centre = fmin((double)middle / recording->detector->contract.rate, last);
        while (next < found->count && found->items[next].end <= centre)
            next++;
        out->speech[i] = next < found->count && found->items[next].start <= centre;
        out->probabilities[i] = recording->frames[i].probability;
        out->starts[i] = vad_first_second(recording) + (double)i * frame_seconds(recording);
        for (size_t j = 0; j < logit_count; j++)
            out->logits[i * logit_count + j] = recording->frames[i].logits[j];
    }
    return WN_OK;
}

wn_status vad_write_arrays(const vad_recording *recording) {
    WN_SCRATCH(scratch);
    frame_arrays arrays;
    WN_TRY(split(&scratch, recording, &arrays));
    int64_t count = (int64_t)recording->frame_count;
    int64_t logit_count = (int64_t)recording->detector->logit_count;
    wn_tensor tensors[] = {
        {"speech_probability", WAVENN_F32, WN_SHAPE(count), arrays.probabilities},
        {"speech", WAVENN_BOOL, WN_SHAPE(count), arrays.speech},
        {"frame_seconds", WAVENN_F64, WN_SHAPE(count), arrays.starts},
        {"logits", WAVENN_F32, WN_SHAPE(1, count, logit_count), arrays.logits}};
    return wn_npz_write(recording->outputs[VAD_ARRAYS],
                        (wn_tensors){tensors, WN_COUNT(tensors) - !logit_count},
                        recording->job->call->force);
}

json_t *vad_scores_json(wn_vad_scores scores) {
    return json_pack("{so so so so}", "roc_auc", wn_json_number(scores.roc_auc), "f1",
                     wn_json_number(scores.f1), "precision", wn_json_number(scores.precision),
                     "recall", wn_json_number(scores.recall));
}

static bool are_alike(const wn_vad_cell *a, const wn_vad_cell *b) {
    return a->probability == b->probability && a->detected == b->detected &&
           a->labelled == b->labelled;
}

/* A row for each run of cells that are alike. */
static wn_status pack_cells(wn_cells cells, json_t *rows) {
    for (size_t first = 0, end = 0; first < cells.count; first = end) {
        const wn_vad_cell *cell = &cells.items[first];
        while (end < cells.count && are_alike(cell, &cells.items[end]))
            end++;
        WN_TRY(wn_json_append(rows, json_pack("[f b b i]", (double)cell->probability,
                                              cell->detected, cell->labelled, (int)(end - first))));
    }
    return WN_OK;
}

wn_status vad_pool_cells(vad_job *job, const json_t *rows) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        double probability;
        int detected, labelled, count;
        json_error_t error;
        if (json_unpack_ex(json_array_get(rows, i), &error, 0, "[F b b i]", &probability, &detected,
                           &labelled, &count))
            return wn_unpack_failure(&error);
        while (count-- > 0)
            WN_APPEND(&job->call->arena, job->cells.items, job->cells.count,
                      ((wn_vad_cell){(float)probability, detected, labelled}));
    }
    return WN_OK;
}

wn_status vad_score(vad_recording *recording, wn_spans speech) {
    WN_SCRATCH(scratch);
    vad_job *job = recording->job;
    frame_arrays arrays;
    double seconds = vad_seconds(recording), last_start = 0;
    WN_TRY(split(&scratch, recording, &arrays));
    for (size_t i = 0; i < speech.count; i++) {
        last_start = WN_MAX(last_start, speech.items[i].start);
        speech.items[i].start -= vad_first_second(recording);
        speech.items[i].end -= vad_first_second(recording);
    }
    if (last_start > seconds && !job->window)
        return wn_fail(WAVENN_INVALID,
                       "%s has speech from %g s, and %s lasts %.3f s; check that the labels are in "
                       "seconds and belong to it",
                       recording->item->companion, last_start, recording->item->path, seconds);
    wn_cells cells = {0};
    WN_TRY(wn_cells_add(&scratch, &cells, arrays.probabilities, arrays.speech,
                        recording->frame_count, frame_seconds(recording), seconds, speech));
    if (job->batch.is_many) {
        json_t *rows = json_array();
        WN_TRY(wn_json_set(json_object_get(recording->entry, "inner"), "cells", rows));
        WN_TRY(pack_cells(cells, rows));
    }
    wn_vad_scores scores = wn_cells_score(cells);
    if (isnan(scores.roc_auc))
        wn_notice(&job->call->reporter,
                  "%s marks %s of %s as speech, and a ROC-AUC needs both kinds",
                  recording->item->companion, isnan(scores.recall) ? "none" : "all",
                  recording->item->path);
    return wn_fields_add(recording->entry, vad_scores_json(scores));
}
