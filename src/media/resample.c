/* Changing the sample rate of a stream, through soxr. */
#include "media/resample.h"

#include <soxr.h>

/* soxr works in bursts. With room for one, what it has ready never waits for more input. */
#define BURST_FRAMES 8192

struct wn_resampler {
    soxr_t soxr; /* NULL for equal rates */
    float *output;
    size_t capacity;
};

static void delete_soxr(void *soxr) {
    soxr_delete(soxr);
}

wn_status wn_resampler_create(wn_arena *owner, int from, int to, int channels, size_t block,
                              wn_resampler **out_resampler) {
    wn_resampler *resampler;
    WN_NEW(owner, resampler, 1);
    *out_resampler = resampler;
    if (from == to)
        return WN_OK;
    resampler->capacity = block * (size_t)to / (size_t)from + BURST_FRAMES;
    WN_NEW(owner, resampler->output, resampler->capacity * (size_t)channels);
    soxr_error_t error = NULL;
    resampler->soxr = soxr_create(from, to, (unsigned)channels, &error, NULL, NULL, NULL);
    if (error)
        return wn_fail(WAVENN_UNSUPPORTED, "cannot resample from %d to %d Hz: %s", from, to, error);
    return wn_arena_defer(owner, delete_soxr, resampler->soxr);
}

wn_status wn_resample(wn_resampler *resampler, const float *frames, size_t count,
                      const float **out_frames, size_t *out_count) {
    *out_frames = resampler->soxr ? resampler->output : frames;
    *out_count = count;
    if (!resampler->soxr)
        return WN_OK;
    soxr_error_t error = soxr_process(resampler->soxr, count ? frames : NULL, count, NULL,
                                      resampler->output, resampler->capacity, out_count);
    return error ? wn_fail(WAVENN_INTERNAL, "resampling failed: %s", error) : WN_OK;
}
