/* How intelligible speech is beside its clean original. Both are mono, aligned and equally long. */
#ifndef WN_MEDIA_STOI_H
#define WN_MEDIA_STOI_H

#include "base/status.h"

/* Short-time objective intelligibility (Taal and others, 2011), at most 1. Refuses a `clean` with
 * less than 0.4 s of sound. */
wn_status wn_stoi(const float *clean, const float *estimate, size_t count, int rate,
                  double *out_score);

#endif
