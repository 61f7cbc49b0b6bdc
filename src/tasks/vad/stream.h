/* A stream on a detector that is open already, so that one recording after another can use it. */
#ifndef WN_TASKS_VAD_STREAM_H
#define WN_TASKS_VAD_STREAM_H

#include <wavenn/stream.h>

#include "tasks/vad/detector.h"

/* As wavenn_vad_open gives it, for checked options. It resets the detector, is closed with `owner`,
 * and leaves the detector's sessions open. `watcher` may be empty. */
wn_status wn_vad_stream_create(wn_arena *owner, wn_detector *detector,
                               const wavenn_vad_options *options, wn_vad_listener watcher,
                               wavenn_stream **out_stream);

/* See wn_segmenter_decided. It is a sample of the stream, and holds once all events are pulled. */
int64_t wn_vad_stream_decided(const wavenn_stream *stream);

#endif
