/* A denoising stream as a filter: a sample out for each sample in, a fixed number of samples late.
 * The sound as it came is delayed alike, so that it can be mixed in, or stand in for the model's.
 */
#ifndef WN_LADSPA_FILTER_H
#define WN_LADSPA_FILTER_H

#include <wavenn/denoise.h>

typedef struct wn_filter wn_filter;

/* Takes `stream`, which has no attenuation limit of its own. NULL without memory. */
wn_filter *wn_filter_create(wavenn_stream *stream);
void wn_filter_destroy(wn_filter *filter); /* which may be NULL */

size_t wn_filter_latency(const wn_filter *filter);
void wn_filter_reset(wn_filter *filter);

typedef struct {
    float noisy_share; /* of the output, from 0 to 1 */
    bool rests;        /* the model is to be faded out and then left alone */
} wn_filter_setting;

/* `output` may be `input`. A sample that is no sound, such as NaN, counts as 0. */
void wn_filter_run(wn_filter *filter, wn_filter_setting setting, const float *input, float *output,
                   size_t count);

#endif
