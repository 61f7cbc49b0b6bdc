/* The hardware draws straight lines between its points. Between integers, their values are moved
 * until those lines round as the function does, or come as near to that as they can. For floats
 * they move only where a line would stray too far, as at a corner between two points. */
#include "compiler/passes/table_fit.h"

#include <math.h>

#include "compiler/passes/edit.h"
#include "session/gate.h"

/* Half of the qualification gate, both absolute and relative. */
#define TOLERANCE 0.01
/* In steps of the result: how far from a tie the hardware's own rounding cannot reach it. */
#define MARGIN (1.0 / 32)

enum { POINTS = WN_TABLE_ENTRIES, SAMPLES = WN_TABLE_SAMPLES, MOST_SWEEPS = 64 };

static float scale_of(const wn_value *value) {
    return value->quant.count ? value->quant.scales[0] : 1;
}

static void place(wn_table_samples *samples, int index, const wn_value *root, const float *steps,
                  int below, double at) {
    double low, high, real = at * scale_of(root);
    wn_real_range(root, &low, &high);
    samples->reals[index] = real;
    samples->below[index] = below;
    samples->along[index] =
        at == steps[below] ? 0 : (at - steps[below]) / (steps[below + 1] - steps[below]);
    samples->occurs[index] = real >= low && real <= high && (!root->quant.count || at == rint(at));
}

void wn_table_sample(const wn_value *root, wn_table_samples *out_samples) {
    enum { MOST_BYTE_STEPS = 256 };
    float steps[POINTS];
    int count = POINTS;
    *out_samples = (wn_table_samples){0};
    wn_table_points(1, steps);
    for (int i = 0; i < POINTS; i++) {
        place(out_samples, i, root, steps, i, steps[i]);
        if (i + 1 == POINTS || steps[i] == steps[i + 1])
            continue;
        if (wn_type_size(root->type) > 1)
            place(out_samples, count++, root, steps, i, (steps[i] + steps[i + 1]) / 2.0);
        else if (fabsf(steps[i]) <= MOST_BYTE_STEPS)
            for (int at = (int)floorf(steps[i]) + 1; (float)at < steps[i + 1]; at++)
                place(out_samples, count++, root, steps, i, at);
    }
}

static double drawn(const wn_table_samples *samples, int index, const double *values) {
    const double *ends = values + samples->below[index], along = samples->along[index];
    return along == 0 ? ends[0] : ends[0] + along * (ends[1] - ends[0]);
}

static double clamped(double number, double low, double high) {
    return isnan(number) ? 0 : fmax(low, fmin(number, high));
}

typedef struct {
    double step, low, high;
} grid;

static double tolerance_at(double wanted) {
    return TOLERANCE * (1 + fabs(wanted));
}

/* What must be added to `got` for it to be stored as `wanted` is, or for a float to be near enough.
 * It aims at twice the margin, since the sweeps only approach their aim. */
static double shortfall(grid result, double wanted, double got) {
    if (result.step == 0) {
        double reach = (1 - 4 * MARGIN) * tolerance_at(wanted);
        return fabs(wanted) <= result.high ? clamped(got, wanted - reach, wanted + reach) - got : 0;
    }
    double stored = rint(clamped(wanted, result.low, result.high) / result.step) * result.step;
    double reach = (0.5 - 2 * MARGIN) * result.step;
    double least = stored < result.low + reach ? -INFINITY : stored - reach;
    double most = stored > result.high - reach ? INFINITY : stored + reach;
    return clamped(got, least, most) - got;
}

/* Each point moves by the mean of what the samples beside it lack. Returns whether any did. */
static bool sweep(const wn_table_samples *samples, const double *results, grid result,
                  double *values) {
    double moves[POINTS + 1] = {0}, shares[POINTS + 1] = {0};
    bool any = false;
    for (int i = 0; i < SAMPLES; i++) {
        double got = drawn(samples, i, values);
        double lack = samples->occurs[i] ? shortfall(result, results[i], got) : 0;
        any |= fabs(lack) > MARGIN * (result.step > 0 ? result.step : tolerance_at(results[i]));
        for (int side = 0; lack != 0 && side < 2; side++) {
            double share = side ? samples->along[i] : 1 - samples->along[i];
            moves[samples->below[i] + side] += share * lack;
            shares[samples->below[i] + side] += share;
        }
    }
    for (int i = 0; any && i < POINTS; i++)
        values[i] += shares[i] > 0 ? moves[i] / shares[i] : 0;
    return any;
}

static bool follows(const wn_table_samples *samples, const double *results, grid result,
                    const double *values) {
    for (int i = POINTS; i < SAMPLES; i++) {
        if (!samples->occurs[i] || isnan(results[i]) ||
            (result.step == 0 && fabs(results[i]) > result.high))
            continue;
        double wanted = clamped(results[i], result.low, result.high);
        double error = clamped(drawn(samples, i, values), result.low, result.high) - wanted;
        if (!(fabs(error) <= 2 * result.step + tolerance_at(wanted)))
            return false;
    }
    return true;
}

void wn_table_fit(const wn_table_samples *samples, const double *results, const wn_value *root,
                  const wn_value *value, wn_table *out_table) {
    grid result = {value->quant.count ? value->quant.scales[0] : 0};
    wn_real_range(value, &result.low, &result.high);
    double values[POINTS], most = WN_LARGEST_HALF * fmax(1, result.step);
    for (int i = 0; i < POINTS; i++)
        values[i] = clamped(results[i], -most, most);
    bool moves = (root->quant.count && value->quant.count) ||
                 (!value->quant.count && !follows(samples, results, result, values));
    for (int i = 0; moves && i < MOST_SWEEPS; i++)
        if (!sweep(samples, results, result, values))
            break;
    wn_table_points(scale_of(root), out_table->points);
    for (int i = 0; i < POINTS; i++)
        out_table->values[i] = (float)values[i];
    out_table->faithful = follows(samples, results, result, values);
}
