/* The accuracy gates: how one tensor is compared with its reference. */
#ifndef WN_SESSION_GATE_H
#define WN_SESSION_GATE_H

#include "base/json.h"
#include "session/thresholds.h"

/* Where the elements of an integer or quantised tensor lie, in the tensor's own units. Such an
 * element passes within one step. A step of 0 means a float tensor. */
typedef struct {
    double step, zero;
} wn_grid;

/* Steps of 1 for an integer type, and none for a float type. */
wn_grid wn_grid_of(wn_type type);

/* A zeroed one has compared nothing. */
typedef struct {
    size_t count, exact, misses;
    double signal, noise; /* sums of squares */
    double worst_error;

    /* The element that uses most of its allowance. */
    double worst_share, actual, expected;
    size_t index;
} wn_comparison;

/* The tensors have the same number of elements. One that is not finite misses. */
wn_comparison wn_compare(const wn_tensor *actual, const wn_tensor *expected, wn_grid grid);

/* The same for an answer whose elements are all `value`. */
wn_comparison wn_compare_constant(double value, const wn_tensor *expected, wn_grid grid);

void wn_comparison_merge(wn_comparison *total, const wn_comparison *part);

/* The signal-to-noise ratio in decibels; infinite for an exact result. */
double wn_comparison_snr(const wn_comparison *comparison);

/* The element-wise gate, or in its place that ratio if `min_snr` is above 0. */
bool wn_comparison_passes(const wn_comparison *comparison, double min_snr);

/* Either of the two. */
bool wn_comparison_accepted(const wn_comparison *comparison, double min_snr);

/* Adds "elements", "differing", "misses", "exact_fraction", "worst_error" and "snr_db" (null if
 * exact). */
wn_status wn_comparison_record(const wn_comparison *comparison, json_t *object);

/* WAVENN_GATE_FAILED, with the figures. The caller says what was compared. */
wn_status wn_gate_failure(const wn_comparison *comparison, wn_grid grid, double min_snr);

#endif
