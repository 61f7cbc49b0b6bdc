/* The four integer forms of a float mask, and the choice between them. */
#include <math.h>

#include "tools/mask/train.h"

static const struct {
    const char *name;
    wn_type input_type;
    bool per_channel;
} forms[WN_MASK_CANDIDATES] = {{"u8-per-tensor", WAVENN_U8, false},
                               {"u8-per-channel", WAVENN_U8, true},
                               {"i8-per-tensor", WAVENN_I8, false},
                               {"i8-per-channel", WAVENN_I8, true}};

const char *wn_mask_candidate_name(int candidate) {
    return forms[candidate].name;
}

/* Rounded up to 8 significant bits. A 16-bit accumulator times such a scale is exact in float32,
 * so engines that requantise in floats, in doubles or in fixed point meet no near-ties. */
static float weight_scale(double largest_slope) {
    enum { BITS = 8 };
    int exponent = 0;
    double fraction = frexp(largest_slope / INT8_MAX, &exponent);
    return (float)ldexp(ceil(ldexp(fraction, BITS)), exponent - BITS);
}

wn_mask wn_mask_candidate(const wn_mask_source *source, int candidate) {
    wn_mask mask = {forms[candidate].input_type, forms[candidate].per_channel};
    float largest = 0;
    for (int bin = 0; bin < WN_BINS; bin++)
        largest = fmaxf(largest, source->slopes[bin]);
    for (int bin = 0; bin < WN_BINS; bin++) {
        mask.scales[bin] = weight_scale(mask.per_channel ? source->slopes[bin] : largest);
        mask.accumulator_scales[bin] = WN_MASK_FEATURE_SCALE * mask.scales[bin];
        wn_element_store(WAVENN_I8, mask.weights, (size_t)bin,
                         (double)source->slopes[bin] / mask.scales[bin]);
        wn_element_store(WAVENN_I32, mask.biases, (size_t)bin,
                         (double)source->offsets[bin] / mask.accumulator_scales[bin]);
    }
    return mask;
}

int wn_mask_choose(const wn_mask_errors validation[WN_MASK_CANDIDATES]) {
    int best = 0;
    for (int candidate = 1; candidate < WN_MASK_CANDIDATES; candidate++) {
        const wn_mask_errors *rival = &validation[candidate], *leader = &validation[best];
        if (rival->mse < leader->mse ||
            (rival->mse == leader->mse && rival->max_error < leader->max_error))
            best = candidate;
    }
    return best;
}

wn_mask wn_mask_chosen(const wn_mask_training *training) {
    return wn_mask_candidate(&training->source, wn_mask_choose(training->validation));
}
