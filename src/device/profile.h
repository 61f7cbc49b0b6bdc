/* What to look at on a kind of board. docs/boards.md explains the fields. */
#ifndef WN_DEVICE_PROFILE_H
#define WN_DEVICE_PROFILE_H

#include "base/json.h"
#include "device/transport.h"

/* No text holds a line break, as snapshots are read by the line. Paths lie under `root`. */
typedef struct {
    const char *name, *discipline, *root, *staging, *device_node, *module, *sdk;
    const char *library_folder; /* or several, with colons between */
    const char *kernel_log;     /* a command */
    const char *clock_parameter, *full_clock, *reset_counter;
    wn_texts recognised_by, parameters, libraries, files, services;
    wn_texts fault_lines; /* extended regular expressions */
    wn_texts fault_words, npu_words, ignorable_words, ignorable_holders;

    /* The "base" and the amendments that it was made of, by which a later release's better defaults
     * reach a board. NULL in a record of 0.1.0. */
    json_t *choice;
} wn_profile;

/* Whether every change and every unclean end halts the board, and not only a fault of its NPU. */
bool wn_profile_is_strict(const wn_profile *profile);

/* The built-in profiles' names in turn, and NULL after the last. */
const char *wn_profile_name_at(size_t index);

/* `choice` is a built-in profile's name, or a JSON file that amends one. NULL asks the board. */
wn_status wn_profile_choose(wn_arena *arena, const wn_transport *transport, const char *choice,
                            wn_profile *out_profile);

wn_status wn_profile_from_choice(wn_arena *arena, json_t *choice, wn_profile *out_profile);

/* As a phase's record holds it. A key that an earlier release did not write has its default. The
 * profile points into the JSON, which is a new reference. */
wn_status wn_profile_from_json(wn_arena *arena, json_t *json, wn_profile *out_profile);
json_t *wn_profile_json(const wn_profile *profile);

/* `path` under the profile's root. NULL when memory runs out. */
const char *wn_profile_path(wn_arena *arena, const wn_profile *profile, const char *path);

/* Likewise each of its library folders, with colons between. */
const char *wn_profile_folders(wn_arena *arena, const wn_profile *profile);

/* One expression that matches each of its fault lines; "" if it has none, NULL without memory. */
const char *wn_profile_fault_pattern(wn_arena *arena, const wn_profile *profile);

#endif
