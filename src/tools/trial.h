/* The inputs that a package is qualified on, and what the oracle expects of each. */
#ifndef WN_TOOLS_TRIAL_H
#define WN_TOOLS_TRIAL_H

#include "package/package.h"
#include "session/reference.h"
#include "tasks/task.h"

typedef struct {
    const wn_package *package;
    wn_unquantised unquantised;
    wn_task task;
    wn_input_sets sets; /* with no paths if they are seeded */
    wn_reference *references;
    bool *idle; /* for each check: zeros or the canary would pass it on all sets */

    /* For each set: what the model gives before its quantisation, and whether the set was
     * calibrated on, in which case that proves nothing. */
    wn_tensors *originals;
    bool *calibrated; /* NULL if the sets are seeded */
} wn_trial;

/* Reads the files, or with none makes up inputs. Refuses inputs on which the gate could not fail:
 * where the oracle's answer is not finite, or where every check is idle. */
wn_status wn_trial_create(wn_arena *arena, const wn_package *package, const wn_program *program,
                          const char *const *paths, size_t path_count,
                          const wavenn_reporter *reporter, wn_trial *out_trial);

/* For messages: the file of a set. */
const char *wn_trial_origin(const wn_trial *trial, size_t index);

#endif
