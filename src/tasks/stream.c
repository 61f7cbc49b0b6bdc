/* The public stream: the checks that every task shares. */
#include "tasks/stream.h"

#include <math.h>

#include "signal/audio_class.h"
#include "signal/samples.h"

/* A caller with an hour of audio offers the rest of it again and again, and each offer is checked.
 */
#define MOST_SAMPLES_A_PUSH ((size_t)1 << 20)

typedef enum { OPEN, FLUSHED, BROKEN } stream_state;

struct wavenn_stream {
    wn_arena arena;
    wn_stream_task task;
    stream_state state;
    int64_t position;
    wn_arena evidence; /* the text that was given last */
};

wn_status wn_stream_adopt(wn_arena *arena, wn_stream_task task, wavenn_stream **out_stream) {
    wavenn_stream *stream;
    WN_NEW(arena, stream, 1);
    *stream = (wavenn_stream){*arena, task};
    *arena = (wn_arena){0};
    *out_stream = stream;
    return WN_OK;
}

void *wn_stream_task_of(const wavenn_stream *stream, const wn_stream_methods *methods) {
    return stream->task.methods == methods ? stream->task.task : NULL;
}

static void close_stream(void *stream) {
    wavenn_error_free(wavenn_stream_close(stream));
}

wn_status wn_stream_close_with(wn_arena *owner, wavenn_stream *stream) {
    return wn_arena_defer(owner, close_stream, stream);
}

int wavenn_stream_sample_rate(const wavenn_stream *stream) {
    return stream->task.sample_rate;
}

size_t wavenn_stream_hop(const wavenn_stream *stream) {
    return (size_t)lround(stream->task.hop_seconds * stream->task.sample_rate);
}

double wavenn_stream_hop_seconds(const wavenn_stream *stream) {
    return stream->task.hop_seconds;
}

size_t wavenn_stream_delay(const wavenn_stream *stream) {
    return stream->task.delay;
}

static wn_status refuse_closed(const wavenn_stream *stream) {
    return wn_label(wn_fail(WAVENN_USAGE, "the stream %s; reset it first",
                            stream->state == FLUSHED ? "was flushed" : "lost audio in a failure"),
                    WN_AUDIO_CLASS, WN_AUDIO_CONTINUITY);
}

wavenn_error *wavenn_stream_push(wavenn_stream *stream, const float *samples, size_t count,
                                 size_t *out_taken) {
    *out_taken = 0;
    if (stream->state != OPEN)
        return refuse_closed(stream);
    count = WN_MIN(count, MOST_SAMPLES_A_PUSH);
    WN_TRY(wn_audio_check(samples, count, 1, stream->task.sample_rate, stream->position));
    wn_status status = stream->task.methods->push(stream->task.task, samples, count, out_taken);
    stream->position += (int64_t)*out_taken;
    stream->state = status ? BROKEN : OPEN;
    return status;
}

size_t wavenn_stream_pull(wavenn_stream *stream, float *out_results, size_t capacity) {
    return stream->task.methods->pull(stream->task.task, out_results, capacity);
}

wavenn_error *wavenn_stream_flush(wavenn_stream *stream) {
    if (stream->state != OPEN)
        return stream->state == FLUSHED ? WN_OK : refuse_closed(stream);
    wn_status status = stream->task.methods->flush(stream->task.task);
    stream->state = status ? BROKEN : FLUSHED;
    return status;
}

void wavenn_stream_reset(wavenn_stream *stream) {
    stream->task.methods->reset(stream->task.task);
    stream->state = OPEN;
    stream->position = 0;
}

wavenn_error *wavenn_stream_evidence(wavenn_stream *stream, const char **out_json) {
    *out_json = NULL;
    wn_arena_release(&stream->evidence);
    json_t *evidence;
    WN_TRY(stream->task.methods->evidence(stream->task.task, &stream->evidence, &evidence));
    return wn_json_dump(&stream->evidence, evidence, out_json);
}

wavenn_error *wavenn_stream_close(wavenn_stream *stream) {
    if (!stream)
        return WN_OK;
    wn_status status = stream->task.methods->finish(stream->task.task);
    wn_arena_release(&stream->evidence);
    wn_arena_release(&stream->arena);
    return status;
}
