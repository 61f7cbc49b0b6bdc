#include "signal/quality.h"

#include <float.h>
#include <math.h>

double wn_energy(const float *samples, size_t count) {
    double energy = 0;
    for (size_t i = 0; i < count; i++)
        energy += (double)samples[i] * samples[i];
    return energy;
}

/* Sums of products of two signals, each less its mean. */
typedef struct {
    double xx, xy, yy;
} moments;

static moments centred_moments(const float *x, const float *y, size_t count) {
    double x_mean = 0, y_mean = 0;
    for (size_t i = 0; i < count; i++) {
        x_mean += x[i];
        y_mean += y[i];
    }
    x_mean /= (double)count;
    y_mean /= (double)count;
    moments sums = {0};
    for (size_t i = 0; i < count; i++) {
        sums.xx += (x[i] - x_mean) * (x[i] - x_mean);
        sums.xy += (x[i] - x_mean) * (y[i] - y_mean);
        sums.yy += (y[i] - y_mean) * (y[i] - y_mean);
    }
    return sums;
}

double wn_correlation(const float *x, const float *y, size_t count) {
    moments sums = centred_moments(x, y, count);
    return sums.xy / (sqrt(sums.xx * sums.yy) + DBL_MIN);
}

double wn_si_sdr(const float *clean, const float *estimate, size_t count) {
    double explained = pow(wn_correlation(clean, estimate, count), 2);
    return 10 * log10(fmax(explained, DBL_EPSILON) / fmax(1 - explained, DBL_EPSILON));
}
