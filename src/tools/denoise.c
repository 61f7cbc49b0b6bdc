/* reader -> to 48 kHz -> a wn_channel for each channel -> back to the reader's rate -> sink */
#include "tools/denoise.h"

#include "media/resample.h"
#include "tasks/denoise/channel.h"

typedef struct {
    size_t width; /* the number of channels */
    wn_channel **channels;
    wn_resampler *inward, *outward;
    wn_audio_sink sink;
    float *woven; /* a hop of all channels */
    size_t owed;  /* frames that were read and are not yet written */
} pipeline;

static wn_status write_owed(pipeline *line, const float *frames, size_t count) {
    count = WN_MIN(count, line->owed);
    line->owed -= count;
    return count ? line->sink.write(line->sink.context, frames, count) : WN_OK;
}

/* All channels have been given the same, so they have the same ready. */
static wn_status drain_channels(pipeline *line) {
    for (;;) {
        float samples[WN_HOP];
        size_t count = 0;
        for (size_t c = 0; c < line->width; c++) {
            count = wn_channel_pull(line->channels[c], samples, WN_HOP);
            for (size_t i = 0; i < count; i++)
                line->woven[i * line->width + c] = samples[i];
        }
        if (!count)
            return WN_OK;
        const float *frames;
        WN_TRY(wn_resample(line->outward, line->woven, count, &frames, &count));
        WN_TRY(write_owed(line, frames, count));
    }
}

static wn_status feed_channels(pipeline *line, const float *frames, size_t count) {
    for (size_t at = 0; at < count; at += WN_HOP) {
        float samples[WN_HOP];
        size_t length = WN_MIN((size_t)WN_HOP, count - at), taken = 0;
        for (size_t c = 0; c < line->width; c++) {
            for (size_t i = 0; i < length; i++)
                samples[i] = frames[(at + i) * line->width + c];
            WN_TRY(wn_channel_push(line->channels[c], samples, length, &taken));
        }
        WN_TRY(drain_channels(line));
    }
    return WN_OK;
}

static wn_status drain_resampler(pipeline *line, wn_resampler *resampler,
                                 wn_status (*take)(pipeline *, const float *, size_t)) {
    for (size_t count = 1; count;) {
        const float *frames;
        WN_TRY(wn_resample(resampler, NULL, 0, &frames, &count));
        WN_TRY(take(line, frames, count));
    }
    return WN_OK;
}

static wn_status finish(pipeline *line, wn_arena *arena) {
    WN_TRY(drain_resampler(line, line->inward, feed_channels));
    for (size_t c = 0; c < line->width; c++)
        WN_TRY(wn_channel_flush(line->channels[c]));
    WN_TRY(drain_channels(line));
    WN_TRY(drain_resampler(line, line->outward, write_owed));
    /* Above 48 kHz, rounding the length there and back can lose a few frames. */
    float *silence;
    WN_NEW(arena, silence, line->owed * line->width);
    return write_owed(line, silence, line->owed);
}

static wn_status build(wn_arena *arena, wn_denoise_model *model, wn_audio_info info, size_t block,
                       pipeline *line) {
    if (info.channels > WN_DENOISE_MOST_CHANNELS)
        return wn_fail(WAVENN_UNSUPPORTED, "%d channels are past the limit of %d", info.channels,
                       WN_DENOISE_MOST_CHANNELS);
    line->width = (size_t)info.channels;
    WN_NEW(arena, line->channels, line->width);
    WN_NEW(arena, line->woven, WN_HOP * line->width);
    for (size_t c = 0; c < line->width; c++)
        WN_TRY(wn_channel_create(arena, model, info.channels, &line->channels[c]));
    WN_TRY(wn_resampler_create(arena, info.rate, WN_DENOISE_RATE, info.channels, block,
                               &line->inward));
    return wn_resampler_create(arena, WN_DENOISE_RATE, info.rate, info.channels, WN_HOP,
                               &line->outward);
}

wn_status wn_denoise_audio(wn_denoise_model *model, wn_audio_reader *reader, wn_audio_sink sink,
                           const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    wn_audio_info info = wn_audio_describe(reader);
    /* A live source is read 10 ms at a time, so that it is never kept waiting. */
    size_t block = (size_t)info.rate / (info.frames < 0 ? 100 : 10), done = 0;
    pipeline line = {.sink = sink};
    float *input;
    WN_TRY(build(&scratch, model, info, block, &line));
    WN_NEW(&scratch, input, block * line.width);
    for (;;) {
        const float *frames;
        size_t count = 0;
        WN_TRY(wn_audio_read(reader, input, block, &count));
        if (!count)
            return finish(&line, &scratch);
        line.owed += count;
        done += count;
        WN_TRY(wn_resample(line.inward, input, count, &frames, &count));
        WN_TRY(feed_channels(&line, frames, count));
        wn_progress(reporter, "denoising",
                    info.frames > 0 ? (double)done / (double)info.frames : -1);
    }
}
