/* Each tensor that a strand stores, of values or of weights, adds noise by the square of its
 * largest channel in a band. What that noise does to the strand's readers is estimated for each
 * channel, and a band is cut in two for as long as that takes much of it away. */
#include "compiler/quantise/banding.h"

#include <stdlib.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/regions.h"
#include "compiler/passes/strands.h"

/* A band costs cycles. So it must halve the noise, of a strand that keeps less than this. */
#define ENOUGH_DB 33.0
#define LEAST_SAVING 2.0

/* Rounding's noise over the square of a peak, for a range that is half as wide again. */
#define NOISE_PER_PEAK (1.5 * 1.5 / 255 / 255 / 12)

/* Weights that make up for each other's errors leave about this share of the noise. */
#define LEFT_BY_ROUNDING 0.3

#define LARGEST_FACTOR 1024.0

/* By channel. */
typedef struct {
    const double *peaks;
    double *costs; /* the readers' noise for a unit of noise there */
} tensor;

typedef struct {
    wn_arena *arena;
    const wn_strand *strand;
    const wn_observation *seen;
    tensor *tensors;
    size_t tensor_count;
    double signal;        /* at the readers */
    double *reader_peaks; /* of their weights, as a share of each one's largest */
} model;

static const wn_value *last_value(const wn_strand *strand) {
    return strand->nodes[strand->node_count - 1]->outputs[0];
}

static double places_of(const wn_value *value) {
    return (double)wn_shape_count(&value->shape) / (double)value->shape.dims[1];
}

static wn_status add_reader(const model *self, wn_strand_reader reader, double *gains) {
    const wn_value *weights = reader.conv->inputs[1];
    size_t inputs = (size_t)weights->shape.dims[1], count = wn_shape_count(&weights->shape);
    size_t taps = count / inputs / (size_t)weights->shape.dims[0];
    double *peaks, largest = 0;
    double share =
        fmin(places_of(reader.conv->outputs[0]) / places_of(last_value(self->strand)), 1);
    WN_NEW(self->arena, peaks, inputs);
    wn_channel_peaks(reader.conv, false, peaks);
    for (size_t c = 0; c < inputs; c++)
        largest = fmax(largest, peaks[c]);
    for (size_t c = 0; c < self->strand->channels; c++) {
        size_t input = reader.offset + c;
        self->reader_peaks[c] = fmax(self->reader_peaks[c], peaks[input] / largest);
        for (size_t first = input * taps; first < count; first += inputs * taps)
            for (size_t i = first; i < first + taps; i++)
                gains[c] += share * pow(wn_real_at(weights, i), 2);
    }
    return WN_OK;
}

static wn_status add_tensor(model *self, const double *peaks, const double *gains) {
    tensor next = {peaks};
    WN_NEED(next.costs = wn_arena_copy(self->arena, gains, self->strand->channels * sizeof *gains));
    WN_APPEND(self->arena, self->tensors, self->tensor_count, next);
    return WN_OK;
}

static wn_status add_weights(model *self, const wn_node *conv, const double *gains) {
    const wn_moments *moments = self->seen[conv->outputs[0]->id].moments;
    double *peaks, power = 0;
    WN_NEW(self->arena, peaks, self->strand->channels);
    wn_channel_peaks(conv, true, peaks);
    WN_TRY(add_tensor(self, peaks, gains));
    for (size_t c = 0; c < self->strand->channels; c++) {
        if (c < moments->groups)
            power = 0;
        for (size_t tap = 0; c < moments->groups && tap < moments->taps; tap++)
            power += fmax(wn_moments_covariance(moments, c, tap, tap), 0);
        self->tensors[self->tensor_count - 1].costs[c] *= LEFT_BY_ROUNDING * power;
    }
    return WN_OK;
}

/* Makes the gains of a stored value those of the convolution's result that it is a function of. */
static void pass_function(const model *self, const wn_value *from, const wn_value *to,
                          double *gains) {
    for (size_t c = 0; from != to && c < self->strand->channels; c++) {
        double before = wn_channel_variance(&self->seen[from->id], c);
        gains[c] *= before > 0 ? wn_channel_variance(&self->seen[to->id], c) / before : 0;
    }
}

static void pass_depthwise(const model *self, const wn_value *weights, double *gains) {
    size_t taps = wn_shape_count(&weights->shape) / (size_t)weights->shape.dims[0];
    for (size_t c = 0; c < self->strand->channels; c++) {
        double power = 0;
        for (size_t tap = 0; tap < taps; tap++)
            power += pow(wn_real_at(weights, c * taps + tap), 2);
        gains[c] *= power;
    }
}

/* From the readers back to the first convolution. */
static wn_status build_model(model *self, bool channel_scales) {
    const wn_strand *strand = self->strand;
    const wn_value *stored = last_value(strand);
    double *gains;
    WN_NEW(self->arena, gains, strand->channels);
    WN_NEW(self->arena, self->reader_peaks, strand->channels);
    for (size_t i = 0; i < strand->reader_count; i++)
        WN_TRY(add_reader(self, strand->readers[i], gains));
    for (size_t c = 0; c < strand->channels; c++)
        self->signal += gains[c] * wn_channel_variance(&self->seen[stored->id], c);
    for (size_t i = strand->node_count; i-- > 0;) {
        const wn_node *conv = strand->nodes[i];
        const wn_value *result = conv->outputs[0];
        if (conv->op != WN_OP_Conv)
            continue;
        WN_TRY(add_tensor(self, self->seen[stored->id].channel_peaks, gains));
        pass_function(self, result, stored, gains);
        if (result != stored && !wn_node_has(result->consumer, WN_TRAIT_CLAMPS))
            WN_TRY(add_tensor(self, self->seen[result->id].channel_peaks, gains));
        if (!channel_scales)
            WN_TRY(add_weights(self, conv, gains));
        if (i > 0)
            pass_depthwise(self, conv->inputs[1], gains);
        stored = conv->inputs[0];
    }
    return WN_OK;
}

typedef struct {
    size_t channel;
    double key;
} entry;

static int faintest_first(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->channel < b->channel ? -1 : 1;
}

static void sort_by(const tensor *by, entry *band, size_t count) {
    for (size_t i = 0; i < count; i++)
        band[i].key = by->peaks[band[i].channel];
    qsort(band, count, sizeof *band, faintest_first);
}

/* `noises[i]` becomes that of two bands which part before channel i; the first is of one band. */
static void measure_cuts(const model *self, const entry *band, size_t count, double *noises) {
    memset(noises, 0, count * sizeof *noises);
    for (const tensor *t = self->tensors; t < self->tensors + self->tensor_count; t++) {
        double peak = 0, cost = 0;
        for (size_t i = 0; i < count; i++) {
            noises[i] += NOISE_PER_PEAK * peak * peak * cost;
            peak = fmax(peak, t->peaks[band[i].channel]);
            cost += t->costs[band[i].channel];
        }
        peak = cost = 0;
        for (size_t i = count; i-- > 0;) {
            peak = fmax(peak, t->peaks[band[i].channel]);
            cost += t->costs[band[i].channel];
            noises[i] += NOISE_PER_PEAK * peak * peak * cost;
        }
    }
}

typedef struct {
    double saved;
    size_t band, first, at;
    const tensor *by;
} cut;

/* Returns whether a cut was worth making. `noises` is room for a number for each channel. */
static bool cut_once(const model *self, entry *channels, double *noises, wn_strand_bands *found) {
    cut best = {0};
    double total = 0;
    for (size_t band = 0, first = 0; band < found->count; first += found->bands[band++].count) {
        size_t count = found->bands[band].count;
        for (const tensor *t = self->tensors; t < self->tensors + self->tensor_count; t++) {
            sort_by(t, channels + first, count);
            measure_cuts(self, channels + first, count, noises);
            for (size_t at = 1; at < count; at++)
                if (noises[0] - noises[at] > best.saved)
                    best = (cut){noises[0] - noises[at], band, first, at, t};
        }
        total += noises[0];
    }
    if (!best.by || !(self->signal < total * pow(10, ENOUGH_DB / 10)) ||
        (total - best.saved) * LEAST_SAVING > total)
        return false;
    wn_band *band = &found->bands[best.band];
    sort_by(best.by, channels + best.first, band->count);
    memmove(band + 1, band, (found->count++ - best.band) * sizeof *band);
    band[1].count -= band[0].count = best.at;
    return true;
}

/* As in equalisation, values and the weights that read them meet half way. Only a table can take a
 * factor for nothing, and a power of two is exact. */
static void choose_factors(const model *self, wn_strand_bands *found) {
    const wn_value *last = last_value(self->strand);
    const double *peaks = self->seen[last->id].channel_peaks;
    bool is_table =
        last->producer->op != WN_OP_Conv && !wn_node_has(last->producer, WN_TRAIT_CLAMPS);
    double values[WN_MOST_BANDS] = {0}, weights[WN_MOST_BANDS] = {0};
    size_t loudest = 0;
    for (size_t band = 0, place = 0; band < found->count; band++) {
        for (size_t end = place + found->bands[band].count; place < end; place++) {
            values[band] = fmax(values[band], peaks[found->order[place]]);
            weights[band] = fmax(weights[band], self->reader_peaks[found->order[place]]);
        }
        loudest = values[band] > values[loudest] ? band : loudest;
    }
    for (size_t band = 0; band < found->count; band++) {
        double room = values[loudest] / values[band];
        double factor = fmin(sqrt(room * weights[band] / weights[loudest]), room);
        factor = isfinite(factor) && is_table ? fmin(fmax(factor, 1), LARGEST_FACTOR) : 1;
        found->bands[band].factor = exp2(floor(log2(factor)));
    }
}

static wn_status band_strand(wn_arena *arena, model *self, bool channel_scales,
                             wn_banding *banding) {
    const wn_strand *strand = self->strand;
    wn_strand_bands found = {strand->nodes[0]->outputs[0]->id, .bands = {{strand->channels}}, 1};
    entry *channels;
    double *noises;
    WN_TRY(build_model(self, channel_scales));
    WN_NEW(self->arena, channels, strand->channels);
    WN_NEW(self->arena, noises, strand->channels);
    for (size_t c = 0; c < strand->channels; c++)
        channels[c].channel = c;
    while (found.count < WN_MOST_BANDS && cut_once(self, channels, noises, &found))
        continue;
    if (found.count == 1)
        return WN_OK;
    WN_NEW(arena, found.order, strand->channels);
    for (size_t c = 0; c < strand->channels; c++)
        found.order[c] = channels[c].channel;
    choose_factors(self, &found);
    WN_APPEND(arena, banding->strands, banding->count, found);
    return WN_OK;
}

wn_status wn_banding_choose(wn_arena *arena, const wn_graph *graph, const wn_observation *seen,
                            bool channel_scales, wn_banding *out_banding) {
    *out_banding = (wn_banding){0};
    WN_EACH_NODE (node, graph) {
        WN_SCRATCH(scratch);
        wn_strand strand;
        WN_TRY(wn_strand_from(&scratch, node, &strand));
        if (strand.node_count)
            WN_TRY(
                band_strand(arena, &(model){&scratch, &strand, seen}, channel_scales, out_banding));
    }
    return WN_OK;
}
