#include "compiler/quantise/statistics.h"

#include <math.h>
#include <string.h>

#include "compiler/quantise/scores.h"
#include "graph/infer.h"
#include "oracle/oracle.h"

enum { NEGATIVE = WN_HISTOGRAM_BINS / 2, DROPPED_BITS = 17 };

/* The share of values that each end of a percentile range leaves out. */
#define TAIL 1e-4

/* The sample is as large as about a second of the oracle's work allows, within these bounds. */
#define SAMPLE_WORK 2e9
enum { LEAST_SAMPLE = 8, MOST_SAMPLE = 256, MACS_PER_ELEMENT = 30 };

static size_t bin_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> DROPPED_BITS;
}

static double centre_of(size_t bin) {
    uint32_t bits = (uint32_t)(2 * bin + 1) << (DROPPED_BITS - 1);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The bin at a place in ascending order. */
static size_t ascending(size_t place) {
    return place < NEGATIVE ? WN_HISTOGRAM_BINS - 1 - place : place - NEGATIVE;
}

void wn_histogram_merge(wn_histogram *total, const wn_histogram *part) {
    total->low = fmin(total->low, part->low);
    total->high = fmax(total->high, part->high);
    for (size_t bin = 0; bin < WN_HISTOGRAM_BINS; bin++)
        total->bins[bin] += part->bins[bin];
}

static double tail_edge(const wn_histogram *histogram, bool upper) {
    double count = 0, passed = 0;
    for (size_t bin = 0; bin < WN_HISTOGRAM_BINS; bin++)
        count += (double)histogram->bins[bin];
    for (size_t place = 0; place < WN_HISTOGRAM_BINS; place++) {
        size_t bin = ascending(upper ? WN_HISTOGRAM_BINS - 1 - place : place);
        passed += (double)histogram->bins[bin];
        if (passed > TAIL * count)
            return fmin(fmax(centre_of(bin) * (1 + 1.0 / 128), histogram->low), histogram->high);
    }
    return 0;
}

/* What clipping and rounding add to the squared error. A number below half a step is lost whole. */
static double squared_error(const wn_histogram *histogram, double low, double high, double levels) {
    double step = (high - low) / levels, error = 0;
    for (size_t bin = 0; bin < WN_HISTOGRAM_BINS; bin++) {
        if (!histogram->bins[bin])
            continue;
        double x = centre_of(bin), beyond = fmax(fmax(low - x, x - high), 0);
        double rounding = fabs(x) < step / 2 ? x * x : step * step / 12;
        error += (double)histogram->bins[bin] * (rounding + beyond * beyond);
    }
    return error;
}

/* Draws in each end in turn, by steps of 4%. */
static void least_error_range(const wn_histogram *histogram, double levels, double *ends) {
    enum { ROUNDS = 3, STEPS = 80 };
    const double full[2] = {histogram->low, histogram->high};
    double best = squared_error(histogram, ends[0], ends[1], levels);
    for (int round = 0; round < ROUNDS; round++) {
        int side = round % 2 == 0;
        double tried[2] = {ends[0], ends[1]};
        for (int step = 0; step < STEPS && full[side] != 0; step++) {
            tried[side] = full[side] * pow(0.96, step);
            double error = squared_error(histogram, tried[0], tried[1], levels);
            if (error < best) {
                best = error;
                ends[side] = tried[side];
            }
        }
    }
}

wn_scale wn_histogram_scale(const wn_histogram *histogram, wn_type type, wn_range_method method) {
    double ends[2] = {histogram->low, histogram->high};
    if (method == WN_RANGE_PERCENTILE) {
        ends[0] = tail_edge(histogram, false);
        ends[1] = tail_edge(histogram, true);
    } else if (method == WN_RANGE_MSE) {
        least_error_range(histogram, wn_type_highest(type) - wn_type_lowest(type), ends);
    }
    return wn_scale_for_range(type, ends[0], ends[1], false);
}

static size_t run_after(const wn_shape *shape, int axis) {
    size_t run = 1;
    for (int i = axis + 1; i < shape->rank; i++)
        run *= (size_t)shape->dims[i];
    return run;
}

static float float_at(const wn_tensor *tensor, size_t index) {
    if (tensor->type == WAVENN_F32)
        return ((const float *)tensor->data)[index];
    return (float)wn_element_load(tensor->type, tensor->data, index);
}

void wn_add_channel_means(const wn_tensor *tensor, int axis, double weight, double *means) {
    size_t count = wn_shape_count(&tensor->shape), run = run_after(&tensor->shape, axis);
    size_t channels = (size_t)tensor->shape.dims[axis];
    for (size_t row = 0, first = 0; first < count; row++, first += run) {
        double sum = 0;
        for (size_t i = first; i < first + run; i++)
            sum += float_at(tensor, i);
        means[row % channels] += sum * weight * (double)channels / (double)count;
    }
}

/* What is not finite, such as a mask of -infinity, has no part in a range. */
static void observe(const wn_tensor *tensor, wn_observation *seen) {
    wn_histogram *histogram = &seen->histogram;
    size_t count = wn_shape_count(&tensor->shape), run = run_after(&tensor->shape, 1);
    for (size_t row = 0, first = 0; first < count; row++, first += run) {
        float low = 0, high = 0;
        for (size_t i = first; i < first + run; i++) {
            float x = float_at(tensor, i);
            if (!isfinite(x))
                continue;
            histogram->bins[bin_of(x)] += x != 0;
            low = WN_MIN(low, x);
            high = WN_MAX(high, x);
        }
        histogram->low = fmin(histogram->low, low);
        histogram->high = fmax(histogram->high, high);
        if (seen->channel_peaks) {
            double *peak = &seen->channel_peaks[row % (size_t)tensor->shape.dims[1]];
            *peak = fmax(*peak, fmaxf(-low, high));
        }
    }
}

static wn_status prepare_observations(wn_arena *arena, const wn_graph *graph,
                                      wn_statistics *statistics) {
    WN_NEW(arena, statistics->values, graph->value_count);
    for (size_t id = 0; id < graph->value_count; id++) {
        const wn_value *value = graph->values[id];
        wn_observation *seen = &statistics->values[id];
        if (!wn_is_activation(value))
            continue;
        WN_NEW(arena, seen->histogram.bins, WN_HISTOGRAM_BINS);
        if (value->shape.rank > 2)
            WN_NEW(arena, seen->channel_peaks, (size_t)value->shape.dims[1]);
        if (value->producer && wn_takes_channel_bias(value->producer))
            WN_NEW(arena, seen->channel_means, (size_t)value->shape.dims[1]);
    }
    return WN_OK;
}

static size_t sample_size(const wn_graph *graph, size_t available) {
    double work = 1;
    for (const wn_node *node = graph->first; node; node = node->next) {
        work += (double)wn_node_macs(node);
        if (node->outputs[0])
            work += MACS_PER_ELEMENT * (double)wn_shape_count(&node->outputs[0]->shape);
    }
    return WN_MIN(available, (size_t)fmin(fmax(SAMPLE_WORK / work, LEAST_SAMPLE), MOST_SAMPLE));
}

static wn_status keep_in_sample(wn_arena *arena, const wn_graph *graph, wn_tensors values,
                                double weight, wn_statistics *statistics) {
    wn_tensors *answers = &statistics->answers[statistics->sample.count++];
    answers->count = graph->output_count;
    WN_NEW(arena, answers->items, answers->count);
    for (size_t i = 0; i < answers->count; i++)
        WN_TRY(wn_tensor_copy(arena, &values.items[graph->outputs[i]->id], &answers->items[i]));
    for (size_t id = 0; id < graph->value_count; id++)
        if (statistics->values[id].channel_means)
            wn_add_channel_means(&values.items[id], 1, weight,
                                 statistics->values[id].channel_means);
    return WN_OK;
}

static wn_status check_outputs(const wn_graph *graph, wn_tensors values) {
    for (size_t i = 0; i < graph->output_count; i++)
        if (wn_tensor_first_non_finite(&values.items[graph->outputs[i]->id]) >= 0)
            return wn_fail(WAVENN_INVALID, "the float model's output '%s' is not finite",
                           graph->outputs[i]->name);
    return WN_OK;
}

wn_status wn_statistics_gather(wn_arena *arena, const wn_graph *model, wn_input_sets sets,
                               const wavenn_reporter *reporter, wn_statistics *out_statistics) {
    wn_graph *graph;
    WN_TRY(wn_graph_clone(arena, model, &graph));
    wn_skip_final_softmax(graph);
    size_t wanted = sample_size(graph, sets.count);
    *out_statistics = (wn_statistics){0};
    WN_TRY(prepare_observations(arena, graph, out_statistics));
    WN_NEW(arena, out_statistics->sample.items, wanted);
    WN_NEW(arena, out_statistics->answers, wanted);
    for (size_t i = 0; i < sets.count; i++) {
        WN_SCRATCH(scratch);
        wn_tensors values;
        wn_progress(reporter, "calibrating", (double)i / (double)sets.count);
        wn_status status = wn_oracle_trace(&scratch, graph, sets.items[i], &values);
        WN_TRY(wn_context(status ? status : check_outputs(graph, values), "calibrating on %s",
                          sets.paths ? sets.paths[i] : "an input"));
        for (size_t id = 0; id < graph->value_count; id++)
            if (out_statistics->values[id].histogram.bins)
                observe(&values.items[id], &out_statistics->values[id]);
        /* The sample is spread evenly over the inputs. */
        if ((i + 1) * wanted / sets.count > out_statistics->sample.count) {
            out_statistics->sample.items[out_statistics->sample.count] = sets.items[i];
            WN_TRY(keep_in_sample(arena, graph, values, 1 / (double)wanted, out_statistics));
        }
    }
    return WN_OK;
}
