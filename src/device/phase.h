/* The phase guard's records: for each board a lock, and one JSON file for each phase. */
#ifndef WN_DEVICE_PHASE_H
#define WN_DEVICE_PHASE_H

#include "device/profile.h"
#include "device/snapshot.h"

typedef struct {
    const char *reason, *started;
    wn_profile profile;
    bool uses_ignore_list;
    bool is_ready; /* or else HALTED */
    const char *halt_reason;
    wn_snapshot snapshot; /* the last accepted one */
    uint32_t product_id;  /* 0 until the driver has been asked */
    int64_t clean_runs;
    json_t *fault;   /* for the person who looks into a halt; NULL before one */
    wn_arena recent; /* holds what changes with each run */
} wn_phase_record;

typedef struct {
    const char *device, *folder;
    const char *path; /* of the newest record; NULL if there is none */
    int number;
    wn_phase_record *record; /* NULL until it is read */
    bool is_locked; /* until the arena is released; false if another controller has the board */
} wn_phase;

/* Tries the lock, and finds the newest record. */
wn_status wn_phase_open(wn_arena *arena, const char *device, wn_phase *out_phase);

/* Reads that record, if there is one. */
wn_status wn_phase_read(wn_arena *arena, wn_phase *phase);

/* These refuse as preflight-rejected, and say what to do. */
wn_status wn_phase_require_lock(const wn_phase *phase);
wn_status wn_phase_require_ready(const wn_phase *phase);

/* Appends the command that starts a phase to a failure. */
wn_status wn_phase_hint(const wn_phase *phase, wn_status status);

/* Writes the next record, as READY. The earlier ones stay. */
wn_status wn_phase_create(wn_arena *arena, wn_phase *phase, const char *reason,
                          const wn_profile *profile, bool uses_ignore_list,
                          const wn_snapshot *snapshot);

/* Each replaces the record's file whole. */
wn_status wn_phase_save(const wn_phase *phase);
wn_status wn_phase_halt(wn_phase *phase, const char *reason);
wn_status wn_phase_advance(wn_phase *phase, const wn_snapshot *snapshot);

/* Adds the record's fields, as its file has them. */
wn_status wn_phase_describe(const wn_phase *phase, json_t *object);

/* The boards that have a record. */
wn_status wn_phase_devices(wn_arena *arena, const char ***out_devices, size_t *out_count);

#endif
