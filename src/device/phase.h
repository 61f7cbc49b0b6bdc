/* The phase guard's records: for each board a lock, and one JSON file for each phase. */
#ifndef WN_DEVICE_PHASE_H
#define WN_DEVICE_PHASE_H

#include "device/profile.h"
#include "device/snapshot.h"

typedef struct {
    const char *reason, *started;
    bool is_automatic; /* or else a person started it */
    wn_profile profile;
    json_t *stored_profile;
    bool uses_ignore_list;
    bool is_ready; /* or else HALTED */
    const char *halt_reason;
    wn_snapshot snapshot; /* the last accepted one */
    uint32_t product_id;  /* 0 until the driver has been asked */
    int64_t clean_runs;
    json_t *fault; /* for the person who looks into a halt; NULL if none was seen */
} wn_phase_record;

typedef struct {
    const char *device, *folder;
    const char *path; /* of the newest record; NULL if there is none */
    int number;
    wn_phase_record *record; /* NULL if there is none, or it cannot be read */
    int *lock;
} wn_phase;

/* Waits for the board's lock, which lasts until the arena is released, and reads the newest record.
 * All sessions take turns at it, so hold it for no longer than a snapshot. */
wn_status wn_phase_open(wn_arena *arena, const char *device, wn_phase *out_phase);

/* Gives the lock up sooner. Nothing may be saved afterwards. */
void wn_phase_unlock(const wn_phase *phase);

/* These refuse as preflight-rejected, and say what to do. */
wn_status wn_phase_require_ready(const wn_phase *phase);
wn_status wn_phase_halted(const wn_phase *phase, const char *reason);

/* Appends the ways to a new phase to a failure. */
wn_status wn_phase_hint(const wn_phase *phase, wn_status status);

/* Whether a text, which may be NULL, says anything. */
bool wn_phase_is_reason(const char *text);

/* Makes the next record, as READY, from the reason, profile, snapshot and switches of `start`. */
wn_status wn_phase_create(wn_arena *arena, wn_phase *phase, wn_phase_record start);

/* Only this stores anything. It replaces the record's file whole. */
wn_status wn_phase_save(const wn_phase *phase);

/* So that a board with nobody to look after it fills no disk: removes the record that is a hundred
 * older than this one, unless a person started that phase. */
wn_status wn_phase_prune(const wn_phase *phase);

/* Adds the record's fields, as its file has them. */
wn_status wn_phase_describe(const wn_phase *phase, json_t *object);

/* The boards that have a record. */
wn_status wn_phase_devices(wn_arena *arena, const char ***out_devices, size_t *out_count);

#endif
