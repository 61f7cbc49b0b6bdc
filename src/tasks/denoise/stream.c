/* A channel behind the public wavenn_stream. */
#include "tasks/stream.h"

#include "session/session.h"
#include "tasks/denoise/channel.h"

typedef struct {
    wn_denoise_model model;
    wn_channel *channel;
} denoiser;

static wn_channel *channel_of(void *task) {
    return ((denoiser *)task)->channel;
}

static wn_status push(void *task, const float *samples, size_t count, size_t *out_taken) {
    return wn_channel_push(channel_of(task), samples, count, out_taken);
}

static size_t pull(void *task, float *out_samples, size_t capacity) {
    return wn_channel_pull(channel_of(task), out_samples, capacity);
}

static wn_status flush(void *task) {
    return wn_channel_flush(channel_of(task));
}

static void reset(void *task) {
    wn_channel_reset(channel_of(task));
}

static wn_status evidence(void *task, wn_arena *arena, json_t **out_evidence) {
    const wn_denoise_model *model = &((denoiser *)task)->model;
    WN_TRY(wn_session_evidence(model->session, arena, out_evidence));
    return wn_denoise_describe(model, *out_evidence);
}

static wn_status finish(void *task) {
    return wn_session_finish(((denoiser *)task)->model.session, WN_OK);
}

wavenn_error *wavenn_denoise_open(const char *path, const wavenn_denoise_options *options,
                                  wavenn_stream **out_stream) {
    static const wn_stream_methods methods = {push, pull, flush, reset, evidence, finish};
    *out_stream = NULL;
    WN_SCRATCH(arena);
    denoiser *task;
    WN_NEW(&arena, task, 1);
    WN_TRY(wn_denoise_model_open(&arena, path, NULL, options, &task->model));
    WN_TRY(wn_channel_create(&arena, &task->model, 1, &task->channel));
    return wn_stream_adopt(&arena,
                           (wn_stream_task){.methods = &methods,
                                            .task = task,
                                            .sample_rate = WN_DENOISE_RATE,
                                            .hop = 1,
                                            .delay = wn_channel_delay(task->channel)},
                           out_stream);
}
