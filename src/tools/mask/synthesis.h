/* Seeded speech-like sounds and noises at 48 kHz, at no particular level. */
#ifndef WN_TOOLS_MASK_SYNTHESIS_H
#define WN_TOOLS_MASK_SYNTHESIS_H

#include <stddef.h>

#include "base/random.h"

/* Phrases of syllables from one made-up speaker: fricatives, vowels and pauses. */
void wn_synthesise_speech(wn_random *random, float *samples, size_t count);

/* One of white, pink, narrow-band, 50 Hz hum, impulsive and modulated. */
void wn_synthesise_noise(wn_random *random, float *samples, size_t count);

#endif
