/* What to look at on a kind of board. docs/boards.md explains the fields. */
#ifndef WN_DEVICE_PROFILE_H
#define WN_DEVICE_PROFILE_H

#include "base/json.h"
#include "device/transport.h"

/* No text holds a line break, as snapshots are read by the line. Paths lie under `root`. */
typedef struct {
    const char *name, *root, *staging, *device_node, *module, *sdk, *library_folder;
    const char *kernel_log; /* a command */
    const char *clock_parameter, *full_clock;
    wn_texts recognised_by, parameters, libraries, files, services;
    wn_texts fault_words, npu_words, ignorable_words, ignorable_holders;
} wn_profile;

/* `choice` is a built-in profile's name, or a JSON file that amends one. NULL asks the board. */
wn_status wn_profile_choose(wn_arena *arena, const wn_transport *transport, const char *choice,
                            wn_profile *out_profile);

/* As a phase's record holds it: whole. The profile points into the JSON, which is a new reference.
 */
wn_status wn_profile_from_json(wn_arena *arena, json_t *json, wn_profile *out_profile);
json_t *wn_profile_json(const wn_profile *profile);

/* `path` under the profile's root. NULL when memory runs out. */
const char *wn_profile_path(wn_arena *arena, const wn_profile *profile, const char *path);

#endif
