/* The public stream: to the model's rate, through a channel, and back. */
#include "tasks/denoise/stream.h"

#include <math.h>

#include "session/session.h"
#include "signal/resample.h"
#include "tasks/denoise/channel.h"
#include "tasks/stream.h"

enum { BLOCK = 512 };

/* A sample waits in the ring from its push to its pull, and its result replaces it there. */
typedef struct {
    wn_denoise_model *model;
    bool owns_model;
    wn_channel *channel;
    wn_resampler *inward, *outward;
    float *ring;
    size_t capacity;
    uint64_t pushed, cleaned, pulled;
} denoiser;

/* The attenuation limit is applied here, so that it holds for what the model's band lacks too. */
static wn_status take_clean(void *task, const float *clean, size_t count) {
    denoiser *self = task;
    for (size_t i = 0; i < count && self->cleaned < self->pushed; i++) {
        float *sample = &self->ring[self->cleaned++ % self->capacity];
        *sample = clean[i] + self->model->noisy_share * (*sample - clean[i]);
        self->model->counts.clipped_samples += fabsf(*sample) > 1;
    }
    return WN_OK;
}

static wn_status drain_channel(denoiser *self) {
    float block[BLOCK];
    for (size_t count; (count = wn_channel_pull(self->channel, block, BLOCK));)
        WN_TRY(wn_resampler_push(self->outward, block, count));
    return WN_OK;
}

static wn_status feed_channel(void *task, const float *samples, size_t count) {
    denoiser *self = task;
    for (size_t done = 0, taken; done < count; done += taken) {
        WN_TRY(wn_channel_push(self->channel, samples + done, count - done, &taken));
        WN_TRY(drain_channel(self));
    }
    return WN_OK;
}

static wn_status push(void *task, const float *samples, size_t count, size_t *out_taken) {
    denoiser *self = task;
    *out_taken = WN_MIN(count, self->capacity - (size_t)(self->pushed - self->pulled));
    for (size_t i = 0; i < *out_taken; i++)
        self->ring[self->pushed++ % self->capacity] = samples[i];
    return wn_resampler_push(self->inward, samples, *out_taken);
}

static size_t pull(void *task, float *out_samples, size_t capacity) {
    denoiser *self = task;
    size_t count = WN_MIN(capacity, (size_t)(self->cleaned - self->pulled));
    for (size_t i = 0; i < count; i++)
        out_samples[i] = self->ring[self->pulled++ % self->capacity];
    return count;
}

static wn_status flush(void *task) {
    denoiser *self = task;
    WN_TRY(wn_resampler_flush(self->inward));
    WN_TRY(wn_channel_flush(self->channel));
    WN_TRY(drain_channel(self));
    return wn_resampler_flush(self->outward);
}

static void reset(void *task) {
    denoiser *self = task;
    wn_resampler_reset(self->inward);
    wn_channel_reset(self->channel);
    wn_resampler_reset(self->outward);
    self->pushed = self->cleaned = self->pulled = 0;
}

static wn_status evidence(void *task, wn_arena *arena, json_t **out_evidence) {
    const wn_denoise_model *model = ((denoiser *)task)->model;
    WN_TRY(wn_session_evidence(model->session, arena, out_evidence));
    return wn_denoise_describe(model, *out_evidence);
}

static wn_status finish(void *task) {
    denoiser *self = task;
    return self->owns_model ? wn_session_finish(self->model->session, WN_OK) : WN_OK;
}

/* Most is held back one sample before a step can run. Where the steps fall among the samples
 * repeats within as many steps as the model's rate; these are the second such round. */
static size_t delay_of(const denoiser *self) {
    int64_t steps = wn_channel_rate(self->channel), hop = (int64_t)wn_channel_hop(self->channel);
    int64_t lag = (int64_t)wn_channel_delay(self->channel), most = 0;
    for (int64_t step = steps; step < 2 * steps; step++) {
        int64_t pushed = wn_resampler_need(self->inward, step * hop) - 1;
        int64_t cleaned = wn_resampler_yield(self->outward, step * hop - 1 - lag);
        most = WN_MAX(most, pushed - cleaned);
    }
    return (size_t)most;
}

/* A `rate` of 0 is the model's. */
static wn_status create(wn_arena *arena, denoiser start, int rate, int siblings,
                        wavenn_stream **out_stream) {
    static const wn_stream_methods methods = {push, pull, flush, reset, evidence, finish};
    denoiser *self;
    WN_NEED(self = wn_arena_copy(arena, &start, sizeof start));
    WN_TRY(wn_channel_create(arena, self->model, siblings, &self->channel));
    int inner = wn_channel_rate(self->channel);
    rate = rate ? rate : inner;
    WN_TRY(wn_resampler_create(arena, rate, inner, (wn_audio_sink){feed_channel, self},
                               &self->inward));
    WN_TRY(
        wn_resampler_create(arena, inner, rate, (wn_audio_sink){take_clean, self}, &self->outward));
    size_t delay = delay_of(self);
    self->capacity = delay + (size_t)rate;
    WN_NEW(arena, self->ring, self->capacity);
    return wn_stream_adopt(arena, (wn_stream_task){&methods, self, rate, 1.0 / rate, delay},
                           out_stream);
}

wn_status wn_denoise_stream_create(wn_arena *owner, wn_denoise_model *model, int rate, int siblings,
                                   wavenn_stream **out_stream) {
    WN_SCRATCH(arena);
    WN_TRY(create(&arena, (denoiser){model}, rate, siblings, out_stream));
    return wn_stream_close_with(owner, *out_stream);
}

wavenn_error *wavenn_denoise_open(const char *path, const wavenn_denoise_options *options,
                                  wavenn_stream **out_stream) {
    *out_stream = NULL;
    WN_SCRATCH(arena);
    wavenn_denoise_options chosen;
    wn_denoise_model *model;
    WN_TRY(wn_options_adopt(options, &chosen, sizeof chosen));
    if (chosen.sample_rate)
        WN_TRY(wn_audio_check_rate(chosen.sample_rate));
    WN_NEW(&arena, model, 1);
    WN_TRY(wn_denoise_model_open(&arena, path, NULL, options, model));
    return create(&arena, (denoiser){model, true}, (int)chosen.sample_rate, 1, out_stream);
}
