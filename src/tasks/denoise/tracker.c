/* Minimum statistics: the noise follows the lowest recent power, slowly while speech is likely. */
#include "tasks/denoise/tracker.h"

#include <math.h>

/* Far below the floor, so it changes no feature. It keeps silence from decaying to denormals. */
static const float least_smoothed = 1e-20f;

wn_status wn_tracker_stft(wn_arena *owner, wn_stft **out_stft) {
    return wn_stft_create(owner, wn_halves(WN_HOP, WN_WINDOW_ROOT_HANN), 1, out_stft);
}

static void start(wn_tracker *tracker, const wn_complex *bins) {
    for (int bin = 0; bin < WN_BINS; bin++) {
        float power = WN_MAX(wn_power(bins[bin]), WN_POWER_FLOOR);
        tracker->smoothed[bin] = tracker->noise[bin] = power;
        for (int row = 0; row < WN_TRACKER_MEMORY; row++)
            tracker->history[row][bin] = INFINITY;
    }
    tracker->started = true;
}

/* Remembers a bin's smoothed power, and returns the least of those remembered. */
static float remember(wn_tracker *tracker, int bin, float power) {
    int row = tracker->row;
    float least = row ? WN_MIN(tracker->least[bin], power) : power;
    tracker->least[bin] = least;
    tracker->history[row][bin] = power;
    return row + 1 < WN_TRACKER_MEMORY ? WN_MIN(least, tracker->history[row + 1][bin]) : least;
}

static void end_round(wn_tracker *tracker) {
    for (int row = WN_TRACKER_MEMORY - 2; row >= 0; row--)
        for (int bin = 0; bin < WN_BINS; bin++)
            tracker->history[row][bin] =
                WN_MIN(tracker->history[row][bin], tracker->history[row + 1][bin]);
    tracker->row = 0;
}

void wn_tracker_step(wn_tracker *tracker, const wn_complex *bins, float *out_features) {
    if (!tracker->started)
        start(tracker, bins);
    for (int bin = 0; bin < WN_BINS; bin++) {
        float power = wn_power(bins[bin]), *noise = &tracker->noise[bin];
        float smoothed = 0.8f * tracker->smoothed[bin] + 0.2f * power;
        tracker->smoothed[bin] = WN_MAX(smoothed, least_smoothed);
        float candidate = 1.5f * remember(tracker, bin, smoothed);
        float pace = power <= 3 * *noise ? 0.1f : 0.005f;
        *noise += pace * (WN_MAX(candidate, WN_POWER_FLOOR) - *noise);
        float feature = logf((power + WN_POWER_FLOOR) / (*noise + WN_POWER_FLOOR));
        out_features[bin] = WN_MAX(-8, WN_MIN(feature, 8));
    }
    if (++tracker->row == WN_TRACKER_MEMORY)
        end_round(tracker);
}
