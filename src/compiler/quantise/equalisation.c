#include "compiler/quantise/equalisation.h"

#include <math.h>

#include "compiler/passes/regions.h"
#include "session/thresholds.h"

/* Neighbouring regions share weights, so it takes a few sweeps to settle. */
enum { SWEEPS = 4 };

/* A channel that is dead, or was silent during calibration, must not be blown up without end. */
#define LARGEST_FACTOR 1024.0
#define LEAST_SHARE 1e-4

/* A channel is raised to no more than this share of a Clip's bound, for inputs yet unseen. */
#define CLIP_SHARE 0.5

/* Those may reach this many deviations above its mean, and more where few numbers show them. */
#define DEVIATIONS 4.0
#define FEW_NUMBERS 16.0

typedef struct {
    const wn_region *region;
    const wn_observation *seen;
    double *totals; /* the factors so far */
} progress;

/* Raises each share to that of the channel's peak in the largest of them. */
static void merge_shares(const double *peaks, size_t count, double *shares) {
    double largest = 0;
    for (size_t c = 0; c < count; c++)
        largest = fmax(largest, peaks[c]);
    for (size_t c = 0; c < count; c++)
        shares[c] = fmax(shares[c], largest > 0 ? fmax(peaks[c] / largest, LEAST_SHARE) : 1);
}

static wn_status weight_shares(wn_arena *arena, const wn_region *region, bool writes,
                               double **out_shares) {
    WN_NEW(arena, *out_shares, region->channels);
    for (size_t i = 0; i < (writes ? region->writer_count : region->reader_count); i++) {
        double *peaks;
        WN_NEW(arena, peaks, region->channels);
        wn_channel_peaks((writes ? region->writers : region->readers)[i], writes, peaks);
        merge_shares(peaks, region->channels, *out_shares);
    }
    return WN_OK;
}

/* Only what the readers get counts: a value before its Relu takes the Relu's range. */
static wn_status merge_activation_shares(wn_arena *arena, const progress *p, double *shares) {
    double *peaks;
    WN_NEW(arena, peaks, p->region->channels);
    for (size_t i = 0; i < p->region->reader_count; i++) {
        const double *seen = p->seen[p->region->readers[i]->inputs[0]->id].channel_peaks;
        for (size_t c = 0; c < p->region->channels; c++)
            peaks[c] = seen[c] / p->totals[c];
        merge_shares(peaks, p->region->channels, shares);
    }
    return WN_OK;
}

/* By what goes into the Clip too, which says something even of a channel that was never open. */
static double reach_of(const progress *p, const wn_node *clip, size_t channel) {
    const wn_observation *in = &p->seen[clip->inputs[0]->id];
    if (in->count < WN_LEAST_SAMPLES)
        return INFINITY;
    double spread =
        DEVIATIONS * sqrt(wn_channel_variance(in, channel) * (1 + FEW_NUMBERS / in->count));
    return fmax(p->seen[clip->outputs[0]->id].channel_peaks[channel],
                in->channel_sums[channel] / in->count + spread);
}

/* A channel that comes near a Clip's bound stays as it is, and no other is raised that far. */
static double allowed_factor(const progress *p, size_t channel, double factor) {
    factor = fmin(fmax(factor, 1 / LARGEST_FACTOR), LARGEST_FACTOR);
    for (size_t i = 0; i < p->region->value_count; i++) {
        const wn_value *value = p->region->values[i];
        const wn_value *high = wn_node_input(value->producer, 2);
        if (value->producer->op != WN_OP_Clip || !high)
            continue;
        double bound = CLIP_SHARE * wn_element_load(high->type, high->data, 0);
        double peak = reach_of(p, value->producer, channel);
        if (peak >= bound)
            return 1;
        factor = fmax(factor, peak / bound);
    }
    return factor;
}

static wn_status equalise_region(wn_graph *graph, const progress *p, wn_equalise_method method) {
    WN_SCRATCH(scratch);
    size_t channels = p->region->channels;
    double *written, *read, *factors, largest = 0;
    WN_TRY(weight_shares(&scratch, p->region, true, &written));
    WN_TRY(weight_shares(&scratch, p->region, false, &read));
    if (method == WN_EQUALISE_ACTIVATIONS)
        WN_TRY(merge_activation_shares(&scratch, p, written));
    WN_NEW(&scratch, factors, channels);
    for (size_t c = 0; c < channels; c++) {
        factors[c] = p->totals[c] * sqrt(written[c] / read[c]);
        /* Only ratios matter. The anchor is a channel that has to stay, or else a strong one. */
        if (allowed_factor(p, c, 2) == 1 || written[c] == 1)
            largest = fmax(largest, factors[c]);
    }
    for (size_t c = 0; c < channels; c++) {
        double total = (float)allowed_factor(p, c, factors[c] / largest);
        factors[c] = total / p->totals[c];
        p->totals[c] = total;
    }
    wn_region_divide(graph, p->region, factors);
    return WN_OK;
}

wn_status wn_equalisation_choose(wn_arena *arena, const wn_graph *graph, const wn_observation *seen,
                                 wn_equalise_method method, wn_equalisation *out_equalisation) {
    WN_SCRATCH(scratch);
    wn_graph *copy;
    wn_regions regions;
    progress *all;
    *out_equalisation = (wn_equalisation){0};
    WN_TRY(wn_graph_clone(&scratch, graph, &copy));
    WN_TRY(wn_regions_find(&scratch, copy, &regions));
    if (!regions.count || method == WN_EQUALISE_NONE)
        return WN_OK;
    WN_NEW(&scratch, all, regions.count);
    for (size_t i = 0; i < regions.count; i++) {
        all[i] = (progress){&regions.items[i], seen};
        WN_NEW(arena, all[i].totals, regions.items[i].channels);
        for (size_t c = 0; c < regions.items[i].channels; c++)
            all[i].totals[c] = 1;
    }
    for (size_t i = 0; i < SWEEPS * regions.count; i++)
        WN_TRY(equalise_region(copy, &all[i % regions.count], method));
    for (size_t i = 0; i < regions.count; i++) {
        wn_region_factors chosen = {regions.items[i].values[0]->id, regions.items[i].channels,
                                    all[i].totals};
        WN_APPEND(arena, out_equalisation->regions, out_equalisation->count, chosen);
    }
    return wn_graph_tidy(copy);
}
