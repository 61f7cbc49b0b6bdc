/* A board at one moment, and the form in which records and reports hold that. */
#ifndef WN_DEVICE_SNAPSHOT_H
#define WN_DEVICE_SNAPSHOT_H

#include "base/json.h"

enum { WN_SHORT_LOG = 200, WN_LONG_LOG = 16000 }; /* lines */

/* What was found for each name in one of the profile's lists. */
typedef struct {
    struct wn_reading {
        const char *name, *value; /* the second is NULL for what is absent */
    } * items;
    size_t count;
} wn_readings;

typedef struct {
    int64_t pid;
    const char *name;
} wn_holder;

/* All its texts are UTF-8, so that one from a record equals a fresh one. */
typedef struct {
    const char *boot_id, *system, *machine;
    int64_t uptime_seconds;
    const char *device_node; /* "usable", "no access" or "absent" */
    wn_readings parameters, libraries, files, services;
    wn_readings locations; /* the file that the library folders give for each library's name */
    wn_readings mapped;    /* the hash of each file that the loader mapped for the driver */
    wn_holder *holders;    /* of the NPU */
    size_t holder_count;
    bool has_kernel_log;
    wn_texts kernel_log; /* its last lines */
} wn_snapshot;

/* The name under which a profile lists the driver. */
#define WN_OPENVX "libOpenVX.so"

/* NULL if it was not looked for. */
const struct wn_reading *wn_reading_find(wn_readings readings, const char *name);

/* NULL if it is absent, or was not looked for. */
const char *wn_reading_of(wn_readings readings, const char *name);

wn_status wn_readings_names(wn_arena *arena, wn_readings readings, wn_texts *out_names);

/* New references. A NULL snapshot gives null, and a long log its last WN_SHORT_LOG lines. */
json_t *wn_readings_json(wn_readings readings);
json_t *wn_holder_json(wn_holder holder);
json_t *wn_snapshot_json(const wn_snapshot *snapshot);

/* The snapshot points into the JSON. One of an earlier release has no locations or mapped files. */
wn_status wn_snapshot_from_json(wn_arena *arena, json_t *json, wn_snapshot *out_snapshot);

#endif
