/* The public calls that read a board's state and clear its halt. */
#include <wavenn/board.h>

#include <stdio.h>
#include <string.h>

#include "device/device.h"
#include "device/guard.h"

static bool is_halted(const wn_guard *guard) {
    if (guard->phase.record)
        return !guard->phase.record->is_ready;
    return guard->phase.path || (guard->profile.name && wn_profile_is_strict(&guard->profile));
}

static wn_status review(wn_arena *arena, const char *device, wn_guard *guard) {
    WN_TRY(wn_guard_reach(guard, arena, device ? device : "local"));
    wn_status refusal = wn_guard_review(guard, NULL);
    return is_halted(guard) ? wn_dismiss(refusal) : refusal;
}

wavenn_error *wavenn_board_read(const char *device, wavenn_board_state *state) {
    WN_SCRATCH(scratch);
    if (!state || state->size < sizeof state->size + sizeof state->is_halted)
        return wn_fail(WAVENN_USAGE, "wavenn_board_read needs a state whose size is set");
    wn_guard guard;
    WN_TRY(review(&scratch, device, &guard));
    const wn_phase *phase = &guard.phase;
    wavenn_board_state found = {state->size, is_halted(&guard), phase->number,
                                (int)guard.session_count};
    snprintf(found.profile, sizeof found.profile, "%s",
             guard.profile.name ? guard.profile.name : "");
    snprintf(found.reason, sizeof found.reason, "%s",
             phase->record ? phase->record->halt_reason
             : phase->path ? "its phase record is unreadable"
                           : "no phase has been started");
    memcpy(state, &found, WN_MIN(state->size, sizeof found));
    return WN_OK;
}

wavenn_error *wavenn_board_clear(const char *device, const char *reason) {
    WN_SCRATCH(scratch);
    if (!wn_phase_is_reason(reason))
        return wn_fail(WAVENN_USAGE, "clearing a halt needs a reason, for the record");
    wn_guard guard;
    WN_TRY(review(&scratch, device, &guard));
    wn_phase_request request = {reason, NULL, guard.rules.uses_ignore_list, .is_automatic = true};
    return is_halted(&guard) ? wn_guard_start_phase(&guard, request) : WN_OK;
}
