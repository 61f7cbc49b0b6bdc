/* What a task supplies to stand behind the public wavenn_stream. */
#ifndef WN_TASKS_STREAM_H
#define WN_TASKS_STREAM_H

#include <wavenn/stream.h>

#include "base/json.h"

/* The public functions check the samples and the order of calls, and then call these. */
typedef struct {
    wn_status (*push)(void *task, const float *samples, size_t count, size_t *out_taken);
    size_t (*pull)(void *task, float *out_results, size_t capacity);
    wn_status (*flush)(void *task);
    void (*reset)(void *task);
    wn_status (*evidence)(void *task, wn_arena *arena, json_t **out_evidence);
    wn_status (*finish)(void *task); /* closes its devices */
} wn_stream_methods;

typedef struct {
    const wn_stream_methods *methods;
    void *task;
    int sample_rate;
    double hop_seconds;
    size_t delay;
} wn_stream_task;

/* Moves `arena`, which holds the task and its session, into a new stream. */
wn_status wn_stream_adopt(wn_arena *arena, wn_stream_task task, wavenn_stream **out_stream);

/* NULL if it has other methods. */
void *wn_stream_task_of(const wavenn_stream *stream, const wn_stream_methods *methods);

/* For a stream whose closing cannot fail. */
wn_status wn_stream_close_with(wn_arena *owner, wavenn_stream *stream);

#endif
