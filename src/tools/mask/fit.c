/* Gradient descent on the mask's 962 parameters, straight through its quantisers. */
#include <math.h>

#include "tools/mask/train.h"

enum { STEPS = 2000, VALIDATE_EVERY = 50 };
static const double learning_rate = 0.01, smoothness = 1e-4, least_slope = 1e-4;

/* The gain that each logit byte gives, and the derivative of the curve that it was rounded from. */
typedef struct {
    double gain[WN_MASK_LEVELS], derivative[WN_MASK_LEVELS];
} gain_curve;

typedef struct {
    double slopes[WN_BINS], offsets[WN_BINS];
} affine;

typedef struct {
    double value, mean, variance;
} parameter;

static gain_curve make_curve(void) {
    wn_erf_table table = wn_mask_erf_table();
    gain_curve curve;
    for (int level = 0; level < WN_MASK_LEVELS; level++) {
        double logit = (double)(level - WN_MASK_ZERO) * WN_MASK_LOGIT_SCALE;
        curve.gain[level] = wn_mask_gain(table.bytes[level]);
        bool floored = curve.gain[level] <= WN_MASK_LEAST_GAIN;
        curve.derivative[level] = floored ? 0 : exp(-logit * logit) / sqrt(M_PI);
    }
    return curve;
}

/* The penalty on steps between neighbouring bins. Adds its share to `gradient`. */
static double roughness(const double *values, double *gradient) {
    double weight = smoothness / (WN_BINS - 1), penalty = 0;
    for (int bin = 1; bin < WN_BINS; bin++) {
        double step = values[bin] - values[bin - 1];
        penalty += weight * step * step;
        gradient[bin] += 2 * weight * step;
        gradient[bin - 1] -= 2 * weight * step;
    }
    return penalty;
}

static double loss(const gain_curve *curve, const wn_mask_targets *targets, const affine *model,
                   affine *out_gradient) {
    *out_gradient = (affine){0};
    double error = 0, count = 0;
    for (int bin = 0; bin < WN_BINS; bin++)
        for (int level = 0; level < WN_MASK_LEVELS; level++) {
            const struct wn_mask_cell *cell = &targets->cells[bin][level];
            double feature = (double)(level - WN_MASK_ZERO) * WN_MASK_FEATURE_SCALE;
            double logit = model->slopes[bin] * feature + model->offsets[bin];
            uint8_t byte = wn_mask_byte(logit / WN_MASK_LOGIT_SCALE);
            double gain = curve->gain[byte];
            double pull = 2 * (cell->count * gain - cell->sum) * curve->derivative[byte];
            error += gain * (cell->count * gain - 2 * cell->sum) + cell->squares;
            count += cell->count;
            out_gradient->slopes[bin] += pull * feature;
            out_gradient->offsets[bin] += pull;
        }
    for (int bin = 0; bin < WN_BINS; bin++) {
        out_gradient->slopes[bin] /= count;
        out_gradient->offsets[bin] /= count;
    }
    return error / count + roughness(model->slopes, out_gradient->slopes) +
           roughness(model->offsets, out_gradient->offsets);
}

static void adam_step(parameter *learned, double gradient, int step) {
    learned->mean = 0.9 * learned->mean + 0.1 * gradient;
    learned->variance = 0.999 * learned->variance + 0.001 * gradient * gradient;
    double mean = learned->mean / (1 - pow(0.9, step));
    double variance = learned->variance / (1 - pow(0.999, step));
    learned->value -= learning_rate * mean / (sqrt(variance) + 1e-8);
}

static void keep(const affine *model, int step, double validation_loss, wn_mask_source *source) {
    for (int bin = 0; bin < WN_BINS; bin++) {
        source->slopes[bin] = (float)model->slopes[bin];
        source->offsets[bin] = (float)model->offsets[bin];
    }
    source->best_step = step;
    source->final_loss = validation_loss;
}

void wn_mask_fit(const wn_mask_targets *training, const wn_mask_targets *validation,
                 const wavenn_reporter *reporter, wn_mask_source *source) {
    gain_curve curve = make_curve();
    /* A slope is the softplus of what is learned, so that more signal never means less gain. */
    parameter raw_slopes[WN_BINS], offsets[WN_BINS] = {0};
    affine model = {0}, gradient;
    for (int bin = 0; bin < WN_BINS; bin++) {
        model.slopes[bin] = 1;
        raw_slopes[bin] = (parameter){log(expm1(1 - least_slope))};
    }
    source->initial_loss = loss(&curve, validation, &model, &gradient);
    keep(&model, 0, source->initial_loss, source);
    for (int step = 1; step <= STEPS; step++) {
        loss(&curve, training, &model, &gradient);
        for (int bin = 0; bin < WN_BINS; bin++) {
            double softplus_derivative = 1 / (1 + exp(-raw_slopes[bin].value));
            adam_step(&raw_slopes[bin], gradient.slopes[bin] * softplus_derivative, step);
            adam_step(&offsets[bin], gradient.offsets[bin], step);
            model.slopes[bin] = log1p(exp(raw_slopes[bin].value)) + least_slope;
            model.offsets[bin] = offsets[bin].value;
        }
        if (step % VALIDATE_EVERY)
            continue;
        double validation_loss = loss(&curve, validation, &model, &gradient);
        if (validation_loss < source->final_loss)
            keep(&model, step, validation_loss, source);
        wn_progress(reporter, "fitting", (double)step / STEPS);
    }
}
