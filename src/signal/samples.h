/* What audio must be, wherever it comes from: floats with full scale at 1. */
#ifndef WN_SIGNAL_SAMPLES_H
#define WN_SIGNAL_SAMPLES_H

#include <stdint.h>

#include "base/status.h"

/* Refuses NaN, infinity and levels that no recording has. `position` is the index of the first
 * frame in its stream, for the message. */
wn_status wn_audio_check(const float *frames, size_t count, int channels, int rate,
                         int64_t position);

#endif
