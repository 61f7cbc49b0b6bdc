/* A detector behind the public stream: its frames wait in a queue until they are pulled. */
#include "tasks/stream.h"
#include "tasks/models.h"
#include "tasks/vad/detector.h"

/* Results that may wait before a push stops taking samples: a minute or two of audio. */
enum { WAITING_RESULTS = 4096 };

typedef struct {
    wn_detector *detector;
    float *queue; /* with room beyond that for all that the detector can hold back */
    size_t capacity, first, count;
} vad_stream;

static wn_status enqueue(void *context, const wn_vad_frame *frame) {
    vad_stream *stream = context;
    if (stream->count == stream->capacity)
        return wn_fail(WAVENN_INTERNAL, "the stream's queue of results overflowed");
    stream->queue[(stream->first + stream->count++) % stream->capacity] = frame->probability;
    return WN_OK;
}

static wn_status push(void *task, const float *samples, size_t count, size_t *out_taken) {
    vad_stream *stream = task;
    wn_detector *detector = stream->detector;
    while (*out_taken < count && stream->count < WAITING_RESULTS) {
        size_t part = WN_MIN(count - *out_taken, detector->hop);
        WN_TRY(detector->push(detector, samples + *out_taken, part));
        *out_taken += part;
    }
    return WN_OK;
}

static size_t pull(void *task, float *out_results, size_t capacity) {
    vad_stream *stream = task;
    size_t count = WN_MIN(capacity, stream->count);
    for (size_t i = 0; i < count; i++)
        out_results[i] = stream->queue[(stream->first + i) % stream->capacity];
    stream->first = (stream->first + count) % stream->capacity;
    stream->count -= count;
    return count;
}

static wn_status flush(void *task) {
    vad_stream *stream = task;
    return stream->detector->flush(stream->detector);
}

static void reset(void *task) {
    vad_stream *stream = task;
    stream->detector->reset(stream->detector);
    stream->count = 0;
}

static wn_status evidence(void *task, wn_arena *arena, json_t **out_evidence) {
    const wn_detector *detector = ((vad_stream *)task)->detector;
    WN_TRY(wn_session_evidence(detector->session, arena, out_evidence));
    if (!detector->other)
        return WN_OK;
    json_t *others = json_array();
    WN_TRY(wn_json_set(*out_evidence, "other_sessions", others));
    return wn_detector_other_evidence(detector, detector->session, others);
}

static wn_status finish(void *task) {
    return wn_detector_finish(((vad_stream *)task)->detector, WN_OK);
}

static const wn_stream_methods methods = {push, pull, flush, reset, evidence, finish};

wavenn_error *wavenn_vad_open(const char *path, const wavenn_vad_options *options,
                              wavenn_stream **out_stream) {
    *out_stream = NULL;
    WN_SCRATCH(arena);
    wavenn_vad_options chosen;
    WN_TRY(wn_options_adopt(options, &chosen, sizeof chosen));
    if (!path)
        WN_TRY(wn_model_locate(&arena, "silero", &path));

    vad_stream *stream;
    wavenn_session *session;
    wn_detector_options wanted = {path, .rate = chosen.sample_rate, .live = true,
                                  .session = chosen.session};
    WN_NEW(&arena, stream, 1);
    WN_TRY(wn_detector_open(&arena, &wanted, &session, &stream->detector));
    wn_detector *detector = stream->detector;
    detector->listener = (wn_vad_listener){enqueue, .context = stream};
    stream->capacity = 2 * (WAITING_RESULTS + detector->delay / detector->hop);
    WN_NEW(&arena, stream->queue, stream->capacity);
    wn_stream_task task = {&methods, stream, detector->contract.rate, detector->hop,
                           detector->delay};
    return wn_stream_adopt(&arena, task, out_stream);
}
