#include "compiler/quantise/histogram.h"

#include <math.h>

enum { NEGATIVE = WN_HISTOGRAM_BINS / 2, STEPS_OF_A_BYTE = 255 };

/* The share of values that each end of a percentile range leaves out. */
#define TAIL 1e-4

/* From so many numbers on, the best range lies within those that were seen. */
#define AMPLE 16384.0
#define MOST_ROOM 2.0

static double centre_of(size_t bin) {
    uint32_t bits = (uint32_t)(2 * bin + 1) << (31 - WN_HISTOGRAM_BITS);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double clamped(double x, wn_range bounds) {
    return fmin(fmax(x, bounds.low), bounds.high);
}

void wn_histogram_merge(wn_histogram *total, const wn_histogram *part, wn_range bounds) {
    total->range.low = fmin(total->range.low, clamped(part->range.low, bounds));
    total->range.high = fmax(total->range.high, clamped(part->range.high, bounds));
    for (size_t bin = 0; bin < WN_HISTOGRAM_BINS; bin++) {
        float number = part->bins[bin] ? (float)clamped(centre_of(bin), bounds) : 0;
        if (number != 0)
            total->bins[wn_histogram_bin(number)] += part->bins[bin];
    }
}

/* The bins that hold anything, in ascending order. */
typedef struct {
    double centre, count;
} bar;

typedef struct {
    bar *items;
    size_t count;
    double total;
} bars;

static wn_status list_bars(wn_arena *arena, const wn_histogram *histogram, bars *list) {
    for (size_t place = 0; place < WN_HISTOGRAM_BINS; place++) {
        size_t bin = place < NEGATIVE ? WN_HISTOGRAM_BINS - 1 - place : place - NEGATIVE;
        if (!histogram->bins[bin])
            continue;
        bar next = {centre_of(bin), (double)histogram->bins[bin]};
        WN_APPEND(arena, list->items, list->count, next);
        list->total += next.count;
    }
    return WN_OK;
}

static double tail_edge(const bars *list, bool upper) {
    double passed = 0;
    for (size_t i = 0; i < list->count; i++) {
        const bar *next = &list->items[upper ? list->count - 1 - i : i];
        passed += next->count;
        if (passed > TAIL * list->total)
            return next->centre * (1 + 1.0 / 128);
    }
    return 0;
}

/* What clipping and rounding add to the squared error. A number below half a step is lost whole. */
static double squared_error(const bars *list, const double *ends) {
    double step = (ends[1] - ends[0]) / STEPS_OF_A_BYTE, error = 0;
    for (const bar *next = list->items; next < list->items + list->count; next++) {
        double x = next->centre, beyond = WN_MAX(WN_MAX(ends[0] - x, x - ends[1]), 0);
        double rounding = fabs(x) < step / 2 ? x * x : step * step / 12;
        error += next->count * (rounding + beyond * beyond);
    }
    return error;
}

/* Draws in each end in turn, by steps of 4%. */
static wn_range least_error_range(const bars *list, wn_range seen) {
    enum { ROUNDS = 3, STEPS = 80 };
    const double full[2] = {seen.low, seen.high};
    double ends[2] = {seen.low, seen.high}, best = squared_error(list, ends);
    for (int round = 0; round < ROUNDS; round++) {
        int side = round % 2 == 0;
        double tried[2] = {ends[0], ends[1]};
        for (int step = 0; step < STEPS && full[side] != 0; step++) {
            tried[side] = full[side] * pow(0.96, step);
            double error = squared_error(list, tried);
            if (error < best) {
                best = error;
                ends[side] = tried[side];
            }
        }
    }
    return (wn_range){ends[0], ends[1]};
}

wn_status wn_histogram_range(const wn_histogram *histogram, wn_range_method method,
                             wn_range *out_range) {
    WN_SCRATCH(scratch);
    bars list = {0};
    wn_range seen = *out_range = histogram->range;
    WN_TRY(list_bars(&scratch, histogram, &list));
    if (list.count && method == WN_RANGE_PERCENTILE)
        *out_range = (wn_range){clamped(tail_edge(&list, false), seen),
                                clamped(tail_edge(&list, true), seen)};
    else if (list.count && method == WN_RANGE_MSE)
        *out_range = least_error_range(&list, seen);
    return WN_OK;
}

/* The largest of n numbers with an exponential tail grows as the logarithm of n. */
double wn_histogram_room(const wn_histogram *histogram) {
    double count = 0;
    for (size_t bin = 0; bin < WN_HISTOGRAM_BINS; bin++)
        count += (double)histogram->bins[bin];
    return count < 2 ? 1 : fmin(fmax(log(AMPLE) / log(count), 1), MOST_ROOM);
}
