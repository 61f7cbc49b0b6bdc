/* What the parts of `wavenn vad` share. */
#ifndef WN_CLI_VAD_VAD_H
#define WN_CLI_VAD_VAD_H

#include "base/hasher.h"
#include "batch/batch.h"
#include "media/labels.h"
#include "media/speech.h"
#include "tasks/vad/stream.h"

/* The strict contract: 400 feature frames, and 200 results. */
enum { VAD_WINDOW_SAMPLES = 63840, VAD_WINDOW_RESULTS = 200 };

enum { VAD_TIMELINE_CELLS = 1024 };

typedef enum { VAD_TEXT, VAD_JSON_LINES, VAD_RTTM, VAD_AUDACITY, VAD_CSV, VAD_SRT } vad_format;

/* The batch's outputs. */
enum { VAD_ARRAYS, VAD_SPEECH, VAD_SEGMENTS, VAD_LIST };

/* A model as it was opened for some kind of recording. */
typedef struct {
    wn_detector *detector;
    bool narrowband, live; /* the kind */
} vad_engine;

/* One invocation. */
typedef struct {
    cli_call *call;
    batch batch;
    wn_execution_flags execution;
    wn_task task;
    const char *model, *labels;
    vad_format format, list_format; /* of standard output, and of --list-out */
    wn_pcm pcm;
    int64_t channel, model_rate, offset_samples;
    bool window;
    wavenn_vad_options rules;

    vad_engine *engines;
    size_t engine_count;
    wn_detector *last_detector;  /* NULL if the model was refused, */
    wavenn_session *last_opened; /* for which this has the evidence */

    bool has_header;    /* on standard output */
    json_t *rttm_names; /* of all recordings, as keys */
    wn_cells cells;     /* of all recordings that have labels */
    json_t *audio_evidence;
} vad_job;

/* Mean probabilities over a recording of any length: when it is full, neighbours merge. */
typedef struct {
    double sums[VAD_TIMELINE_CELLS];
    size_t frames, frames_a_cell;
} vad_timeline;

/* Times are seconds of the file. */
typedef struct {
    size_t number; /* from 1 */
    double start, end;
    const char *path; /* of its own file, or NULL */
} vad_segment;

/* One recording. */
typedef struct {
    vad_job *job;
    const batch_item *item;
    const char *const *outputs; /* where to write them */
    json_t *entry;
    wn_arena *arena;
    wn_audio_info info;
    wn_detector *detector;
    wavenn_stream *stream;
    wn_hasher features_hash;
    int64_t frames_read;

    wn_speech_writer *speech, *pieces; /* each may be NULL */
    bool is_speaking;
    size_t segment_count;
    double speech_seconds;
    vad_timeline timeline;

    /* Kept only for outputs that need them. The segments count from the first sample heard. */
    wn_vad_frame *frames;
    size_t frame_count;
    wn_spans segments;
    wn_bytes *lines;
    size_t line_count;
} vad_recording;

/* labels.c. That a folder has no file for a recording is that recording's own failure. */
wn_status vad_find_labels(vad_job *job);
wn_status vad_read_labels(const vad_recording *recording, wn_labels *out_labels);

/* engines.c: the detector for a recording, and the batch's `close`. */
wn_status vad_detector_for(vad_job *job, wn_audio_info info, wn_detector **out_detector);
wn_status vad_finish_sessions(vad_job *job);
wn_status vad_close(void *context, json_t **out_evidence);

/* recording.c: the batch's `work`. */
wn_status vad_work(void *context, const batch_item *item, const char *const *outputs,
                   json_t *entry);
double vad_seconds(const vad_recording *recording);
double vad_first_second(const vad_recording *recording);

/* segments.c: what becomes of the stream's events. The second is for after each push. */
wn_status vad_segments_begin(vad_recording *recording);
wn_status vad_segments_take(vad_recording *recording, const float *frames, size_t count);
wn_status vad_segments_publish(vad_recording *recording);

/* arrays.c: what needs all the frames of a recording. Its cells travel to the pool in its entry. */
wn_status vad_write_arrays(const vad_recording *recording);
wn_status vad_score(vad_recording *recording, wn_spans speech);
wn_status vad_pool_cells(vad_job *job, const json_t *rows);
json_t *vad_scores_json(wn_vad_scores scores);

/* formats.c. The texts are NULL without memory, and vad_json_line takes its `event`. */
wn_status vad_format_parse(const char *name, vad_format *out_format);
vad_format vad_format_of_path(const char *path);
const char *vad_format_ending(vad_format format);
const char *vad_rttm_name(wn_arena *arena, const char *id);
const char *vad_json_line(wn_arena *arena, json_t *event);
const char *vad_header(const vad_job *job, vad_format format);
const char *vad_start_line(wn_arena *arena, vad_format format, const batch_item *item,
                           double start);
const char *vad_end_line(wn_arena *arena, vad_format format, const batch_item *item,
                         vad_segment segment);

/* report.c. A direct item prints its heading and its segments as it goes. The batch's `show` prints
 * those of any other from its entry, and the rest of both. It takes the entry's "inner" out. */
void vad_timeline_add(vad_timeline *timeline, float probability);
json_t *vad_timeline_json(const vad_timeline *timeline);
wn_status vad_report_heading(vad_job *job, const batch_item *item, const json_t *entry);
wn_status vad_report_start(vad_job *job, const batch_item *item, double start, bool is_live);
wn_status vad_report_segment(vad_job *job, const batch_item *item, vad_segment segment);
wn_status vad_show(void *context, const batch_item *item, json_t *entry);
wn_status vad_report_scores(vad_job *job, const char *path, const json_t *scores);

#endif
