/* Whether a host plays in real time, and whether the model keeps up with it.
 *
 * A host that works on a file can wait, however slow the model is. So only a live one makes the
 * model rest: one whose thread has real-time priority, or that has lately called at the pace of its
 * sound and slept in between. */
#ifndef WN_LADSPA_PACE_H
#define WN_LADSPA_PACE_H

#include <stdbool.h>

/* One callback, in seconds. */
typedef struct {
    double start, end, audio;
    bool has_priority;
    long sleeps; /* of its thread, so far */
} wn_callback;

/* It starts with zeros. All times are in seconds. */
typedef struct {
    struct {
        double start, audio, busy;
        long sleeps;
    } window; /* the callbacks since the pace was last judged */
    bool keeps_pace;
    double debt;       /* what the model has taken beyond its share */
    double rest;       /* the audio that is still to pass before it is tried again */
    double last_rest;  /* its whole length, which doubles while the tries fail */
    double since_rest; /* the audio that it has worked on since */
} wn_pace;

void wn_pace_note(wn_pace *pace, wn_callback callback);

static inline bool wn_pace_rests(const wn_pace *pace) {
    return pace->rest > 0;
}

#endif
