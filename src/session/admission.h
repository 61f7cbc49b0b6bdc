/* Letting a package onto a device: its build for that very runtime is loaded and compared with the
 * seals, its receipt is checked, and its NBGs are imported. */
#ifndef WN_SESSION_ADMISSION_H
#define WN_SESSION_ADMISSION_H

#include <wavenn/session.h>

#include "package/build.h"
#include "session/pipeline.h"

/* An open device, and what stays known of it after it is closed. */
typedef struct {
    wn_device *device;
    const char *name; /* NULL if it never opened */
    json_t *runtime;  /* {"id", "kind", "facts"} */
    json_t *report;   /* see wn_device_report; complete after wn_link_close */
} wn_link;

/* With `any_board`, `target` only tells the simulator what to be. `options` has a run id. `sdk` is
 * for a simulator whose name chooses none; NULL is the target's. */
wn_status wn_link_open(wn_arena *arena, const wavenn_session_options *options,
                       const wn_target *target, const wn_sdk *sdk, bool any_board, wn_link *link);

/* Names a board as the package does, if that has a build under the former name alone. */
wn_status wn_link_fit(wn_arena *arena, wn_link *link, const wn_package *package);

/* Does nothing to one that is not open. */
wn_status wn_link_close(wn_link *link);

/* Adds "device", "runtime", "simulated" and "device_report" to evidence or to a receipt. */
wn_status wn_link_record(const wn_link *link, json_t *object);

typedef struct {
    wn_link link;
    wn_build build;
    wn_receipt receipt;
    wn_program *program;
    wn_network **networks; /* one for each NBG */
    wn_pipeline *pipeline;
} wn_admission;

/* A `candidate` is there to be qualified, and needs no receipt. The caller closes the link,
 * whatever the outcome. */
wn_status wn_admit(wn_arena *arena, const wn_package *package,
                   const wavenn_session_options *options, bool candidate, wn_ledger *ledger,
                   wn_admission *admission);

#endif
