/* Which operators work on bytes, and how. */
#include "cpu/lower/bytes.h"

#include <math.h>

#include "graph/traits.h"

/* A float holds the sum of so many bytes. */
enum { MOST_SUMMED = 65536 };

bool wn_is_byte_value(const wn_value *value) {
    return value && value->quant.count == 1 && wn_type_size(value->type) == 1 &&
           isnormal(value->quant.scales[0]) && value->quant.scales[0] > 0;
}

wn_byte_scale wn_unsigned_scale(const wn_value *value) {
    return (wn_byte_scale){value->quant.scales[0],
                           value->quant.zero_points[0] + (value->type == WAVENN_I8 ? 128 : 0)};
}

wn_stored_bytes wn_bytes_behind(const wn_value *floats) {
    const wn_node *node = wn_made_by(floats, WN_OP_DequantizeLinear);
    return node && wn_cpu_on_bytes(node)
               ? (wn_stored_bytes){node->inputs[0], wn_cpu_byte_scale(node, 0)}
               : (wn_stored_bytes){0};
}

void wn_cpu_set_scales(wn_graph *graph, const wn_value *result, const wn_byte_scale *scales,
                       size_t count) {
    enum { MOST_SCALES = 3 };
    float steps[MOST_SCALES];
    int64_t zeros[MOST_SCALES];
    for (size_t i = 0; i < count; i++) {
        steps[i] = scales[i].scale;
        zeros[i] = scales[i].zero_point;
    }
    wn_cpu_set(graph, result, (wn_attr){"steps", WN_ATTR_FLOATS, count, .floats = steps});
    wn_cpu_set(graph, result, WN_INT_ARRAY("zeros", zeros, count));
}

static wn_value *emit_on(wn_graph *graph, const wn_node *node, wn_operands inputs) {
    wn_value *y = wn_cpu_emit_like(graph, node, inputs, node->outputs[0]->shape);
    if (y)
        y->type = WAVENN_U8;
    return y;
}

/* How many of its first inputs a node picks its results from; 0 if it does more. */
static size_t picked_inputs(const wn_node *node) {
    const wn_value *fill = wn_node_input(node, 2);
    switch (node->op) {
    case WN_OP_Concat: return node->input_count;
    case WN_OP_Min:
    case WN_OP_Max: return node->input_count == 2 ? 2 : 0;
    case WN_OP_Pad: return !fill || (fill->data && wn_shape_count(&fill->shape) == 1);
    case WN_OP_MaxPool:
    case WN_OP_Resize: return wn_selects(node) && wn_cpu_resamples(node);
    default: return wn_selects(node) && wn_op_has(node->op, WN_TRAIT_MOVES);
    }
}

/* Rounding keeps the order of numbers, so the inputs can take the result's scale first. */
bool wn_cpu_pick_from_bytes(wn_graph *graph, wn_node *node) {
    size_t count = picked_inputs(node), variables = 0;
    wn_byte_scale scale = wn_unsigned_scale(node->outputs[0]);
    for (size_t i = 0; i < count; i++) {
        if (!node->inputs[i]->data && !wn_bytes_behind(node->inputs[i]).value)
            return false;
        variables += !node->inputs[i]->data;
    }
    for (size_t i = 1; i < node->output_count; i++) {
        if (!wn_is_byte_value(node->outputs[i]))
            return false;
        wn_byte_scale other = wn_unsigned_scale(node->outputs[i]);
        if (other.scale != scale.scale || other.zero_point != scale.zero_point)
            return false;
    }
    for (size_t i = 0; variables && i < count; i++)
        wn_node_set_input(graph, node, i, wn_cpu_rescale(graph, node->inputs[i], scale));
    if (variables && node->op == WN_OP_Pad) {
        wn_value zero = {"", WAVENN_F32, .data = &(float){0}}, *fill = wn_node_input(node, 2);
        wn_node_set_input(graph, node, 2, wn_cpu_rescale(graph, fill ? fill : &zero, scale));
    }
    if (variables)
        wn_cpu_set_scales(graph, node->outputs[0], (wn_byte_scale[]){scale, scale, scale}, 3);
    return variables;
}

static wn_stored_bytes byte_operand(wn_graph *graph, wn_value *operand) {
    if (!operand->data || !wn_is_byte_value(operand))
        return wn_bytes_behind(operand);
    wn_value *plain = wn_graph_constant(graph, operand->type, operand->shape, operand->data);
    return (wn_stored_bytes){wn_cpu_as_byte_type(graph, plain, WAVENN_U8),
                             wn_unsigned_scale(operand)};
}

/* The kernels round steps that are not far out of range. */
static bool is_moderate(double factor) {
    return factor < 0x1p12;
}

static wn_value *arithmetic(wn_graph *graph, const wn_node *node) {
    wn_stored_bytes a = byte_operand(graph, node->inputs[0]);
    wn_stored_bytes b = byte_operand(graph, node->inputs[1]);
    wn_byte_scale scales[] = {a.scale, b.scale, wn_unsigned_scale(node->outputs[0])};
    double step =
        node->op == WN_OP_Mul ? a.scale.scale * b.scale.scale : fmaxf(a.scale.scale, b.scale.scale);
    if (!a.value || !b.value || !is_moderate(step / scales[2].scale))
        return NULL;
    wn_value *y = emit_on(graph, node, WN_IN(a.value, b.value));
    wn_cpu_set_scales(graph, y, scales, 3);
    return y;
}

/* Axes [first, end) are averaged, as one axis of a pool. */
static wn_value *mean(wn_graph *graph, wn_value *x, int first, int end) {
    int64_t outer = (int64_t)wn_axes_count(&x->shape, 0, first);
    int64_t count = (int64_t)wn_axes_count(&x->shape, first, end);
    int64_t inner = (int64_t)wn_axes_count(&x->shape, end, x->shape.rank);
    wn_shape shape = x->shape, kernel = {shape.rank - 2};
    if (count > MOST_SUMMED)
        return NULL;
    if (first != 2 || end != shape.rank || shape.rank > 4) {
        x = wn_cpu_reshape(
            graph, x,
            WN_SHAPE(inner > 1 ? outer : 1, inner > 1 ? count : outer, inner > 1 ? inner : count));
        x = inner > 1 ? wn_cpu_transpose(graph, x, (int64_t[]){0, 2, 1}) : x;
        if (!x)
            return NULL;
        shape = x->shape;
        kernel.rank = 1;
    }
    for (int i = 0; i < kernel.rank; i++) {
        kernel.dims[i] = shape.dims[2 + i];
        shape.dims[2 + i] = 1;
    }
    wn_value *y = wn_cpu_emit(graph, WN_OP_AveragePool, WN_IN(x), WAVENN_U8, shape);
    wn_cpu_set(graph, y, WN_INT_ARRAY("kernel_shape", kernel.dims, (size_t)kernel.rank));
    return y;
}

static wn_value *weigh(wn_graph *graph, const wn_node *node, wn_value *x) {
    int first = 2, end = x->shape.rank;
    if (node->op == WN_OP_GlobalAveragePool ||
        (node->op == WN_OP_ReduceMean && wn_cpu_reduced_axes(node, &first, &end)))
        return mean(graph, x, first, end);
    if (!wn_cpu_resamples(node) || node->op == WN_OP_MaxPool ||
        wn_node_int_at(node, "kernel_shape", 0, 1) * wn_node_int_at(node, "kernel_shape", 1, 1) >
            MOST_SUMMED)
        return NULL;
    wn_value *y = emit_on(graph, node, (wn_operands){node->inputs, node->input_count});
    if (y)
        wn_node_set_input(graph, y->producer, 0, x);
    return y;
}

/* Means, average pools and linear resizes. */
static wn_value *average(wn_graph *graph, const wn_node *node) {
    wn_stored_bytes x = wn_bytes_behind(node->inputs[0]);
    wn_byte_scale scales[] = {x.scale, wn_unsigned_scale(node->outputs[0])};
    wn_value *y = x.value && is_moderate(x.scale.scale / scales[1].scale)
                      ? weigh(graph, node, x.value)
                      : NULL;
    wn_cpu_set_scales(graph, y, scales, 2);
    return wn_cpu_reshape(graph, y, node->outputs[0]->shape);
}

wn_value *wn_cpu_lower_to_bytes(wn_graph *graph, const wn_node *node) {
    wn_value *y = wn_cpu_tabulate(graph, node);
    if (y)
        return y;
    switch (node->op) {
    case WN_OP_Conv:
    case WN_OP_Gemm:
    case WN_OP_MatMul: return wn_cpu_lower_byte_product(graph, node, true);
    case WN_OP_Add:
    case WN_OP_Sub:
    case WN_OP_Mul: return arithmetic(graph, node);
    default: return wn_selects(node) ? NULL : average(graph, node);
    }
}
