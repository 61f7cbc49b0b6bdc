/* The weights of a filter are rounded one after another, and those that are left make up for the
 * errors so far, as far as their inputs go together (GPTQ; Frantar et al., 2022). */
#include "compiler/quantise/weights.h"

#include <stdlib.h>

#include "compiler/passes/scales.h"

/* Inputs will differ from calibration's. So each tap is taken to vary by itself, by this share of
 * its own power and of the layer's mean variance. */
#define DAMPING 0.01

/* With fewer patches than this, a mean says more about the sample than about the layer. */
enum { LEAST_PATCHES_FOR_A_MEAN = 16 };

typedef struct {
    const wn_moments *moments;
    size_t filters, filters_per_group;
    const double *reals; /* [filters][taps] */
    double *powers;      /* [groups][taps]: what the square of an error at that tap costs */
    double trust;        /* in the covariances, from 0 to 1 */
    bool centred;        /* the bias takes the mean error */
    double lowest, highest;
    wn_rounded_weights *result;
    size_t scale_count;
} rounder;

static void weigh_taps(const rounder *self, double input_step) {
    const wn_moments *moments = self->moments;
    size_t count = moments->groups * moments->taps;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t group = i / moments->taps, tap = i % moments->taps;
        double mean = wn_moments_mean(moments, group, tap);
        double variance = fmax(wn_moments_covariance(moments, group, tap, tap), 0);
        self->powers[i] = (1 + DAMPING) * variance + (self->centred ? DAMPING : 1) * mean * mean;
        total += variance;
    }
    double least = (DAMPING + 1 - self->trust) * DAMPING * total / (double)count;
    for (size_t i = 0; i < count; i++)
        self->powers[i] += least + input_step * input_step / 12;
}

static const double *powers_of(const rounder *self, size_t filter) {
    return self->powers + filter / self->filters_per_group * self->moments->taps;
}

/* Both ends of a range are drawn in by one of these factors. */
enum { CLIPS = 24 };
#define CLIP_STEP 0.94

/* The range with the least error of rounding and clipping for these filters. */
static wn_range best_range(const rounder *self, size_t first, size_t count, bool symmetric) {
    size_t taps = self->moments->taps;
    wn_range all = {0}, best;
    for (size_t i = first * taps; i < (first + count) * taps; i++)
        all = (wn_range){WN_MIN(all.low, self->reals[i]), WN_MAX(all.high, self->reals[i])};
    double peak = fmax(-all.low, all.high), bounds[CLIPS], clipped[CLIPS] = {0}, power = 0;
    for (int i = 0; i < CLIPS; i++)
        bounds[i] = peak * pow(CLIP_STEP, i);
    for (size_t filter = first; filter < first + count; filter++) {
        const double *powers = powers_of(self, filter), *reals = self->reals + filter * taps;
        for (size_t tap = 0; tap < taps; tap++) {
            power += powers[tap];
            for (int i = CLIPS - 1; i >= 0 && fabs(reals[tap]) > bounds[i]; i--)
                clipped[i] += powers[tap] * pow(fabs(reals[tap]) - bounds[i], 2);
        }
    }
    double least = INFINITY;
    best = all;
    for (int i = 0; i < CLIPS; i++) {
        wn_range tried = {fmax(all.low, -bounds[i]), fmin(all.high, bounds[i])};
        double step =
            (symmetric ? 2 * bounds[i] : tried.high - tried.low) / (self->highest - self->lowest);
        double error = self->trust * self->trust * power * step * step / 12 + clipped[i];
        if (error < least) {
            least = error;
            best = tried;
        }
    }
    return best;
}

/* One block of one group's taps, the weightiest first. */
typedef struct {
    size_t tap;
    double power;
} ranked_tap;

typedef struct {
    ranked_tap *order;
    size_t size;
    double *matrix; /* [size][size]; row j says how much of tap j's error each later tap takes */
    double *targets;
} block;

static int weightiest_first(const void *left, const void *right) {
    const ranked_tap *a = left, *b = right;
    if (a->power != b->power)
        return a->power > b->power ? -1 : 1;
    return a->tap < b->tap ? -1 : 1;
}

/* The covariances become U of U D U', which is upper triangular with ones on its diagonal. */
static void factorise(const rounder *self, size_t group, const block *b) {
    size_t n = b->size;
    double *m = b->matrix;
    for (size_t j = 0; j < n; j++) {
        m[j * n + j] = b->order[j].power;
        for (size_t k = 0; k < j; k++)
            m[j * n + k] = self->trust * wn_moments_covariance(self->moments, group,
                                                               b->order[j].tap, b->order[k].tap);
    }
    for (size_t k = n; k-- > 0;) {
        const double *pivot = m + k * n;
        for (size_t j = 0; j < k; j++) {
            double share = pivot[k] > 0 ? pivot[j] / pivot[k] : 0;
            m[j * n + k] = share = isfinite(share) ? share : 0;
            for (size_t i = 0; i <= j; i++)
                m[j * n + i] -= share * pivot[i];
        }
    }
}

static void round_filter(const rounder *self, size_t filter, const block *b, double *shift) {
    const wn_rounded_weights *result = self->result;
    size_t taps = self->moments->taps, n = b->size, channel = filter % self->scale_count;
    double scale = result->storage.quant.scales[channel];
    double zero = result->storage.quant.zero_points[channel];
    const double *reals = self->reals + filter * taps;
    for (size_t j = 0; j < n; j++)
        b->targets[j] = reals[b->order[j].tap];
    for (size_t j = 0; j < n; j++) {
        size_t tap = b->order[j].tap;
        double stored = fmin(fmax(rint(b->targets[j] / scale) + zero, self->lowest), self->highest);
        double error = reals[tap] - (stored - zero) * scale;
        wn_element_store(result->storage.type, result->data, filter * taps + tap, stored);
        if (self->centred)
            *shift += error * wn_moments_mean(self->moments, filter / self->filters_per_group, tap);
        for (size_t k = j + 1; k < n; k++)
            b->targets[k] += error * b->matrix[j * n + k];
    }
}

static wn_status round_all(const rounder *self, double *shifts) {
    WN_SCRATCH(scratch);
    const wn_moments *moments = self->moments;
    block b;
    WN_NEW(&scratch, b.order, moments->block);
    WN_NEW(&scratch, b.matrix, moments->block * moments->block);
    WN_NEW(&scratch, b.targets, moments->block);
    for (size_t group = 0; group < moments->groups; group++)
        for (size_t first = 0; first < moments->taps; first += moments->block) {
            size_t filter = group * self->filters_per_group;
            b.size = WN_MIN(moments->block, moments->taps - first);
            for (size_t j = 0; j < b.size; j++)
                b.order[j] = (ranked_tap){first + j, powers_of(self, filter)[first + j]};
            qsort(b.order, b.size, sizeof *b.order, weightiest_first);
            factorise(self, group, &b);
            for (; filter < (group + 1) * self->filters_per_group; filter++)
                round_filter(self, filter, &b, &shifts[filter]);
        }
    return WN_OK;
}

static wn_status choose_scales(wn_arena *arena, const rounder *self, wn_type type,
                               double input_step, const double *shifts) {
    WN_SCRATCH(scratch);
    size_t count = self->scale_count, filters = self->filters / count;
    wn_range *ranges;
    WN_NEW(&scratch, ranges, count);
    for (size_t i = 0; i < count; i++)
        ranges[i] = best_range(self, i * filters, filters, type != WAVENN_U8);
    return wn_weights_storage(arena, self->moments->conv, type, input_step, shifts, ranges, count,
                              &self->result->storage);
}

wn_status wn_round_weights(wn_arena *arena, const wn_moments *moments, wn_type type,
                           bool per_channel, double input_step, double *shifts,
                           wn_rounded_weights *out_weights) {
    WN_SCRATCH(scratch);
    const wn_value *weights = moments->conv->inputs[1];
    size_t filters = (size_t)weights->shape.dims[0],
           related = WN_MIN(moments->block, moments->taps);
    rounder self = {moments,
                    filters,
                    filters / moments->groups,
                    .centred = moments->patches >= LEAST_PATCHES_FOR_A_MEAN,
                    .lowest = type == WAVENN_U8 ? 0 : -wn_type_highest(type),
                    .highest = wn_type_highest(type),
                    .result = out_weights,
                    .scale_count = per_channel ? filters : 1};
    if (self.centred)
        self.trust = (double)moments->patches / (double)(moments->patches + related);
    WN_TRY(wn_finite_reals(&scratch, weights, &self.reals));
    WN_NEW(&scratch, self.powers, moments->groups * moments->taps);
    WN_NEED(out_weights->data = wn_arena_alloc(arena, filters * moments->taps, wn_type_size(type)));
    weigh_taps(&self, input_step);
    WN_TRY(choose_scales(arena, &self, type, input_step, shifts));
    return round_all(&self, shifts);
}
