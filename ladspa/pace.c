#include "pace.h"

#include <math.h>

static const double window_length = 0.5, pace_tolerance = 0.05;

/* The host needs the remainder of the time. */
static const double share = 0.8;

/* One late callback is a stall, which a rest would not cure. */
static const double most_debt = 0.03, most_debt_at_once = 0.01;

static const double first_rest = 1, longest_rest = 64, proven = 10;

/* While the model fills the time, the pace is its own and says nothing of the host. */
static void judge_host(wn_pace *pace, wn_callback callback) {
    if (pace->window.audio >= window_length) {
        double elapsed = callback.start - pace->window.start;
        if (pace->window.busy <= share * elapsed)
            pace->keeps_pace = callback.sleeps != pace->window.sleeps &&
                               fabs(elapsed / pace->window.audio - 1) < pace_tolerance;
        pace->window.audio = pace->window.busy = 0;
    }
    if (pace->window.audio == 0) {
        pace->window.start = callback.start;
        pace->window.sleeps = callback.sleeps;
    }
    pace->window.audio += callback.audio;
    pace->window.busy += callback.end - callback.start;
}

void wn_pace_note(wn_pace *pace, wn_callback callback) {
    judge_host(pace, callback);
    if (!callback.has_priority && !pace->keeps_pace) {
        pace->debt = pace->rest = 0;
        return;
    }
    if (wn_pace_rests(pace)) {
        pace->rest -= callback.audio;
        return;
    }
    double excess = callback.end - callback.start - share * callback.audio;
    pace->debt = fmax(pace->debt + fmin(excess, most_debt_at_once), 0);
    pace->since_rest += callback.audio;
    if (pace->debt <= most_debt)
        return;
    double longer = pace->since_rest < proven ? 2 * pace->last_rest : 0;
    pace->rest = pace->last_rest = fmin(fmax(longer, first_rest), longest_rest);
    pace->debt = pace->since_rest = 0;
}
