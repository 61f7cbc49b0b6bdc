/* Checks of this machine and of a board, for people. */
#ifndef WN_TOOLS_DOCTOR_H
#define WN_TOOLS_DOCTOR_H

#include "base/arena.h"

typedef enum { WN_FINE, WN_NOTE, WN_PROBLEM } wn_verdict;

static inline const char *wn_verdict_name(wn_verdict verdict) {
    return verdict == WN_FINE ? "ok" : verdict == WN_NOTE ? "note" : "problem";
}

typedef struct {
    const char *subject; /* one word, and each only once */
    wn_verdict verdict;
    const char *text; /* what was found, and what to do */
} wn_finding;

typedef struct {
    wn_finding *items;
    size_t count;
} wn_findings;

/* A board is looked at only if `device` is one, and only read, but for this: where work may go on
 * and the chip is still unknown, a phase starts if one is due and the worker asks the driver. What
 * is wrong is a finding and no error. */
wn_status wn_doctor(wn_arena *arena, const char *device, const char *profile,
                    wn_findings *out_findings);

#endif
