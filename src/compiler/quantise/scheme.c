#include "compiler/quantise/scheme.h"

#include "compiler/passes/edit.h"
#include "compiler/quantise/ranges.h"
#include "compiler/quantise/weights.h"

/* A result must not saturate on inputs a little stronger than any that calibration saw. Sixteen
 * bits can spare one for every value. */
static const double headroom[WN_WIDTHS] = {1.25, 2};

/* Where a function levels off, this share of its range is far below a step. */
static const double fineness[WN_WIDTHS] = {0x1p-12, 0x1p-16};

/* All that a group's values were, and what their readers ask. */
typedef struct {
    wn_histogram histogram;
    wn_demand demand;
    bool is_result;
} pool;

static void fill_pool(const wn_scheme *scheme, const wn_demand *demands, size_t group, pool *all) {
    const wn_integer_placement *placement = &scheme->placement;
    *all = (pool){{.bins = all->histogram.bins}};
    memset(all->histogram.bins, 0, WN_HISTOGRAM_BINS * sizeof *all->histogram.bins);
    for (size_t id = 0; id < scheme->graph->value_count; id++)
        if (placement->groups[id] == group && !placement->is_shadowed[id]) {
            wn_histogram_merge(&all->histogram, &scheme->seen[id].histogram, demands[id].heeded);
            wn_range_widen(&all->demand.heeded, demands[id].heeded);
            wn_range_widen(&all->demand.needed, demands[id].needed);
            all->is_result |= placement->is_result[id];
        }
}

static wn_status choose_scale(const wn_scheme *scheme, const pool *all, int width,
                              wn_range_method method, wn_scale *out) {
    wn_range range = all->histogram.range, heeded = all->demand.heeded;
    double room = scheme->expects_more ? wn_histogram_room(&all->histogram) : 1;
    if (width == WN_WIDE)
        room *= headroom[width];
    else if (all->is_result)
        room = fmax(room, headroom[width]);
    else
        WN_TRY(wn_histogram_range(&all->histogram, method, &range));
    range = (wn_range){fmax(room * range.low, heeded.low), fmin(room * range.high, heeded.high)};
    wn_range_widen(&range, all->demand.needed);
    *out = wn_scale_for_range(wn_scheme_type(scheme, width), range.low, range.high, false);
    return WN_OK;
}

static wn_status choose_scales(const wn_scheme *scheme, int width) {
    WN_SCRATCH(scratch);
    const wn_integer_placement *placement = &scheme->placement;
    wn_demand *demands;
    pool all;
    WN_NEW(&scratch, all.histogram.bins, WN_HISTOGRAM_BINS);
    WN_TRY(wn_demands_find(&scratch, scheme->graph, &placement->tables, scheme->seen,
                           placement->is_result, fineness[width], &demands));
    for (size_t group = 0; group < placement->group_count; group++) {
        fill_pool(scheme, demands, group, &all);
        WN_TRY(choose_scale(scheme, &all, width, scheme->ranges, &scheme->scales[group][width]));
        for (wn_range_method method = 0; width == WN_NARROW && method < WN_RANGE_METHODS; method++)
            WN_TRY(choose_scale(scheme, &all, width, method, &scheme->choices[group][method]));
    }
    return WN_OK;
}

static const wn_scale *scales_of(const wn_scheme *scheme, const wn_value *value) {
    return scheme->scales[scheme->placement.groups[value->id]];
}

/* The most that either width can hold. */
static double reach_of(const wn_scheme *scheme, const wn_value *value) {
    return 0x1p15 * scales_of(scheme, value)[WN_WIDE].scale +
           0x1p8 * scales_of(scheme, value)[WN_NARROW].scale;
}

/* A bias that saturates its channel whatever the input, as a mask does, need be no larger than
 * that. A larger one would coarsen the weights of all channels, to fit in 32 bits. */
static void tame_bias(const wn_scheme *scheme, const wn_node *conv, double *shifts) {
    const wn_value *weights = conv->inputs[1], *bias = wn_node_input(conv, 2);
    size_t filters = (size_t)weights->shape.dims[0];
    size_t taps = wn_shape_count(&weights->shape) / filters;
    for (size_t filter = 0; bias && filter < filters; filter++) {
        double given = wn_real_at(bias, filter), enough = reach_of(scheme, conv->outputs[0]);
        for (size_t tap = 0; tap < taps && fabs(given) > enough; tap++)
            enough +=
                fabs(wn_real_at(weights, filter * taps + tap)) * reach_of(scheme, conv->inputs[0]);
        if (fabs(given) > enough)
            shifts[filter] = copysign(enough, given) - given;
    }
}

static wn_status round_layer(wn_arena *arena, const wn_scheme *scheme, const wn_node *node,
                             int width) {
    size_t id = node->outputs[0]->id;
    const wn_moments *moments = scheme->seen[id].moments;
    wn_layer_rounding *layer = &scheme->layers[id];
    bool per_channel =
        width == WN_NARROW && scheme->channel_scales && node->op != WN_OP_ConvTranspose;
    double step = scales_of(scheme, node->inputs[0])[width].scale;
    if (moments) {
        WN_NEW(arena, layer->bias_shifts[width], (size_t)node->outputs[0]->shape.dims[1]);
        tame_bias(scheme, node, layer->bias_shifts[width]);
    }
    if (moments)
        return wn_round_weights(arena, moments, wn_scheme_type(scheme, width), per_channel, step,
                                layer->bias_shifts[width], &layer->weights[width]);
    return wn_round_to_nearest(arena, node, wn_scheme_type(scheme, width), per_channel, step,
                               layer->bias_shifts[width], &layer->weights[width]);
}

wn_status wn_scheme_round_layers(wn_arena *arena, wn_scheme *scheme) {
    WN_NEW(arena, scheme->layers, scheme->graph->value_count);
    for (const wn_node *node = scheme->graph->first; node; node = node->next)
        if (wn_layer_group(&scheme->placement, node) != WN_NO_GROUP)
            for (int width = 0; width < WN_WIDTHS; width++)
                WN_TRY(wn_at_node(round_layer(arena, scheme, node, width), node));
    return WN_OK;
}

wn_status wn_scheme_complete(wn_arena *arena, wn_scheme *scheme) {
    WN_TRY(wn_place_integers(arena, scheme->graph, scheme->seen, scheme->floats, scheme->target,
                             &scheme->placement));
    WN_NEW(arena, scheme->scales, scheme->placement.group_count);
    WN_NEW(arena, scheme->choices, scheme->placement.group_count);
    for (int width = 0; width < WN_WIDTHS; width++)
        WN_TRY(choose_scales(scheme, width));
    return wn_scheme_round_layers(arena, scheme);
}

wn_status wn_scheme_parameters(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                               wn_quantisation *out_quantisation) {
    const size_t *groups = scheme->placement.groups;
    WN_NEW(arena, out_quantisation->values, scheme->graph->value_count);
    for (size_t id = 0; id < scheme->graph->value_count; id++) {
        wn_value_rounding *rounding = &out_quantisation->values[id];
        const wn_node *node = scheme->graph->values[id]->producer;
        rounding->in_integers = scheme->placement.in_integers[id];
        if (groups[id] != WN_NO_GROUP) {
            rounding->type = wn_scheme_type(scheme, wide[groups[id]]);
            rounding->scale = scheme->scales[groups[id]][wide[groups[id]]];
        }
        size_t read = node ? wn_layer_group(&scheme->placement, node) : WN_NO_GROUP;
        if (read != WN_NO_GROUP) {
            int width = wide[read];
            rounding->weights = &scheme->layers[id].weights[width];
            rounding->bias_shifts = scheme->layers[id].bias_shifts[width];
        }
    }
    return WN_OK;
}

wn_status wn_scheme_apply(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                          wn_graph **out_graph) {
    wn_parameters parameters = {0};
    WN_TRY(wn_scheme_parameters(arena, scheme, wide, &parameters.quantisation));
    WN_TRY(wn_graph_clone(arena, scheme->graph, out_graph));
    return wn_apply_rewrite(*out_graph, &wn_rewrite_quantise, &parameters);
}
