/* What the parts of `wavenn vad` share. */
#ifndef WN_CLI_VAD_VAD_H
#define WN_CLI_VAD_VAD_H

#include "base/hasher.h"
#include "media/labels.h"
#include "media/speech.h"
#include "session.h"
#include "signal/resample.h"
#include "tasks/vad/detector.h"
#include "tasks/vad/segments.h"

/* The strict contract: 400 feature frames, and 200 results. */
enum { VAD_WINDOW_SAMPLES = 63840, VAD_WINDOW_RESULTS = 200 };

enum { VAD_TIMELINE_CELLS = 1024 };

typedef enum { VAD_TEXT, VAD_JSON_LINES, VAD_RTTM, VAD_AUDACITY } vad_format;

/* A model as it was opened for some kind of recording. */
typedef struct {
    wn_detector *detector;
    bool narrowband, live; /* the kind */
} vad_engine;

/* One invocation. */
typedef struct {
    cli_call *call;
    wn_execution_flags execution;
    wn_task task;
    const char *model;
    vad_format format;
    wn_pcm pcm;
    int64_t channel, model_rate, offset_samples;
    bool window;
    double onset, offset, pad_before, pad_after, min_speech, min_silence;

    vad_engine *engines;
    size_t engine_count;
    wn_detector *last_detector;  /* NULL if the model was refused, */
    wavenn_session *last_opened; /* for which this has the evidence */
    bool model_failed;           /* so no other recording would fare better */
    wn_cells cells;              /* of all recordings that have labels */
    json_t *audio_evidence;
} vad_job;

/* Mean probabilities over a recording of any length: when it is full, neighbours merge. */
typedef struct {
    double sums[VAD_TIMELINE_CELLS];
    size_t frames, frames_a_cell;
} vad_timeline;

typedef struct {
    const char *audio, *name;              /* its name is the file's, as RTTM can hold it */
    const char *labels, *outputs, *speech; /* each may be NULL */
} vad_paths;

/* One recording. */
typedef struct {
    vad_paths paths;
    bool is_last;
    vad_job *job;
    wn_arena *arena;
    wn_audio_info info;
    wn_detector *detector;
    wn_resampler *resampler;
    wn_segmenter segmenter;
    wn_speech_writer *speech;
    wn_hasher features_hash;
    int64_t frames_read;

    size_t segment_count;
    double speech_seconds;
    vad_timeline timeline;
    json_t *json; /* for --json */

    /* Kept only for --outputs and --labels. */
    wn_vad_frame *frames;
    wn_segment *segments;
    size_t frame_count, kept_segments;
} vad_recording;

/* paths.c: one entry for each operand. What is `given` may be files or folders. */
wn_status vad_plan_paths(const vad_job *job, vad_paths given, vad_paths **out_paths);

/* In a folder of labels, the recording's own file. That it has none is its own failure. */
wn_status vad_find_labels(wn_arena *arena, vad_paths *paths);

/* engines.c: the detector for a recording, reset. */
wn_status vad_detector_for(vad_job *job, wn_audio_info info, wn_detector **out_detector);

/* Each returns `outcome`, or else its own failure. The second does the first too. */
wn_status vad_finish_sessions(vad_job *job, wn_status outcome);
wn_status vad_record(vad_job *job, wn_status outcome);

/* recording.c */
wn_status vad_process(vad_recording *recording);
double vad_seconds(const vad_recording *recording);

/* arrays.c: what needs all the frames of a recording. */
wn_status vad_write_outputs(const vad_recording *recording);
wn_status vad_score(vad_recording *recording, wn_spans speech, wn_vad_scores *out_scores);

/* report.c. Times are seconds of the file. */
void vad_timeline_add(vad_timeline *timeline, float probability);
wn_status vad_report_heading(vad_recording *recording);
wn_status vad_report_start(vad_recording *recording, double start);
wn_status vad_report_segment(vad_recording *recording, double start, double end);
wn_status vad_report_summary(vad_recording *recording);
wn_status vad_report_scores(vad_job *job, const char *path, json_t *parent, wn_vad_scores scores);

#endif
