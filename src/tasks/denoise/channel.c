/* Gathering samples into hops, running the engines on each, and lining the result up again. */
#include "tasks/denoise/channel.h"

#include <string.h>

#include "base/clock.h"
#include "cpu/denormals.h"
#include "signal/audio_class.h"
#include "signal/quality.h"
#include "tasks/denoise/mask_engine.h"
#include "tasks/denoise/network.h"
#include "tasks/denoise/selector.h"

enum { WAITING_HOPS = 100 };

struct wn_channel {
    wn_denoise_model *model;
    wn_denoise_network *network; /* NULL for the mask alone */
    wn_mask_engine *mask;        /* NULL for the network alone */
    wn_selector selector;
    float *const *recording;
    double deadline;

    size_t hop, delay;              /* in samples, and in hops */
    float *noisy;                   /* the last delay + 1 hops, as a ring */
    float *out[WN_DENOISE_ENGINES]; /* a hop of each */
    uint64_t steps, pushed;

    float *ready;
    size_t ready_start, ready_end;
};

wn_status wn_channel_create(wn_arena *owner, wn_denoise_model *model, int siblings,
                            wn_channel **out_channel) {
    wn_channel *channel;
    WN_NEW(owner, channel, 1);
    size_t hop = (size_t)model->description.hop_length;
    *channel = (wn_channel){model, .hop = hop};
    channel->deadline = (double)hop / wn_channel_rate(channel) / siblings;
    if (model->engine != WAVENN_DENOISE_MASK)
        WN_TRY(wn_denoise_network_create(owner, model->session, model->controls_level,
                                         &channel->network));
    if (model->engine != WAVENN_DENOISE_DFN)
        WN_TRY(wn_mask_engine_create(owner, &model->mask, channel->network ? NULL : model->session,
                                     &channel->mask));
    channel->delay = channel->network ? wn_denoise_network_delay(channel->network)
                                      : wn_mask_engine_delay(channel->mask);
    WN_NEW(owner, channel->noisy, (channel->delay + 1) * hop);
    WN_NEW(owner, channel->ready, (WAITING_HOPS + channel->delay + 1) * hop);
    for (int engine = 0; engine < WN_DENOISE_ENGINES; engine++)
        WN_NEW(owner, channel->out[engine], hop);
    *out_channel = channel;
    return WN_OK;
}

int wn_channel_rate(const wn_channel *channel) {
    return (int)channel->model->description.sample_rate;
}

size_t wn_channel_hop(const wn_channel *channel) {
    return channel->hop;
}

size_t wn_channel_delay(const wn_channel *channel) {
    return (channel->delay + 1) * channel->hop - 1;
}

void wn_channel_record(wn_channel *channel, float *const outputs[WN_DENOISE_ENGINES]) {
    channel->recording = outputs;
}

static float *noisy_hop(const wn_channel *channel, size_t age) {
    size_t ring = channel->delay + 1;
    return channel->noisy + (channel->steps + ring - age) % ring * channel->hop;
}

/* Beside DeepFilterNet the mask, which is quicker to answer, is fed older audio. */
static wn_status run_engines(wn_channel *channel) {
    float *const *out = channel->out;
    if (channel->network)
        WN_TRY(wn_denoise_network_step(channel->network, noisy_hop(channel, 0),
                                       out[WAVENN_DENOISE_DFN]));
    size_t age = channel->mask ? channel->delay - wn_mask_engine_delay(channel->mask) : 0;
    if (channel->mask && channel->steps >= age)
        WN_TRY(
            wn_mask_engine_step(channel->mask, noisy_hop(channel, age), out[WAVENN_DENOISE_MASK]));
    if (channel->network && channel->mask && channel->steps >= channel->delay)
        wn_selector_step(&channel->selector, noisy_hop(channel, channel->delay),
                         out[WAVENN_DENOISE_DFN], out[WAVENN_DENOISE_MASK],
                         out[WAVENN_DENOISE_SELECTOR]);
    return WN_OK;
}

/* Queues the hop that has come out, as far as it lies within what was pushed. */
static wn_status emit(wn_channel *channel) {
    float *const *out = channel->out;
    wn_denoise_model *model = channel->model;
    uint64_t position = (channel->steps - channel->delay) * channel->hop;
    size_t count = (size_t)WN_MIN((uint64_t)channel->hop, channel->pushed - position);
    const float *clean = out[model->engine];
    if (!isfinite(wn_energy(clean, count)))
        return WN_AUDIO_FAIL(WN_AUDIO_NUMERIC, "the model's output is not finite at %.2f s",
                             (double)position / wn_channel_rate(channel));
    memcpy(channel->ready + channel->ready_end, clean, count * sizeof *clean);
    channel->ready_end += count;
    for (int engine = 0; channel->recording && engine < WN_DENOISE_ENGINES; engine++)
        memcpy(channel->recording[engine] + position, out[engine], count * sizeof(float));
    model->counts.frames++;
    model->counts.mask_frames += !channel->network || channel->selector.on_mask;
    return WN_OK;
}

static wn_status step(wn_channel *channel) {
    double start = wn_clock_wall();
    /* The faint tail of a float recording would make every transform slow. */
    uint64_t float_mode = wn_flush_denormals();
    wn_status status = run_engines(channel);
    wn_float_mode_set(float_mode);
    WN_TRY(status);
    if (channel->steps >= channel->delay)
        WN_TRY(emit(channel));
    channel->steps++;
    wn_denoise_counts *counts = &channel->model->counts;
    double seconds = wn_clock_wall() - start;
    counts->seconds += seconds;
    counts->worst_seconds = fmax(counts->worst_seconds, seconds);
    counts->missed_deadlines += seconds > channel->deadline;
    return WN_OK;
}

wn_status wn_channel_push(wn_channel *channel, const float *samples, size_t count,
                          size_t *out_taken) {
    for (*out_taken = 0; *out_taken < count && channel->ready_end < WAITING_HOPS * channel->hop;) {
        size_t filled = channel->pushed % channel->hop,
               taken = WN_MIN(count - *out_taken, channel->hop - filled);
        memcpy(noisy_hop(channel, 0) + filled, samples + *out_taken, taken * sizeof *samples);
        *out_taken += taken;
        channel->pushed += taken;
        if (filled + taken == channel->hop)
            WN_TRY(step(channel));
    }
    return WN_OK;
}

size_t wn_channel_pull(wn_channel *channel, float *out_samples, size_t capacity) {
    size_t count = WN_MIN(capacity, channel->ready_end - channel->ready_start);
    if (count)
        memcpy(out_samples, channel->ready + channel->ready_start, count * sizeof *out_samples);
    channel->ready_start += count;
    if (channel->ready_start == channel->ready_end)
        channel->ready_start = channel->ready_end = 0;
    return count;
}

wn_status wn_channel_flush(wn_channel *channel) {
    uint64_t hops = (channel->pushed + channel->hop - 1) / channel->hop;
    for (size_t filled = channel->pushed % channel->hop;
         hops && channel->steps < hops + channel->delay; filled = 0) {
        memset(noisy_hop(channel, 0) + filled, 0, (channel->hop - filled) * sizeof(float));
        WN_TRY(step(channel));
    }
    return WN_OK;
}

void wn_channel_reset(wn_channel *channel) {
    if (channel->network)
        wn_denoise_network_reset(channel->network);
    if (channel->mask)
        wn_mask_engine_reset(channel->mask);
    channel->selector = (wn_selector){0};
    channel->steps = channel->pushed = 0;
    channel->ready_start = channel->ready_end = 0;
}
