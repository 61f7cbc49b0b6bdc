#include "filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "signal/samples.h"

enum { BLOCK = 256 };

/* In seconds: a change of the mix, what a model hears before it is trusted again, and the pause
 * after it has failed. */
static const double fade = 0.01, warm_up = 0.1, pause_after_failure = 1;

struct wn_filter {
    wavenn_stream *stream;
    double rate;
    size_t latency;

    bool has_run, works;
    size_t silent, unheard, paused; /* samples until the stream gives, counts and may start again */
    float share;                    /* of the noisy sound, on its way to the setting's */
    size_t oldest;
    float noisy[]; /* the last `latency` + 1 samples, as a ring */
};

static void start_model(wn_filter *filter) {
    wavenn_stream_reset(filter->stream);
    filter->works = true;
    filter->silent = filter->latency;
    filter->unheard = filter->has_run ? filter->latency + (size_t)(warm_up * filter->rate) : 0;
}

void wn_filter_reset(wn_filter *filter) {
    memset(filter->noisy, 0, (filter->latency + 1) * sizeof(float));
    filter->has_run = false;
    filter->paused = 0;
    start_model(filter);
}

/* Touches all of the stream's memory and code, so that no callback has to wait for a page. */
static void rehearse(wn_filter *filter) {
    float input[BLOCK], output[BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        input[i] = 0.1f * sinf((float)(i * i));
    wn_filter_reset(filter);
    for (size_t done = 0; done < filter->latency + (size_t)filter->rate; done += BLOCK)
        wn_filter_run(filter, (wn_filter_setting){0}, input, output, BLOCK);
    wn_filter_reset(filter);
}

wn_filter *wn_filter_create(wavenn_stream *stream) {
    size_t latency = wavenn_stream_delay(stream);
    wn_filter *filter = calloc(1, sizeof *filter + (latency + 1) * sizeof(float));
    if (!filter) {
        wavenn_error_free(wavenn_stream_close(stream));
        return NULL;
    }
    *filter = (wn_filter){stream, wavenn_stream_sample_rate(stream), latency};
    rehearse(filter);
    return filter;
}

void wn_filter_destroy(wn_filter *filter) {
    if (filter)
        wavenn_error_free(wavenn_stream_close(filter->stream));
    free(filter);
}

size_t wn_filter_latency(const wn_filter *filter) {
    return filter->latency;
}

static size_t count_down(size_t *left, size_t count) {
    count = WN_MIN(count, *left);
    *left -= count;
    return count;
}

static void run_model(wn_filter *filter, const float *input, float *out_clean, size_t count) {
    size_t taken, silent = count_down(&filter->silent, count);
    wavenn_error *error = wavenn_stream_push(filter->stream, input, count, &taken);
    if (!error) {
        wavenn_stream_pull(filter->stream, out_clean + silent, count - silent);
        return;
    }
    wavenn_error_free(error);
    filter->works = false;
    filter->paused = (size_t)(pause_after_failure * filter->rate);
}

static void run_block(wn_filter *filter, wn_filter_setting setting, const float *input,
                      float *output, size_t count) {
    float sound[BLOCK], clean[BLOCK] = {0}, step = (float)(1 / (fade * filter->rate));
    for (size_t i = 0; i < count; i++)
        sound[i] = fabsf(input[i]) <= WN_AUDIO_LOUDEST ? input[i] : 0;
    if (setting.rests && filter->share == 1)
        filter->works = false;
    if (!count_down(&filter->paused, count) && !setting.rests && !filter->works)
        start_model(filter);
    if (filter->works)
        run_model(filter, sound, clean, count);
    for (size_t i = 0; i < count; i++) {
        bool counts = !count_down(&filter->unheard, 1) && filter->works && !setting.rests;
        float goal = counts ? setting.noisy_share : 1;
        filter->share = fminf(fmaxf(goal, filter->share - step), filter->share + step);
        filter->noisy[filter->oldest] = sound[i];
        filter->oldest = filter->oldest == filter->latency ? 0 : filter->oldest + 1;
        float noisy = filter->noisy[filter->oldest];
        output[i] = filter->share == 1 ? noisy : clean[i] + filter->share * (noisy - clean[i]);
    }
}

void wn_filter_run(wn_filter *filter, wn_filter_setting setting, const float *input, float *output,
                   size_t count) {
    if (!filter->has_run)
        filter->share = setting.noisy_share;
    filter->has_run |= count > 0;
    for (size_t done = 0; done < count; done += BLOCK)
        run_block(filter, setting, input + done, output + done, WN_MIN(count - done, BLOCK));
}
