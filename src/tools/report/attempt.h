/* One case on one device: compiled, run in a worker of its own, and compared with the oracle. */
#ifndef WN_TOOLS_REPORT_ATTEMPT_H
#define WN_TOOLS_REPORT_ATTEMPT_H

#include "device/device.h"
#include "device/target.h"
#include "session/gate.h"
#include "tools/report/cases.h"

typedef struct {
    wn_device *device;
    wn_graph *graph;
    wn_tensor input;
    wn_bytes plan;
    uint64_t macs;
    wn_compiled compiled;
} wn_attempt;

/* Touches no device. */
wn_status wn_attempt_prepare(wn_arena *arena, wn_device *device, const wn_target *target,
                             const wn_case *chosen, wn_attempt *out_attempt);

/* Runs what is compiled. The worst error is in real numbers. Then come
 * `repeats` timed runs, which must give the same bytes or the device stops; `out_seconds` has
 * room for their bare times. */
wn_status wn_attempt_run(const wn_attempt *attempt, size_t repeats, double *out_seconds,
                         wn_comparison *out_comparison);

/* Whether it is off by more than rounding explains: four steps of the cases' 8 bits, as a step in
 * one layer may grow in the next. */
static inline bool wn_attempt_is_wrong(const wn_comparison *comparison) {
    return comparison->worst_error > 0.125;
}

#endif
