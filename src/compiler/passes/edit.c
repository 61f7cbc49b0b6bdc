#include "compiler/passes/edit.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/scales.h"
#include "graph/infer.h"

bool wn_is_real(const wn_value *value) {
    return value->quant.count || wn_type_is_float(value->type);
}

bool wn_same_storage(const wn_value *a, const wn_value *b) {
    return wn_storage_equal(wn_storage_of(a), wn_storage_of(b));
}

void wn_real_range(const wn_value *value, double *out_low, double *out_high) {
    const wn_quant *quant = &value->quant;
    *out_high = 65504;
    *out_low = -*out_high;
    if (quant->count) {
        *out_low = (wn_type_lowest(value->type) - quant->zero_points[0]) * quant->scales[0];
        *out_high = (wn_type_highest(value->type) - quant->zero_points[0]) * quant->scales[0];
    }
}

/* Which of a quantised value's scales an element has. */
static size_t channel_of(const wn_value *value, size_t index) {
    if (value->quant.count == 1)
        return 0;
    for (int axis = value->shape.rank - 1; axis > value->quant.axis; axis--)
        index /= (size_t)value->shape.dims[axis];
    return index % value->quant.count;
}

double wn_real_at(const wn_value *constant, size_t index) {
    double stored = wn_element_load(constant->type, constant->data, index);
    if (!constant->quant.count)
        return stored;
    size_t channel = channel_of(constant, index);
    return (stored - constant->quant.zero_points[channel]) * constant->quant.scales[channel];
}

bool wn_is_uniform(const wn_value *constant) {
    size_t count = wn_shape_count(&constant->shape);
    for (size_t i = 1; i < count; i++)
        if (wn_real_at(constant, i) != wn_real_at(constant, 0))
            return false;
    return count > 0;
}

bool wn_is_per_channel(const wn_value *constant, const wn_value *x) {
    int axis = 1 - x->shape.rank + constant->shape.rank;
    size_t count = wn_shape_count(&constant->shape);
    return axis <= 1 &&
           (count == 1 || (axis >= 0 && constant->shape.dims[axis] == x->shape.dims[1] &&
                           count == (size_t)x->shape.dims[1]));
}

wn_node *wn_sole_producer(const wn_value *value, wn_op op) {
    return value->uses == 1 && value->producer && value->producer->op == op ? value->producer
                                                                            : NULL;
}

int64_t wn_bytes_on_npu(const wn_value *value) {
    size_t size = value->quant.count ? wn_type_size(value->type) : 2;
    return (int64_t)(wn_shape_count(&value->shape) * size);
}

wn_value *wn_stored_like(wn_value *value, const wn_value *model) {
    if (value && model) {
        value->type = model->type;
        value->quant = model->quant;
    }
    return value;
}

double *wn_scratch_reals(wn_arena *scratch, wn_graph *graph, wn_shape shape) {
    if (!wn_graph_note(graph, wn_shape_check(&shape)))
        return NULL;
    double *reals = wn_arena_alloc(scratch, wn_shape_count(&shape), sizeof(double));
    wn_graph_note(graph, reals ? WN_OK : wn_no_memory());
    return reals;
}

double *wn_zero_reals(wn_graph *graph, wn_shape shape) {
    return wn_scratch_reals(&graph->arena, graph, shape);
}

/* The smallest weight, if the others are multiples of it that fit; else the finest scale that does.
 */
static float weight_scale(const double *reals, size_t count, wn_type type) {
    double largest = 0, smallest = INFINITY, steps = wn_type_size(type) > 1 ? INT16_MAX : INT8_MAX;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(reals[i]));
        smallest = reals[i] != 0 ? fmin(smallest, fabs(reals[i])) : smallest;
    }
    if (largest == 0)
        return 1;
    int exponent;
    bool whole =
        largest <= smallest * steps && (type != WAVENN_I16 || frexp(smallest, &exponent) == 0.5);
    for (size_t i = 0; whole && i < count; i++)
        whole = fabs(remainder(reals[i], smallest)) < 1e-6 * smallest;
    if (whole)
        return (float)smallest;
    return wn_scale_for_range(wn_type_size(type) > 1 ? WAVENN_I16 : WAVENN_I8, 0, largest, true)
        .scale;
}

/* Integers get the first scale from `finest` on, in doublings of their own. */
static wn_value *weights_from(wn_graph *graph, const wn_value *input, wn_shape shape,
                              const double *reals, double finest) {
    if (!input || !reals)
        return NULL;
    wn_storage storage = {input->type};
    if (input->quant.count) {
        float scale = weight_scale(reals, wn_shape_count(&shape), input->type);
        while (scale > 0 && scale < finest)
            scale *= 2;
        double middle = (wn_type_lowest(input->type) + wn_type_highest(input->type) + 1) / 2;
        storage = wn_storage_create(graph, input->type, scale, (int32_t)middle);
    }
    return wn_constant_of_reals(graph, storage, shape, reals);
}

wn_value *wn_weights_for(wn_graph *graph, const wn_value *input, wn_shape shape,
                         const double *reals) {
    return weights_from(graph, input, shape, reals, 0);
}

wn_value *wn_bias_for(wn_graph *graph, const wn_value *input, const wn_value *weights,
                      int64_t count, const double *reals) {
    if (!input || !weights || !reals)
        return NULL;
    size_t scale_count = input->quant.count ? weights->quant.count : 0;
    wn_storage storage = {input->quant.count ? WAVENN_F32 : input->type};
    if (scale_count) {
        float *scales = wn_graph_alloc(graph, scale_count, sizeof *scales);
        int32_t *zero_points = wn_graph_alloc(graph, scale_count, sizeof *zero_points);
        if (!scales || !zero_points)
            return NULL;
        for (size_t i = 0; i < scale_count; i++)
            scales[i] = input->quant.scales[0] * weights->quant.scales[i];
        storage = (wn_storage){wn_bias_type(input->type), {scale_count, 0, scales, zero_points}};
    }
    return wn_constant_of_reals(graph, storage, WN_SHAPE(count), reals);
}

wn_value *wn_zeros_like(wn_graph *graph, const wn_value *model, wn_shape shape, int axis) {
    wn_value *zeros = wn_stored_like(wn_graph_constant(graph, model->type, shape, NULL), model);
    if (!zeros || !zeros->quant.count)
        return zeros;
    zeros->quant.axis = zeros->quant.count > 1 ? axis : 0;
    for (size_t i = 0; i < wn_shape_count(&shape); i++)
        wn_element_store(zeros->type, (void *)zeros->data, i,
                         zeros->quant.zero_points[channel_of(zeros, i)]);
    return zeros;
}

void wn_copy_element(wn_value *to, size_t to_index, const wn_value *from, size_t from_index) {
    size_t size = wn_type_size(from->type);
    if (to)
        memcpy((char *)to->data + to_index * size, (const char *)from->data + from_index * size,
               size);
}

wn_value *wn_rows_of(wn_graph *graph, const wn_value *constant, const size_t *rows, size_t count) {
    wn_shape shape = constant->shape;
    size_t size = wn_shape_count(&shape) / (size_t)shape.dims[0] * wn_type_size(constant->type);
    shape.dims[0] = (int64_t)count;
    wn_value *result = wn_graph_constant(graph, constant->type, shape, NULL);
    for (size_t i = 0; result && i < count; i++)
        memcpy((char *)result->data + i * size, (const char *)constant->data + rows[i] * size,
               size);
    return result;
}

wn_value *wn_emit_affine(wn_graph *graph, wn_value *x, const double *scales, const double *shifts) {
    if (!x)
        return NULL;
    int64_t channels = x->shape.dims[1];
    wn_shape shape = {x->shape.rank, {channels}};
    for (int axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = 1;
    double *factors = wn_zero_reals(graph, shape);
    for (int64_t i = 0; factors && i < channels; i++)
        factors[i] = scales ? scales[i] : 1;
    double finest = 0; /* at which the shifts fit their 32 bits, beside the products */
    bool is_narrow = shifts && x->quant.count && wn_bias_type(x->type) == WAVENN_I32;
    for (int64_t i = 0; is_narrow && i < channels; i++)
        finest = fmax(finest, fabs(shifts[i]) / x->quant.scales[0] * 0x1p-30);
    wn_value *weights = weights_from(graph, x, shape, factors, finest);
    wn_value *bias = wn_bias_for(graph, x, weights, channels, shifts);
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(x, weights, bias), WN_INTS("group", channels));
}

wn_value *wn_reshaped(wn_graph *graph, wn_value *value, wn_shape shape) {
    if (!value || wn_shape_equal(&value->shape, &shape))
        return value;
    if (value->data && value->quant.count <= 1)
        return wn_stored_like(wn_graph_constant(graph, value->type, shape, value->data), value);
    return wn_emit_reshape(graph, value, shape);
}

wn_value *wn_transposed(wn_graph *graph, wn_value *value, const int64_t *perm) {
    if (!value)
        return NULL;
    wn_shape shape = value->shape;
    int64_t last = -1;
    bool reorders = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = value->shape.dims[perm[axis]];
        if (shape.dims[axis] != 1) {
            reorders |= perm[axis] < last;
            last = perm[axis];
        }
    }
    if (!reorders || (value->data && value->quant.count <= 1 && wn_is_uniform(value)))
        return wn_reshaped(graph, value, shape);
    return WN_EMIT(graph, WN_OP_Transpose, WN_IN(value),
                   WN_INT_ARRAY("perm", perm, (size_t)shape.rank));
}

wn_value *wn_part_of(wn_graph *graph, wn_value *value, int axis, int64_t start, int64_t count) {
    if (!value || count == value->shape.dims[axis])
        return value;
    return WN_EMIT(graph, WN_OP_Slice,
                   WN_IN(value, wn_graph_ints(graph, &start, 1),
                         wn_graph_ints(graph, &(int64_t){start + count}, 1),
                         wn_graph_ints(graph, &(int64_t){axis}, 1)));
}

wn_value *wn_joined(wn_graph *graph, wn_operands parts, int axis) {
    if (!parts.items || graph->failure)
        return NULL;
    return parts.count == 1 ? parts.items[0]
                            : WN_EMIT(graph, WN_OP_Concat, parts, WN_INTS("axis", axis));
}

wn_value *wn_emit_like(wn_graph *graph, const wn_node *node, wn_operands inputs) {
    wn_node *twin = wn_graph_node(graph, node->op, inputs.items, inputs.count, 1);
    for (size_t i = 0; i < node->attr_count; i++)
        wn_node_set(graph, twin, node->attrs[i]);
    if (graph->failure)
        return NULL;
    wn_stored_like(twin->outputs[0], node->outputs[0]);
    return wn_graph_note(graph, wn_infer(graph, twin)) ? twin->outputs[0] : NULL;
}
