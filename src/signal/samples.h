/* What audio must be, wherever it comes from: floats with full scale at 1. */
#ifndef WN_SIGNAL_SAMPLES_H
#define WN_SIGNAL_SAMPLES_H

#include <stdint.h>

#include "base/status.h"

#define WN_AUDIO_MIN_RATE 1000
#define WN_AUDIO_MAX_RATE 768000
#define WN_AUDIO_LOUDEST 65536.0f /* leaves room for floats that were saved on a 16-bit scale */

/* Takes the next frames, all of them. */
typedef struct {
    wn_status (*write)(void *context, const float *frames, size_t count);
    void *context;
} wn_audio_sink;

wn_status wn_audio_check_rate(int64_t rate);

/* A sink whose context is a `float **`: copies one channel there, and moves that pointer on. */
wn_status wn_audio_gather(void *end, const float *samples, size_t count);

/* Refuses NaN, infinity and levels that no recording has. `position` is the index of the first
 * frame in its stream, for the message. */
wn_status wn_audio_check(const float *frames, size_t count, int channels, int rate,
                         int64_t position);

#endif
