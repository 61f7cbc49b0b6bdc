/* A device that is a board: its identity, and its flights under the phase guard. */
#ifndef WN_DEVICE_BOARD_H
#define WN_DEVICE_BOARD_H

#include "device/backend.h"
#include "device/flight.h"
#include "device/snapshot.h"
#include "device/watch.h"

typedef struct wn_board {
    wn_transport transport;
    wn_profile profile;
    wn_snapshot opening; /* shows the driver that the device was opened on */
    wn_flight flight;
    wn_watch watch;  /* on a local board, during a flight */
    wn_bytes worker; /* for a remote board, checked */
    const char *worker_path;
} wn_board;

wn_status wn_board_open(wn_device *device);

/* Has the guard review the board, whose driver must be the one that the device was opened on. */
wn_status wn_board_verify(wn_device *device);

/* Verifies, and begins a flight unless there is one. `root` is what will be staged, or NULL. */
wn_status wn_board_begin(wn_device *device, const char *root);

/* Before a call on a local board: ends its flight in good order if the program is waiting to end,
 * or another session has halted the board, which is a failure. */
wn_status wn_board_yield(wn_device *device);

/* After the call: fails if its result may be spoilt. */
wn_status wn_board_confirm(wn_device *device);

/* Whether the board halts after a worker has ended so. */
bool wn_board_is_fault(const wn_board *board, const wavenn_error *outcome, bool is_clean);

/* Takes the closing snapshot, and advances or halts the phase. Returns `outcome`, or else what is
 * wrong with the snapshot. */
wn_status wn_board_end(wn_device *device, wn_status outcome, bool is_fault);

/* Stages, launches once, pulls and cleans up. This is remote.c. */
wn_status wn_remote_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch);

/* Sets the device's runtime from the opening snapshot. This is identity.c. */
wn_status wn_board_identify(wn_device *device, uint32_t product_id);

#endif
