/* One tensor against its reference, element by element. */
#ifndef WN_SESSION_GATE_H
#define WN_SESSION_GATE_H

#include "base/json.h"
#include "session/thresholds.h"

/* The NPU reads what is smaller as zero. Under the third, that costs a signal 30 dB or more. */
#define WN_LARGEST_HALF 65504.0
#define WN_SMALLEST_HALF 0x1p-14
#define WN_FAINT_HALF (64 * WN_SMALLEST_HALF)

/* A mask too large for FP16 enters and leaves the NPU as its lowest number. */
static inline double wn_mask_for_half(double real) {
    return real <= WN_VAST_MASK ? -WN_LARGEST_HALF : real;
}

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
    size_t masked; /* at or below the lowest FP16 in both, which counts as exact and as no signal */
    double signal, noise; /* sums of squares */
    double worst_error;

    /* The element that uses most of its allowance. */
    double worst_share, actual, expected;
    size_t index;
} wn_comparison;

/* The tensors have the same number of elements. One that is not finite misses. */
wn_comparison wn_compare(const wn_tensor *actual, const wn_tensor *expected, wn_grid grid);

void wn_comparison_merge(wn_comparison *total, const wn_comparison *part);

/* The signal-to-noise ratio in decibels; infinite for an exact result. */
double wn_comparison_snr(const wn_comparison *comparison);

/* Adds "elements", "differing", "misses", "exact_fraction", "worst_error" and "snr_db" (null if
 * exact). */
wn_status wn_comparison_record(const wn_comparison *comparison, json_t *object);

#endif
