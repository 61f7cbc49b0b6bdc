/* The verdict on one tensor that an engine gave in one run: the gate of the NPU and of the host.
 *
 * It passes if it is close to the oracle's, in each element and relative to the signal of each
 * group. Otherwise the oracle runs again with rounding errors put in, and it passes if it is about
 * as far off as that, unless that ruins it. */
#ifndef WN_SESSION_JUDGE_H
#define WN_SESSION_JUDGE_H

#include "session/gate.h"
#include "session/groups.h"
#include "session/rounding.h"

/* Runs with rounding errors, each made when it is first needed and kept for other tensors. */
typedef struct {
    wn_arena *arena;
    const wn_partition *partitions;
    size_t partition_count;
    wn_tensors inputs;
    wn_rounding rounding, baseline; /* the errors are those between the two */
    wn_tensors base, draws[WN_MOST_DRAWS];
} wn_imitation;

typedef struct {
    wn_tensor expected;
    wn_grid grid;
    wn_channels channels;
    double floor;     /* the least ratio that rounding may leave, in dB; 0 is no limit */
    bool floors_each; /* to each group and channel, or else to the loudest group */
} wn_expectation;

typedef enum { WN_CLOSE, WN_ROUNDED, WN_RUINED_BY_ROUNDING, WN_WRONG } wn_outcome;

typedef struct {
    wn_outcome outcome;
    wn_comparison whole;
    double lowest_snr; /* of all groups */
    bool has_ruined_channel;

    /* Unless it is close: the group or channel at fault, its ratio, and what rounding leaves it. */
    wn_group_name where;
    const char *layer;
    double snr, rounding_snr, peak;
} wn_finding;

/* Without `imitation`, what is not close is wrong. */
wn_status wn_judge(const wn_expectation *expectation, const wn_tensor *actual,
                   wn_imitation *imitation, wn_finding *out_finding);

static inline bool wn_finding_passes(const wn_finding *finding) {
    return finding->outcome == WN_CLOSE || finding->outcome == WN_ROUNDED;
}

/* A tensor is rightly near zero on a quiet input, and rounding may then be most of it. That passes
 * if its errors are about as small as `sound_error`, the worst on inputs where it was sound. */
void wn_finding_excuse_quiet(wn_finding *finding, double sound_error);

/* WAVENN_GATE_FAILED, with the figures. The caller says what was compared, and why it differs. */
wn_status wn_finding_failure(const wn_finding *finding, wn_grid grid);

#endif
