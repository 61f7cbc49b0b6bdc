/* Taking read-only snapshots of a board, and what may differ between two of them. */
#ifndef WN_DEVICE_HEALTH_H
#define WN_DEVICE_HEALTH_H

#include "device/profile.h"
#include "device/snapshot.h"

/* `mapped` has the paths of the driver's files, once a worker has told them. */
wn_status wn_health_take(wn_arena *arena, const wn_transport *transport, const wn_profile *profile,
                         wn_texts mapped, int log_lines, wn_snapshot *out_snapshot);

/* How snapshots are judged. What the ignore list lets pass is added to `ignored`, once each. */
typedef struct {
    const wn_profile *profile;
    bool uses_ignore_list;
    bool expects_workers; /* whether a session's worker may be holding the NPU */
    json_t *ignored;
} wn_health_rules;

/* Failures of these three are WAVENN_DRIVER, or WAVENN_CHECKSUM for a hash, with no labels. */

/* Whether anything may run: the device node and the driver are there, a fault would be seen and,
 * under strict discipline, no stranger holds the NPU. */
wn_status wn_health_check(const wn_health_rules *rules, const wn_snapshot *snapshot);

/* Fails if the board must halt: for a fault of the NPU between the two or, under strict
 * discipline, for any change. */
wn_status wn_health_compare(const wn_health_rules *rules, const wn_snapshot *before,
                            const wn_snapshot *after);

/* Whether the loader would map the same bytes. */
wn_status wn_health_compare_drivers(const wn_snapshot *before, const wn_snapshot *after);

/* False if the earlier log's end has scrolled out of the later one, as far as that was read. */
bool wn_health_logs_overlap(const wn_snapshot *before, const wn_snapshot *after);

#endif
