/* DeepFilterNet takes speech under about -45 dBFS for noise. This finds the gain that brings a
 * signal's recent peak, the mean square of a frame, to between -25 and 0 dBFS. */
#ifndef WN_TASKS_DENOISE_LEVEL_H
#define WN_TASKS_DENOISE_LEVEL_H

#include "signal/stft.h"

/* It starts with a gain of 1, and zeros. */
typedef struct {
    float gain, peak;
    int frames_held;
} wn_level;

/* `bins` are a frame's WN_BINS, scaled by its length. */
void wn_level_follow(wn_level *level, const wn_complex *bins);

#endif
