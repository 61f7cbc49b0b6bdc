/* reader -> a stream for each channel -> sink */
#include "tools/denoise.h"

#include "tasks/denoise/stream.h"

typedef struct {
    size_t width, block; /* in channels, and in frames */
    wavenn_stream **streams;
    float *frames, *samples; /* a block of all channels, and of one */
    wn_audio_sink sink;
} pipeline;

/* All streams have been given the same, so they have the same ready. */
static wn_status drain(pipeline *line) {
    for (;;) {
        size_t count = 0;
        for (size_t c = 0; c < line->width; c++) {
            count = wavenn_stream_pull(line->streams[c], line->samples, line->block);
            for (size_t i = 0; i < count; i++)
                line->frames[i * line->width + c] = line->samples[i];
        }
        if (!count)
            return WN_OK;
        WN_TRY(line->sink.write(line->sink.context, line->frames, count));
    }
}

/* A drained stream takes a block whole. An empty one is the end. */
static wn_status feed(pipeline *line, size_t count) {
    for (size_t c = 0, taken; c < line->width; c++) {
        for (size_t i = 0; i < count; i++)
            line->samples[i] = line->frames[i * line->width + c];
        WN_TRY(count ? wavenn_stream_push(line->streams[c], line->samples, count, &taken)
                     : wavenn_stream_flush(line->streams[c]));
    }
    return drain(line);
}

wn_status wn_denoise_audio(wn_denoise_model *model, wn_audio_reader *reader, wn_audio_sink sink,
                           const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    wn_audio_info info = wn_audio_describe(reader);
    if (info.channels > WN_DENOISE_MOST_CHANNELS)
        return wn_fail(WAVENN_UNSUPPORTED, "%d channels are past the limit of %d", info.channels,
                       WN_DENOISE_MOST_CHANNELS);
    /* A live source is read 10 ms at a time, so that it is never kept waiting. */
    pipeline line = {(size_t)info.channels, (size_t)info.rate / (info.frames < 0 ? 100 : 10),
                     .sink = sink};
    WN_NEW(&scratch, line.streams, line.width);
    WN_NEW(&scratch, line.frames, line.block * line.width);
    WN_NEW(&scratch, line.samples, line.block);
    for (size_t c = 0; c < line.width; c++)
        WN_TRY(
            wn_denoise_stream_create(&scratch, model, info.rate, info.channels, &line.streams[c]));
    for (size_t count = 1, done = 0; count; done += count) {
        wn_progress(reporter, "denoising",
                    info.frames > 0 ? (double)done / (double)info.frames : -1);
        WN_TRY(wn_audio_read(reader, line.frames, line.block, &count));
        WN_TRY(feed(&line, count));
    }
    return WN_OK;
}
