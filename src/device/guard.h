/* The phase guard: one visit to a board's record under its lock, and the rules by which a phase
 * goes on, halts or starts. docs/guard.md has them as a table. */
#ifndef WN_DEVICE_GUARD_H
#define WN_DEVICE_GUARD_H

#include "device/flight.h"
#include "device/health.h"
#include "device/phase.h"

typedef struct {
    wn_arena *arena; /* holds the lock, and all below */
    const wn_transport *transport;
    const wn_flight *own; /* the visitor's flight, or NULL */
    wn_phase phase;
    wn_flight_marks others;
    size_t session_count; /* those of the others that live */

    /* What the snapshot looks at, and how it is judged. These start as the phase has them. */
    wn_profile profile; /* its name is NULL until there is one */
    wn_texts mapped;
    wn_health_rules rules;

    wn_snapshot snapshot; /* its boot id is NULL until it is taken */
} wn_guard;

/* Takes the lock, reads the record and accounts for abandoned flights. It runs nothing on the
 * board. `guard` may not be moved. */
wn_status wn_guard_open(wn_guard *guard, wn_arena *arena, const wn_transport *transport,
                        const wn_flight *own);

/* The same for a device's name as a user gives it, once that board answers. */
wn_status wn_guard_reach(wn_guard *guard, wn_arena *arena, const char *device);

/* `choice` is as for wn_profile_choose, but NULL keeps the phase's profile. */
wn_status wn_guard_choose_profile(wn_guard *guard, const char *choice);

wn_status wn_guard_observe(wn_guard *guard, int log_lines);

typedef struct {
    const char *renewal; /* why a new phase is due, or NULL */
    bool is_fault;       /* whether the failure is one that halts */
} wn_guard_verdict;

/* Fails unless work may go on. It takes the snapshot if that could matter, and stores nothing. */
wn_status wn_guard_judge(wn_guard *guard, wn_guard_verdict *out_verdict);

/* Starts the phase that a verdict asks for, if any. One with a fault is stored by its halt. */
wn_status wn_guard_renew(wn_guard *guard, wn_guard_verdict verdict);

/* Records a fault, and recalls every flight. Returns `cause` with the way on. `driver_log` may be
 * NULL. */
wn_status wn_guard_halt(wn_guard *guard, wn_status cause, json_t *driver_log);

/* Judges, and renews or halts by the verdict. Its refusals are preflight-rejected. */
wn_status wn_guard_review(wn_guard *guard, json_t *driver_log);

typedef struct {
    const char *reason;
    const char *profile; /* as for wn_guard_choose_profile */
    bool uses_ignore_list;
    bool is_automatic; /* whether a program asks, and not a person */
} wn_phase_request;

/* Starts a phase from the board as it is now. */
wn_status wn_guard_start_phase(wn_guard *guard, wn_phase_request request);

#endif
