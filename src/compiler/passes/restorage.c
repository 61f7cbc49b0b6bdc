#include "compiler/passes/restorage.h"

#include <math.h>

#include "compiler/passes/edit.h"

typedef struct {
    double low, high;
} bounds;

static const bounds unbounded = {-INFINITY, INFINITY};

static bounds larger(bounds a, bounds b) {
    return (bounds){fmax(a.low, b.low), fmax(a.high, b.high)};
}

static bounds smaller(bounds a, bounds b) {
    return (bounds){fmin(a.low, b.low), fmin(a.high, b.high)};
}

static bounds either(bounds a, bounds b) {
    return (bounds){fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* `known` has those of the computed values so far, by their ids. */
static bounds bounds_of(const wn_value *value, const bounds *known) {
    if (!value->data)
        return known[value->id];
    bounds all = {INFINITY, -INFINITY};
    for (size_t i = 0; i < wn_shape_count(&value->shape); i++)
        all = either(all, (bounds){wn_real_at(value, i), wn_real_at(value, i)});
    return all;
}

static bounds combined(const wn_node *node, const bounds *known, bounds (*by)(bounds, bounds)) {
    bounds all = bounds_of(node->inputs[0], known);
    for (size_t i = 1; i < node->input_count; i++)
        all = by(all, bounds_of(node->inputs[i], known));
    return all;
}

static bounds clipped(const wn_node *clip, const bounds *known) {
    const wn_value *low = wn_node_input(clip, 1), *high = wn_node_input(clip, 2);
    bounds x = bounds_of(clip->inputs[0], known);
    x = low ? larger(x, bounds_of(low, known)) : x;
    return high ? smaller(x, bounds_of(high, known)) : x;
}

static bounds bounds_of_result(const wn_node *node, const bounds *known) {
    static const bounds zero = {0, 0};
    switch (node->op) {
    case WN_OP_Sigmoid:
    case WN_OP_HardSigmoid:
    case WN_OP_Softmax: return (bounds){0, 1};
    case WN_OP_Tanh: return (bounds){-1, 1};
    case WN_OP_Relu: return larger(bounds_of(node->inputs[0], known), zero);
    case WN_OP_Clip: return clipped(node, known);
    case WN_OP_Max: return combined(node, known, larger);
    case WN_OP_Min: return combined(node, known, smaller);
    case WN_OP_Concat: return combined(node, known, either);
    case WN_OP_Identity:
    case WN_OP_AveragePool:
    case WN_OP_GlobalAveragePool:
    case WN_OP_ReduceMean: break;
    default:
        if (!wn_selects(node))
            return unbounded;
    }
    return either(bounds_of(node->inputs[0], known), zero); /* which padding adds */
}

/* Then the clamp can wait for that node's result, and is often not needed there. */
static bool is_clamped_next(const wn_value *value) {
    const wn_node *next = value->uses == 1 ? value->consumer : NULL;
    return next &&
           (wn_node_has(next, WN_TRAIT_CLAMPS) || next->op == WN_OP_Min || next->op == WN_OP_Max) &&
           wn_same_storage(value, next->outputs[0]);
}

/* Keeps `reached` within the value's range. Returns the ends that this takes; others are infinite.
 */
static bounds clamp_for(const wn_value *value, bounds *reached) {
    bounds range, before = *reached;
    wn_real_range(value, &range.low, &range.high);
    *reached = (bounds){fmax(before.low, range.low), fmin(before.high, range.high)};
    double slack = 1.001 * value->quant.scales[0];
    return (bounds){before.low < range.low - slack ? range.low : -INFINITY,
                    before.high > range.high + slack ? range.high : INFINITY};
}

/* Returns the clamp for each value, by its id. */
static wn_status find_clamps(wn_arena *arena, const wn_graph *graph, bounds **out_clamps) {
    bounds *known, *clamps;
    WN_NEW(arena, known, graph->value_count);
    WN_NEW(arena, clamps, graph->value_count);
    for (size_t id = 0; id < graph->value_count; id++) {
        known[id] = clamps[id] = unbounded;
        if (graph->values[id]->quant.count == 1)
            wn_real_range(graph->values[id], &known[id].low, &known[id].high);
    }
    for (const wn_node *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->output_count; i++) {
            const wn_value *value = node->outputs[i];
            if (!value)
                continue;
            known[value->id] = bounds_of_result(node, known);
            if (value->quant.count == 1 && !is_clamped_next(value))
                clamps[value->id] = clamp_for(value, &known[value->id]);
        }
    *out_clamps = clamps;
    return WN_OK;
}

static size_t place_of(const wn_value *value) {
    size_t index = 0;
    while (value->producer->outputs[index] != value)
        index++;
    return index;
}

static void widen_computed(wn_graph *graph, wn_value *value, wn_storage storage, bounds clamp) {
    value->type = storage.type;
    value->quant = storage.quant;
    if ((isinf(clamp.low) && isinf(clamp.high)) ||
        !wn_store_output_as(graph, value->producer, place_of(value), storage))
        return;
    wn_node *clip = value->producer;
    clip->op = clamp.low == 0 && isinf(clamp.high) ? WN_OP_Relu : WN_OP_Clip;
    const float ends[] = {(float)clamp.low, (float)clamp.high};
    for (size_t i = 0; clip->op == WN_OP_Clip && i < WN_COUNT(ends); i++)
        if (isfinite(ends[i]))
            wn_node_set_input(graph, clip, 1 + i,
                              wn_graph_constant(graph, WAVENN_F32, (wn_shape){0}, &ends[i]));
}

static wn_status widen_constant(wn_graph *graph, wn_value *value, wn_storage storage) {
    WN_SCRATCH(scratch);
    const double *reals = wn_reals(&scratch, value, value->data);
    const wn_value *twin;
    WN_NEED(twin = wn_constant_of_reals(graph, storage, value->shape, reals));
    value->data = twin->data;
    wn_stored_like(value, twin);
    return WN_OK;
}

/* Whoever reads a quantised port reads a copy of it. */
static void shield(wn_graph *graph, wn_value *port, wn_storage storage) {
    wn_node *producer = port->producer;
    if (producer && !wn_is_cast(producer))
        wn_store_output_as(graph, producer, place_of(port), storage);
    wn_graph_edit_at(graph, producer ? port->producer->next : graph->first);
    wn_graph_redirect(port, wn_emit_conversion(graph, port, storage));
}

wn_status wn_store_anew(wn_graph *graph, wn_storage_choice *choose, const void *context) {
    WN_SCRATCH(scratch);
    bounds *clamps;
    WN_TRY(find_clamps(&scratch, graph, &clamps));
    for (size_t id = 0, count = graph->value_count; id < count && !graph->failure; id++) {
        wn_value *value = graph->values[id];
        wn_storage storage = value->quant.count ? choose(graph, value, context) : (wn_storage){0};
        if (!storage.type)
            continue;
        if (value->data)
            WN_TRY(widen_constant(graph, value, storage));
        else if (!value->producer || wn_graph_is_output(graph, value))
            shield(graph, value, storage);
        else
            widen_computed(graph, value, storage, clamps[id]);
    }
    return WN_OK;
}
