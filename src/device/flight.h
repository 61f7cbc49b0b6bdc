/* A flight lasts from before a worker is started until its end is verified. Each has a mark in the
 * board's folder: a file that its session keeps locked, and that the kernel unlocks however the
 * session ends. All but wn_flight_is_recalled need the board's lock. */
#ifndef WN_DEVICE_FLIGHT_H
#define WN_DEVICE_FLIGHT_H

#include "base/arena.h"

/* A zeroed one is on the ground. */
typedef struct {
    wn_arena arena;
    const char *path;
    int file;
    size_t size;
} wn_flight;

/* `account` says what a person must know if the flight is abandoned. */
wn_status wn_flight_begin(wn_flight *flight, const char *folder, const char *account);

/* Removes its mark. */
void wn_flight_land(wn_flight *flight);

/* Leaves its mark, as a killed session does. */
void wn_flight_abandon(wn_flight *flight);

/* Whether the board was halted since it began. One system call, and no allocation. */
bool wn_flight_is_recalled(const wn_flight *flight);

/* The reason of that halt. */
wn_status wn_flight_recall_reason(wn_arena *arena, const wn_flight *flight,
                                  const char **out_reason);

typedef struct {
    const char *path;
    const char *account; /* NULL while its session lives */
} wn_flight_mark;

typedef struct {
    wn_flight_mark *items;
    size_t count;
} wn_flight_marks;

/* The marks in `folder`, but for that of `own`, which may be NULL. */
wn_status wn_flight_list(wn_arena *arena, const char *folder, const wn_flight *own,
                         wn_flight_marks *out_marks);

/* Tells a flight to stop. */
wn_status wn_flight_recall(const char *path, const char *reason);

#endif
