/* Measures of speech against its clean original. Both signals are mono, aligned and equally long.
 */
#ifndef WN_SIGNAL_QUALITY_H
#define WN_SIGNAL_QUALITY_H

#include "base/status.h"

double wn_energy(const float *samples, size_t count);

/* From -1 to 1, with the means removed. */
double wn_correlation(const float *x, const float *y, size_t count);

/* The scale-invariant signal-to-distortion ratio in dB, with the means removed. Always finite. */
double wn_si_sdr(const float *clean, const float *estimate, size_t count);

#endif
