/* A board under the phase guard. Its record says HALTED from before anything is staged until a
 * clean cleanup is verified, so a controller that is killed at any point leaves the truth behind.
 */
#ifndef WN_DEVICE_BOARD_H
#define WN_DEVICE_BOARD_H

#include "device/backend.h"
#include "device/health.h"
#include "device/phase.h"

typedef struct wn_board {
    wn_transport transport;
    wn_phase phase;
    wn_health_rules rules;
    bool is_in_flight;
    wn_bytes worker; /* for a remote board, checked */
    const char *worker_path;
} wn_board;

wn_status wn_board_open(wn_device *device);

/* Takes a snapshot, and halts unless it continues the last accepted one. */
wn_status wn_board_verify(wn_device *device);

/* Verifies, and marks the board as in flight unless it is. `root` is what will be staged, or NULL.
 */
wn_status wn_board_begin(wn_device *device, const char *root);

/* Between calls: closes a local board's flight in good order if the program is waiting to end. */
wn_status wn_board_yield(wn_device *device);

/* Whether nothing more may be done on a board after a worker has ended so. */
bool wn_board_is_fault(const wavenn_error *outcome, bool is_clean);

/* Takes the closing snapshot, then advances the phase or leaves it HALTED. Returns `outcome`, or
 * else what is wrong with the snapshot. */
wn_status wn_board_end(wn_device *device, wn_status outcome, bool is_fault);

/* Stages, launches once, pulls and cleans up. This is remote.c. */
wn_status wn_remote_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch);

/* Starts a phase from the board as it is now. `profile` is as for wn_profile_choose. Both `phase`
 * and what it holds belong to `arena`. */
wn_status wn_board_start_phase(wn_arena *arena, const char *device, const char *reason,
                               const char *profile, bool uses_ignore_list, wn_phase *out_phase);

#endif
