/* What needs all the frames of a recording: the arrays of --outputs, and the scores. */
#include <math.h>

#include "media/npz.h"
#include "vad/vad.h"

typedef struct {
    float *probabilities, *logits;
    bool *speech;
    double *starts;
} frame_arrays;

static double frame_seconds(const vad_recording *recording) {
    return (double)recording->detector->hop / recording->detector->contract.rate;
}

static double first_second(const vad_recording *recording) {
    return (double)recording->job->offset_samples / recording->detector->contract.rate;
}

/* A frame is speech if its centre lies in a segment. */
static wn_status split(wn_arena *arena, const vad_recording *recording, frame_arrays *out) {
    size_t count = recording->frame_count, logit_count = recording->detector->logit_count;
    int64_t hop = (int64_t)recording->detector->hop;
    WN_NEW(arena, out->probabilities, count);
    WN_NEW(arena, out->logits, count * logit_count);
    WN_NEW(arena, out->speech, count);
    WN_NEW(arena, out->starts, count);
    for (size_t i = 0, next = 0; i < count; i++) {
        int64_t centre = (int64_t)i * hop + hop / 2;
        while (next < recording->kept_segments && recording->segments[next].end <= centre)
            next++;
        out->speech[i] =
            next < recording->kept_segments && recording->segments[next].start <= centre;
        out->probabilities[i] = recording->frames[i].probability;
        out->starts[i] = first_second(recording) + (double)i * frame_seconds(recording);
        for (size_t j = 0; j < logit_count; j++)
            out->logits[i * logit_count + j] = recording->frames[i].logits[j];
    }
    return WN_OK;
}

wn_status vad_write_outputs(const vad_recording *recording) {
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
    return wn_npz_write(recording->paths.outputs,
                        (wn_tensors){tensors, WN_COUNT(tensors) - !logit_count},
                        recording->job->call->force);
}

wn_status vad_score(vad_recording *recording, wn_spans speech, wn_vad_scores *out_scores) {
    WN_SCRATCH(scratch);
    vad_job *job = recording->job;
    frame_arrays arrays;
    double seconds = vad_seconds(recording), last_start = 0;
    WN_TRY(split(&scratch, recording, &arrays));
    for (size_t i = 0; i < speech.count; i++) {
        last_start = WN_MAX(last_start, speech.items[i].start);
        speech.items[i].start -= first_second(recording);
        speech.items[i].end -= first_second(recording);
    }
    if (last_start > seconds && !job->window)
        return wn_fail(WAVENN_INVALID,
                       "%s has speech from %g s, and %s lasts %.3f s; check that the labels are in "
                       "seconds and belong to it",
                       recording->paths.labels, last_start, recording->paths.audio, seconds);
    size_t first = job->cells.count;
    WN_TRY(wn_cells_add(&job->call->arena, &job->cells, arrays.probabilities, arrays.speech,
                        recording->frame_count, frame_seconds(recording), seconds, speech));
    size_t count = job->cells.count - first;
    *out_scores = wn_cells_score((wn_cells){count ? job->cells.items + first : NULL, count});
    if (isnan(out_scores->roc_auc))
        wn_notice(&job->call->reporter,
                  "%s marks %s of %s as speech, and a ROC-AUC needs both kinds",
                  recording->paths.labels, isnan(out_scores->recall) ? "none" : "all",
                  recording->paths.audio);
    return WN_OK;
}
