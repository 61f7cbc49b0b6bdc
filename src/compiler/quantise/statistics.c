#include "compiler/quantise/statistics.h"

#include "compiler/passes/scales.h"
#include "compiler/quantise/evaluation.h"

static size_t run_after(const wn_shape *shape, int axis) {
    size_t run = 1;
    for (int i = axis + 1; i < shape->rank; i++)
        run *= (size_t)shape->dims[i];
    return run;
}

/* What is not finite, such as a mask of -infinity, has no part in a range. */
static void observe(const wn_shape *shape, const float *numbers, wn_observation *seen) {
    wn_histogram *histogram = &seen->histogram;
    size_t count = wn_shape_count(shape), run = run_after(shape, 1);
    for (size_t row = 0, first = 0; first < count; row++, first += run) {
        float low = 0, high = 0;
        double sum = 0, squares = 0;
        for (size_t i = first; i < first + run; i++) {
            float x = isfinite(numbers[i]) ? numbers[i] : 0;
            histogram->bins[wn_histogram_bin(x)] += x != 0;
            low = WN_MIN(low, x);
            high = WN_MAX(high, x);
            sum += x;
            squares += (double)x * x;
        }
        histogram->range.low = WN_MIN(histogram->range.low, low);
        histogram->range.high = WN_MAX(histogram->range.high, high);
        if (!seen->channel_peaks)
            continue;
        size_t c = row % (size_t)shape->dims[1];
        seen->channel_peaks[c] = WN_MAX(seen->channel_peaks[c], WN_MAX(-low, high));
        seen->channel_sums[c] += sum;
        seen->channel_squares[c] += squares;
        seen->count += c ? 0 : (double)run;
    }
}

double wn_channel_variance(const wn_observation *seen, size_t channel) {
    double mean = seen->channel_sums[channel] / seen->count;
    return fmax(seen->channel_squares[channel] / seen->count - mean * mean, 0);
}

static void observe_rows(const wn_node *softmax, const float *numbers, wn_observation *seen) {
    const wn_shape *shape = &softmax->inputs[0]->shape;
    int axis = (int)wn_node_int(softmax, "axis", shape->rank - 1);
    size_t length = (size_t)shape->dims[axis], run = run_after(shape, axis);
    for (size_t row = 0; length && row < wn_shape_count(shape) / length; row++) {
        const float *first = numbers + row / run * run * length + row % run;
        float top = -INFINITY;
        for (size_t i = 0; i < length; i++)
            top = WN_MAX(top, first[i * run]);
        seen->lowest_top = fmin(seen->lowest_top, top);
    }
}

/* A copy of the graph that gives every activation, in float32, after its own outputs. */
typedef struct {
    const wn_graph *graph;
    wn_graph *tapped;
    size_t *taps; /* by id: the number of that output, or 0 */
    wn_observation *seen;
} observer;

static wn_status add_taps(wn_arena *arena, observer *self) {
    WN_TRY(wn_graph_clone(arena, self->graph, &self->tapped));
    WN_NEW(arena, self->taps, self->graph->value_count);
    wn_graph *tapped = self->tapped;
    wn_graph_edit_at(tapped, NULL);
    for (size_t id = 0; id < self->graph->value_count; id++)
        if (wn_is_activation(tapped->values[id])) {
            self->taps[id] = tapped->output_count;
            wn_graph_output(tapped, WN_EMIT(tapped, WN_OP_Cast, WN_IN(tapped->values[id]),
                                            WN_INTS("to", WAVENN_F32)));
        }
    return wn_graph_tidy(tapped);
}

static wn_status prepare_observations(wn_arena *arena, observer *self) {
    WN_NEW(arena, self->seen, self->graph->value_count);
    for (size_t id = 0; id < self->graph->value_count; id++) {
        const wn_value *value = self->graph->values[id];
        const wn_node *node = value->producer;
        wn_observation *seen = &self->seen[id];
        if (!self->taps[id])
            continue;
        WN_NEW(arena, seen->histogram.bins, WN_HISTOGRAM_BINS);
        if (value->shape.rank > 1) {
            WN_NEW(arena, seen->channel_peaks, (size_t)value->shape.dims[1]);
            WN_NEW(arena, seen->channel_sums, (size_t)value->shape.dims[1]);
            WN_NEW(arena, seen->channel_squares, (size_t)value->shape.dims[1]);
        }
        if (node && wn_is_plain_conv(node) && wn_is_layer(node))
            WN_TRY(wn_moments_create(arena, node, &seen->moments));
    }
    return WN_OK;
}

static wn_status observe_all(const observer *self, const wn_tensor *results, size_t runs) {
    for (size_t id = 0; id < self->graph->value_count; id++) {
        const wn_value *value = self->graph->values[id];
        const wn_node *node = value->producer;
        wn_observation *seen = &self->seen[id];
        if (!self->taps[id])
            continue;
        observe(&value->shape, results[self->taps[id]].data, seen);
        if (seen->moments)
            WN_TRY(
                wn_moments_add(seen->moments, results[self->taps[node->inputs[0]->id]].data, runs));
        if (node && node->op == WN_OP_Softmax && self->taps[node->inputs[0]->id])
            observe_rows(node, results[self->taps[node->inputs[0]->id]].data, seen);
    }
    return WN_OK;
}

wn_status wn_statistics_gather(wn_arena *arena, const wn_graph *graph, wn_input_sets sets,
                               const wavenn_reporter *reporter, wn_observation **out_seen) {
    WN_SCRATCH(scratch);
    observer self = {graph};
    wn_cpu *engine;
    WN_TRY(add_taps(&scratch, &self));
    WN_TRY(prepare_observations(arena, &self));
    WN_TRY(wn_cpu_create(&scratch, self.tapped, (wn_cpu_options){0}, &engine));
    for (size_t i = 0; i < sets.count; i++) {
        wn_progress(reporter, "calibrating", (double)i / (double)sets.count);
        WN_TRY(wn_run_set(engine, graph, sets, i));
        WN_TRY(observe_all(&self, wn_cpu_outputs(engine).items, sets.count));
    }
    *out_seen = self.seen;
    return WN_OK;
}
