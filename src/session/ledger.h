/* The counts and timings that evidence is made of. */
#ifndef WN_SESSION_LEDGER_H
#define WN_SESSION_LEDGER_H

#include "package/build.h"

/* Times are the host's, in seconds. */
typedef struct {
    size_t runs, npu_runs, verified_runs;
    size_t dispatches, confirmed; /* NBG calls that were sent, and that came back */
    bool dispatch_failed;         /* so nobody knows how many ran */
    size_t kept_states;           /* of streams, that a worker was given to keep */
    size_t cpu_sessions;          /* engines made for arithmetic on the host */
    double open_time, npu_time, cpu_time, verify_time, close_time;
} wn_ledger;

/* Adds its fields to an evidence object. */
wn_status wn_ledger_record(const wn_ledger *ledger, json_t *evidence);

/* Adds the hashes of a package's model, manifest, build and NBGs. Either may be zeroed. */
wn_status wn_record_seals(const wn_manifest *manifest, const wn_build *build, json_t *evidence);

/* Checks and copies `given`, or makes an id up if it is NULL. */
wn_status wn_run_id(wn_arena *arena, const char *given, const char **out_id);

#endif
