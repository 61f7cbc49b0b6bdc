/* How a value's numbers are spread, and the range that rounds them best. */
#ifndef WN_COMPILER_QUANTISE_HISTOGRAM_H
#define WN_COMPILER_QUANTISE_HISTOGRAM_H

#include <string.h>

#include "compiler/passes/scales.h"

/* A bin holds the numbers that share a sign, an exponent and the six leading bits of a float32. So
 * one pass is enough, whatever the range turns out to be. Zeros, which any scale keeps, are left
 * out. */
enum { WN_HISTOGRAM_BITS = 15, WN_HISTOGRAM_BINS = 1 << WN_HISTOGRAM_BITS };

typedef struct {
    wn_range range; /* holds zero */
    uint64_t *bins;
} wn_histogram;

static inline size_t wn_histogram_bin(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits >> (32 - WN_HISTOGRAM_BITS);
}

/* Numbers of `part` that lie outside `bounds`, which hold zero, count as the nearer bound. */
void wn_histogram_merge(wn_histogram *total, const wn_histogram *part, wn_range bounds);

typedef enum {
    WN_RANGE_MINMAX,
    WN_RANGE_PERCENTILE,
    WN_RANGE_MSE,
    WN_RANGE_METHODS
} wn_range_method;

/* For 8 bits. */
wn_status wn_histogram_range(const wn_histogram *histogram, wn_range_method method,
                             wn_range *out_range);

/* A few numbers do not show how far others will reach. This is the factor, 1 or more, by which a
 * range should exceed theirs. */
double wn_histogram_room(const wn_histogram *histogram);

#endif
