/* Changing the sample rate of a stream, through soxr. */
#ifndef WN_MEDIA_RESAMPLE_H
#define WN_MEDIA_RESAMPLE_H

#include "base/arena.h"

typedef struct wn_resampler wn_resampler;

/* For interleaved channels, which it keeps apart, in blocks of at most `block` frames. The output
 * lines up with the input in time, and has round(frames * to / from) frames in all. Equal rates
 * pass the samples through untouched. It is freed with `owner`. */
wn_status wn_resampler_create(wn_arena *owner, int from, int to, int channels, size_t block,
                              wn_resampler **out_resampler);

/* Takes a block, and lends what is ready until the next call: at times nothing. After the last
 * block, call it with a count of 0 until it gives nothing. */
wn_status wn_resample(wn_resampler *resampler, const float *frames, size_t count,
                      const float **out_frames, size_t *out_count);

#endif
