#include "tasks/denoise/level.h"

#include <math.h>

#include "tasks/denoise/frame.h"

static const float least_peak = 3.1623e-3f, most_peak = 1;

/* Digital silence says nothing of the level, and an offset or mains hum nothing of the speech. */
static const float silence = 1e-12f;
enum { LOWEST_BIN = 2 };

/* Most recordings start with their noise. Expecting speech 15 dB above it spares an ordinary one a
 * needless boost, and still leaves a faint one audible if it starts with a word. */
static const float headroom = 31.623f;

/* A peak lasts through the pauses in a sentence, and while frames come within 6 dB of it. Then it
 * fades by 40 dB a second, in time for a fainter talker. */
enum { HELD_FRAMES = 50 };
static const float nearly = 0.25f, fading = 0.912f;

void wn_level_follow(wn_level *level, const wn_complex *bins) {
    float power = 0;
    for (int bin = LOWEST_BIN; bin < WN_BINS; bin++)
        power += 4 * wn_power(bins[bin]); /* for the window, and the other half of the spectrum */
    if (power < silence)
        return;
    float peak = level->peak ? level->peak : headroom * power;
    level->frames_held = power > nearly * peak ? 0 : WN_MIN(level->frames_held + 1, HELD_FRAMES);
    level->peak = fmaxf(power, level->frames_held < HELD_FRAMES ? peak : fading * peak);
    level->gain = sqrtf(fmaxf(least_peak, fminf(level->peak, most_peak)) / level->peak);
}
