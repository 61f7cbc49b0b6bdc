/* What becomes of a recording's events: lines, a file of all its speech, and one for each segment.
 */
#include <string.h>

#include "vad/vad.h"

/* For --list-out. */
static wn_status keep_line(vad_recording *recording, const char *line) {
    WN_NEED(line);
    WN_APPEND(recording->arena, recording->lines, recording->line_count,
              ((wn_bytes){(const uint8_t *)line, strlen(line)}));
    return WN_OK;
}

wn_status vad_segments_begin(vad_recording *recording) {
    const vad_job *job = recording->job;
    const char *speech = recording->outputs[VAD_SPEECH];
    if (speech) {
        WN_TRY(wn_speech_create(recording->arena, recording->info, &recording->speech));
        WN_TRY(wn_speech_begin(recording->speech, speech, job->call->force));
    }
    if (recording->outputs[VAD_SEGMENTS])
        WN_TRY(wn_speech_create(recording->arena, recording->info, &recording->pieces));
    return keep_line(recording, vad_header(job, job->list_format));
}

static wn_status settle(vad_recording *recording, int64_t until) {
    if (recording->speech)
        WN_TRY(wn_speech_settle(recording->speech, until, recording->is_speaking));
    return recording->pieces ? wn_speech_settle(recording->pieces, until, recording->is_speaking)
                             : WN_OK;
}

/* With --force, so that no segment of an earlier run is left among the new. A batch does this for
 * the items that are not direct. */
static wn_status remove_older(const vad_recording *recording) {
    return recording->item->is_direct ? batch_remove_older(recording->item->older) : WN_OK;
}

static wn_status start_segment(vad_recording *recording, const wavenn_vad_event *event) {
    WN_SCRATCH(scratch);
    vad_job *job = recording->job;
    const char *path;
    double start = vad_first_second(recording) + event->start;
    WN_TRY(settle(recording, event->start_sample));
    recording->is_speaking = true;
    if (recording->pieces) {
        WN_NEED(path = batch_series_path(&scratch, recording->outputs[VAD_SEGMENTS],
                                         recording->segment_count + 1));
        WN_TRY(wn_speech_begin(recording->pieces, path, job->call->force));
    }
    if (recording->outputs[VAD_LIST])
        WN_TRY(keep_line(
            recording, vad_start_line(recording->arena, job->list_format, recording->item, start)));
    return recording->item->is_direct
               ? vad_report_start(job, recording->item, start, recording->info.frames < 0)
               : WN_OK;
}

/* Its file is whole before any line tells of it. */
static wn_status end_segment(vad_recording *recording, const wavenn_vad_event *event) {
    WN_SCRATCH(scratch);
    vad_job *job = recording->job;
    const batch_item *item = recording->item;
    double first = vad_first_second(recording);
    vad_segment segment = {++recording->segment_count, first + event->start, first + event->end};
    WN_TRY(settle(recording, event->end_sample));
    recording->is_speaking = false;
    recording->speech_seconds += segment.end - segment.start;
    if (recording->pieces) {
        WN_TRY(segment.number == 1 ? remove_older(recording) : WN_OK);
        WN_TRY(wn_speech_publish(recording->pieces));
        WN_NEED(segment.path =
                    batch_series_path(&scratch, item->outputs[VAD_SEGMENTS], segment.number));
    }
    if (recording->outputs[VAD_ARRAYS] || job->labels)
        WN_APPEND(recording->arena, recording->segments.items, recording->segments.count,
                  ((wn_vad_span){event->start, event->end}));
    if (recording->outputs[VAD_LIST])
        WN_TRY(
            keep_line(recording, vad_end_line(recording->arena, job->list_format, item, segment)));
    if (job->call->json || !item->is_direct)
        WN_TRY(wn_json_append(json_object_get(recording->entry, "segments"),
                              json_pack("{sf sf}", "start", segment.start, "end", segment.end)));
    return item->is_direct ? vad_report_segment(job, item, segment) : WN_OK;
}

wn_status vad_segments_take(vad_recording *recording, const float *frames, size_t count) {
    if (recording->speech)
        WN_TRY(wn_speech_hold(recording->speech, frames, count));
    if (recording->pieces)
        WN_TRY(wn_speech_hold(recording->pieces, frames, count));
    for (wavenn_vad_event event; wavenn_vad_pull_event(recording->stream, &event);)
        WN_TRY(
            (event.kind == WAVENN_SPEECH_START ? start_segment : end_segment)(recording, &event));
    return settle(recording, wn_vad_stream_decided(recording->stream));
}

wn_status vad_segments_publish(vad_recording *recording) {
    const char *list = recording->outputs[VAD_LIST];
    if (!recording->segment_count)
        WN_TRY(remove_older(recording));
    if (recording->speech)
        WN_TRY(wn_speech_publish(recording->speech));
    return list ? wn_file_write_parts(list, recording->lines, recording->line_count,
                                      recording->job->call->force)
                : WN_OK;
}
