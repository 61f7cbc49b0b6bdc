#include "compiler/passes/scales.h"

#include <math.h>
#include <string.h>

enum { INPUT, WEIGHTS, BIAS };

wn_storage wn_storage_create(wn_graph *graph, wn_type type, float scale, int32_t zero_point) {
    wn_scale *pair = wn_graph_alloc(graph, 1, sizeof *pair);
    if (!pair)
        return (wn_storage){type};
    *pair = (wn_scale){scale, zero_point};
    return (wn_storage){type, {1, 0, &pair->scale, &pair->zero_point}};
}

bool wn_storage_equal(wn_storage a, wn_storage b) {
    if (a.type != b.type || a.quant.count != b.quant.count)
        return false;
    for (size_t i = 0; i < a.quant.count; i++)
        if (a.quant.scales[i] != b.quant.scales[i] ||
            a.quant.zero_points[i] != b.quant.zero_points[i])
            return false;
    return a.quant.count <= 1 || a.quant.axis == b.quant.axis;
}

wn_scale wn_scale_for_range(wn_type type, double low, double high, bool symmetric) {
    /* Far below any signal, and products of two scales stay normal floats. */
    const double finest = 0x1p-40;
    double lowest = wn_type_lowest(type), highest = wn_type_highest(type);
    low = fmin(low, 0);
    high = fmax(high, 0);
    if (symmetric || type == WAVENN_I16) {
        double scale = fmax(fmax(-low, high) / highest, finest);
        int exponent = 0;
        if (type == WAVENN_I16 && frexp(scale, &exponent) > 0.5)
            scale = ldexp(1, exponent);
        return (wn_scale){(float)scale, 0};
    }
    float scale = (float)fmax((high - low) / (highest - lowest), finest);
    return (wn_scale){scale, (int32_t)wn_as_stored(type, lowest - low / scale)};
}

wn_storage wn_fixed_point_for(wn_graph *graph, const wn_value *value) {
    double zero = value->quant.zero_points[0], step = value->quant.scales[0];
    wn_scale pair = wn_scale_for_range(WAVENN_I16, (wn_type_lowest(value->type) - zero) * step,
                                       (wn_type_highest(value->type) - zero) * step, true);
    return wn_storage_create(graph, WAVENN_I16, pair.scale, 0);
}

bool wn_is_fixed_point(const wn_value *value) {
    int exponent;
    return value->type == WAVENN_I16 && value->quant.count == 1 && !value->quant.zero_points[0] &&
           frexpf(value->quant.scales[0], &exponent) == 0.5f;
}

bool wn_widths_differ(const wn_value *a, const wn_value *b) {
    return a->quant.count == 1 && b->quant.count == 1 &&
           wn_type_size(a->type) != wn_type_size(b->type);
}

/* How many neighbouring elements share an index of `axis`. */
static size_t run_of(const wn_shape *shape, int axis) {
    size_t run = 1;
    for (int i = axis + 1; i < shape->rank; i++)
        run *= (size_t)shape->dims[i];
    return run;
}

double *wn_reals(wn_arena *arena, const wn_value *value, const void *data) {
    const wn_quant *quant = &value->quant;
    size_t count = wn_shape_count(&value->shape), run = run_of(&value->shape, quant->axis);
    double *reals = wn_arena_alloc(arena, count, sizeof *reals);
    for (size_t i = 0; reals && i < count; i++) {
        reals[i] = wn_element_load(value->type, data, i);
        size_t channel = quant->count > 1 ? i / run % quant->count : 0;
        if (quant->count)
            reals[i] = (reals[i] - quant->zero_points[channel]) * quant->scales[channel];
    }
    return reals;
}

static void store_reals(wn_storage storage, const wn_shape *shape, const double *reals,
                        void *data) {
    const wn_quant *quant = &storage.quant;
    size_t count = wn_shape_count(shape), run = run_of(shape, quant->axis);
    for (size_t i = 0; i < count; i++) {
        size_t channel = quant->count > 1 ? i / run % quant->count : 0;
        double stored = reals[i];
        if (quant->count)
            stored = rint(stored / quant->scales[channel]) + quant->zero_points[channel];
        wn_element_store(storage.type, data, i, stored);
    }
}

wn_value *wn_constant_of_reals(wn_graph *graph, wn_storage storage, wn_shape shape,
                               const double *reals) {
    if (!wn_graph_note(graph, reals ? WN_OK : wn_no_memory()) || !reals)
        return NULL;
    wn_value *value = wn_graph_constant(graph, storage.type, shape, NULL);
    if (!value)
        return NULL;
    value->quant = storage.quant;
    store_reals(storage, &shape, reals, (void *)value->data);
    return value;
}

wn_value *wn_emit_conversion(wn_graph *graph, wn_value *value, wn_storage storage) {
    wn_node *node = value ? wn_graph_node(graph, WN_OP_Identity, &value, 1, 1) : NULL;
    if (!node)
        return NULL;
    wn_value *converted = node->outputs[0];
    converted->type = storage.type;
    converted->quant = storage.quant;
    converted->shape = value->shape;
    return converted;
}

wn_value *wn_store_output_as(wn_graph *graph, wn_node *node, size_t index, wn_storage storage) {
    wn_value *old = node->outputs[index];
    wn_graph_edit_at(graph, node->next);
    wn_value *fresh = wn_emit_conversion(graph, old, storage);
    if (!fresh)
        return NULL;
    wn_node *conversion = fresh->producer;
    conversion->origin_count = 0;
    wn_node_absorb(graph, conversion, node);
    node->outputs[index] = fresh;
    wn_node_set_input(graph, conversion, 0, fresh);
    conversion->outputs[0] = old;
    fresh->producer = node;
    old->producer = conversion;
    if (wn_graph_is_output(graph, old))
        return fresh;
    const char *name = old->name;
    old->name = fresh->name;
    fresh->name = name;
    return fresh;
}

bool wn_is_activation(const wn_value *value) {
    return value && !value->data && (value->quant.count || wn_type_is_float(value->type));
}

bool wn_commutes_with_rounding(const wn_node *node) {
    if (!wn_node_has(node, WN_TRAIT_CLAMPS))
        return node->op == WN_OP_Concat || wn_selects(node);
    for (size_t i = 1; i < node->input_count; i++)
        if (wn_is_activation(node->inputs[i]))
            return false;
    return true;
}

bool wn_varies_along(const wn_value *constant, const wn_value *y, int axis) {
    int own = axis - (y->shape.rank - constant->shape.rank);
    size_t count = wn_shape_count(&constant->shape);
    return constant->shape.rank <= y->shape.rank &&
           (count == 1 || (own >= 0 && constant->shape.dims[own] == y->shape.dims[axis] &&
                           count == (size_t)y->shape.dims[axis]));
}

int wn_weights_axis(const wn_node *node) {
    const wn_value *weights = wn_node_input(node, WEIGHTS);
    if (!weights || !weights->data || !wn_shape_count(&weights->shape))
        return -1;
    switch (node->op) {
    case WN_OP_Conv: return 0;
    case WN_OP_ConvTranspose: return 1;
    case WN_OP_Gemm: return !wn_node_int(node, "transB", 0);
    case WN_OP_MatMul: return weights->shape.rank > 1 ? weights->shape.rank - 1 : -1;
    default: return -1;
    }
}

size_t wn_weight_channel(const wn_node *node, size_t index) {
    const wn_shape *shape = &node->inputs[WEIGHTS]->shape;
    int axis = wn_weights_axis(node);
    size_t length = (size_t)shape->dims[axis], place = index / run_of(shape, axis);
    if (node->op != WN_OP_ConvTranspose)
        return place % length;
    size_t rows_each = (size_t)(shape->dims[0] / wn_node_int(node, "group", 1));
    return place / length / rows_each * length + place % length;
}

bool wn_is_layer(const wn_node *node) {
    return wn_weights_axis(node) >= 0 && wn_is_activation(node->inputs[0]) &&
           !node->inputs[0]->quant.count && wn_shape_count(&node->outputs[0]->shape);
}

bool wn_takes_channel_bias(const wn_node *node) {
    const wn_value *bias = wn_node_input(node, BIAS);
    if (wn_weights_axis(node) < 0 || node->op == WN_OP_MatMul || (bias && !bias->data))
        return false;
    if (node->op != WN_OP_Gemm)
        return true;
    return wn_node_float(node, "alpha", 1) == 1 && wn_node_float(node, "beta", 1) == 1 &&
           (!bias || bias->shape.rank < 2 || bias->shape.dims[0] == 1);
}

/* One for each output channel. NULL without memory. */
static double *real_bias(wn_arena *arena, const wn_node *node, const double *shifts) {
    const wn_value *bias = wn_node_input(node, BIAS);
    size_t channels = (size_t)node->outputs[0]->shape.dims[1];
    double *sums = wn_arena_alloc(arena, channels, sizeof *sums);
    const double *given = bias ? wn_reals(arena, bias, bias->data) : sums;
    if (!sums || !given)
        return NULL;
    for (size_t c = 0; c < channels; c++)
        sums[c] =
            given[bias && wn_shape_count(&bias->shape) == 1 ? 0 : c] + (shifts ? shifts[c] : 0);
    return sums;
}

void wn_quantise_bias(wn_graph *graph, wn_node *node, const double *shifts) {
    if (!wn_takes_channel_bias(node) || !(shifts || wn_node_input(node, BIAS)))
        return;
    WN_SCRATCH(scratch);
    const wn_quant *weights = &node->inputs[WEIGHTS]->quant;
    int64_t channels = node->outputs[0]->shape.dims[1];
    size_t count = weights->count > 1 ? (size_t)channels : 1;
    float *scales = wn_graph_alloc(graph, count, sizeof *scales);
    int32_t *zeros = wn_graph_alloc(graph, count, sizeof *zeros);
    if (!scales || !zeros || !weights->count || !node->inputs[INPUT]->quant.count)
        return;
    for (size_t c = 0; c < count; c++)
        scales[c] = node->inputs[INPUT]->quant.scales[0] * weights->scales[c % weights->count];
    wn_storage storage = {wn_bias_type(node->inputs[INPUT]->type), {count, 0, scales, zeros}};
    wn_node_set_input(graph, node, BIAS,
                      wn_constant_of_reals(graph, storage, WN_SHAPE(channels),
                                           real_bias(&scratch, node, shifts)));
}

bool wn_bias_would_move(wn_graph *graph, const wn_node *node) {
    if (!wn_takes_channel_bias(node))
        return false;
    WN_SCRATCH(scratch);
    const wn_quant *input = &node->inputs[INPUT]->quant, *weights = &node->inputs[WEIGHTS]->quant;
    const double *bias = real_bias(&scratch, node, NULL);
    if (!wn_graph_note(graph, bias ? WN_OK : wn_no_memory()) || !bias || !input->count)
        return false;
    for (size_t c = 0; weights->count && c < (size_t)node->outputs[0]->shape.dims[1]; c++) {
        double steps = bias[c] / (input->scales[0] * weights->scales[c % weights->count]);
        if (!(fabs(steps - rint(steps)) <= 0x1p-20 * fabs(steps) && fabs(steps) <= 0x1.00001p31))
            return true;
    }
    return false;
}

wn_status wn_finite_reals(wn_arena *arena, const wn_value *weights, const double **out_reals) {
    const double *reals;
    WN_NEED(*out_reals = reals = wn_reals(arena, weights, weights->data));
    for (size_t i = 0, count = wn_shape_count(&weights->shape); i < count; i++)
        if (!isfinite(reals[i]))
            return wn_fail(WAVENN_INVALID, "the weights '%s' hold %g", weights->name, reals[i]);
    return WN_OK;
}

/* Weights that are tiny beside their bias get a coarser scale, so that it fits the accumulator. */
static wn_status widen_for_bias(const wn_node *node, wn_type type, double input_step,
                                const double *shifts, wn_range *ranges, size_t count) {
    WN_SCRATCH(scratch);
    if (!wn_takes_channel_bias(node))
        return WN_OK;
    const double *bias;
    WN_NEED(bias = real_bias(&scratch, node, shifts));
    double unit = wn_type_highest(type) / (input_step * wn_most_bias_steps(type));
    for (size_t c = 0; c < (size_t)node->outputs[0]->shape.dims[1]; c++) {
        wn_range *r = &ranges[c % count];
        if (fmax(-r->low, r->high) < fabs(bias[c]) * unit)
            r->high = fabs(bias[c]) * unit;
    }
    return WN_OK;
}

wn_status wn_weights_storage(wn_arena *arena, const wn_node *node, wn_type type, double input_step,
                             const double *shifts, wn_range *ranges, size_t count,
                             wn_storage *out_storage) {
    float *scales;
    int32_t *zeros;
    WN_NEW(arena, scales, count);
    WN_NEW(arena, zeros, count);
    WN_TRY(widen_for_bias(node, type, input_step, shifts, ranges, count));
    for (size_t c = 0; c < count; c++) {
        wn_scale pair = wn_scale_for_range(type, ranges[c].low, ranges[c].high, type != WAVENN_U8);
        scales[c] = pair.scale;
        zeros[c] = pair.zero_point;
    }
    *out_storage =
        (wn_storage){type, {count, count > 1 ? wn_weights_axis(node) : 0, scales, zeros}};
    return WN_OK;
}

wn_status wn_round_to_nearest(wn_arena *arena, const wn_node *node, wn_type type, bool per_channel,
                              double input_step, const double *shifts,
                              wn_rounded_weights *out_weights) {
    WN_SCRATCH(scratch);
    const wn_value *weights = node->inputs[WEIGHTS];
    int axis = wn_weights_axis(node);
    size_t count = per_channel ? (size_t)weights->shape.dims[axis] : 1;
    size_t run = run_of(&weights->shape, axis), total = wn_shape_count(&weights->shape);
    const double *reals;
    wn_range *ranges;
    WN_TRY(wn_finite_reals(&scratch, weights, &reals));
    WN_NEW(&scratch, ranges, count);
    for (size_t first = 0; first < total; first += run) {
        wn_range *range = &ranges[first / run % count];
        for (size_t i = first; i < first + run; i++)
            wn_range_widen(range, (wn_range){reals[i], reals[i]});
    }
    WN_TRY(wn_weights_storage(arena, node, type, input_step, shifts, ranges, count,
                              &out_weights->storage));
    WN_NEED(out_weights->data = wn_arena_alloc(arena, total, wn_type_size(type)));
    store_reals(out_weights->storage, &weights->shape, reals, out_weights->data);
    return WN_OK;
}

void wn_set_weights(wn_graph *graph, wn_node *node, const wn_rounded_weights *weights,
                    const double *shifts) {
    wn_quant quant = weights->storage.quant;
    wn_value *value = wn_graph_constant(graph, weights->storage.type, node->inputs[WEIGHTS]->shape,
                                        weights->data);
    float *scales = wn_graph_alloc(graph, quant.count, sizeof *scales);
    int32_t *zeros = wn_graph_alloc(graph, quant.count, sizeof *zeros);
    if (!value || !scales || !zeros)
        return;
    for (size_t i = 0; i < quant.count; i++) {
        scales[i] = quant.scales[i];
        zeros[i] = quant.zero_points[i];
    }
    quant.scales = scales;
    quant.zero_points = zeros;
    value->quant = quant;
    wn_node_set_input(graph, node, WEIGHTS, value);
    wn_quantise_bias(graph, node, shifts);
}

void wn_quantise_layer(wn_graph *graph, wn_node *node, wn_type type, bool per_channel,
                       const double *shifts) {
    WN_SCRATCH(scratch);
    wn_rounded_weights weights = {0};
    wn_status status = wn_round_to_nearest(&scratch, node, type, per_channel,
                                           node->inputs[INPUT]->quant.scales[0], shifts, &weights);
    if (wn_graph_note(graph, wn_at_node(status, node)))
        wn_set_weights(graph, node, &weights, shifts);
}
