/* Changing the sample rate of one channel as it arrives.
 *
 * The filter has linear phase, and the output lines up with the input in time. It passes 90% of the
 * narrower band, stops all beyond that band by 100 dB, and looks 64 samples of the lower rate
 * ahead. Each sample is given as soon as it can be, and does not depend on how the input was
 * divided. Equal rates pass the samples through untouched. */
#ifndef WN_SIGNAL_RESAMPLE_H
#define WN_SIGNAL_RESAMPLE_H

#include <stdint.h>

#include "base/arena.h"
#include "signal/samples.h"

typedef struct wn_resampler wn_resampler;

/* Refuses a rate that wn_audio_check_rate does. Nothing is allocated later. */
wn_status wn_resampler_create(wn_arena *owner, int from, int to, wn_audio_sink sink,
                              wn_resampler **out_resampler);

wn_status wn_resampler_push(wn_resampler *resampler, const float *samples, size_t count);

/* Gives the rest, which makes count * to / from samples in all, rounded up. Reset it after that. */
wn_status wn_resampler_flush(wn_resampler *resampler);
void wn_resampler_reset(wn_resampler *resampler);

/* How many samples have been given once `pushed` have been taken; and the fewest that must be taken
 * for `given`, which is at least 1. */
int64_t wn_resampler_yield(const wn_resampler *resampler, int64_t pushed);
int64_t wn_resampler_need(const wn_resampler *resampler, int64_t given);

#endif
