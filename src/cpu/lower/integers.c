/* The integer forms of Conv and MatMul, in terms of the ordinary ones. */
#include "cpu/lower/edit.h"

enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static bool is_conv(const wn_node *node) {
    return node->op == WN_OP_QLinearConv || node->op == WN_OP_ConvInteger;
}

/* Shapes a list of one number for each index of an axis, so that it broadcasts along that axis. */
static wn_value *along(wn_graph *graph, wn_value *list, int axes_after) {
    if (!list || list->shape.rank != 1)
        return list;
    wn_shape shape = {1 + axes_after, {list->shape.dims[0]}};
    for (int axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = 1;
    return wn_cpu_reshape(graph, list, shape.dims[0] == 1 ? (wn_shape){0} : shape);
}

static wn_value *as_type(wn_graph *graph, wn_value *value, wn_type type) {
    if (!value || value->type == type)
        return value;
    if (!value->data)
        return wn_cpu_emit(graph, WN_OP_Cast, WN_IN(value), type, value->shape);
    wn_value *result = wn_graph_constant(graph, type, value->shape, NULL);
    for (size_t i = 0; result && i < wn_shape_count(&value->shape); i++)
        wn_element_store(type, (void *)result->data, i,
                         wn_element_load(value->type, value->data, i));
    return result;
}

static wn_value *centred(wn_graph *graph, wn_value *value, wn_value *zero, int axes_after,
                         wn_type type) {
    wn_value *wide = as_type(graph, value, type);
    if (!wide || !zero)
        return wide;
    wn_value *offset = along(graph, as_type(graph, zero, type), axes_after);
    return wn_cpu_emit(graph, WN_OP_Sub, WN_IN(wide, offset), type, value->shape);
}

static wn_value *product(wn_graph *graph, const wn_node *node, wn_operands inputs, wn_type type) {
    wn_value *result = wn_cpu_emit_like(graph, node, inputs, node->outputs[0]->shape);
    if (result) {
        result->type = type;
        result->producer->op = is_conv(node) ? WN_OP_Conv : WN_OP_MatMul;
    }
    return result;
}

static bool is_single(const wn_value *zero) {
    return !zero || wn_shape_count(&zero->shape) == 1;
}

/* Bytes less their zero point, in a form that tells a product that they were bytes. */
static wn_value *unit_steps(wn_graph *graph, wn_value *bytes, wn_value *zero, int64_t axis) {
    wn_value *ones =
        wn_graph_constant(graph, WAVENN_F32, is_single(zero) ? (wn_shape){0} : zero->shape, NULL);
    for (size_t i = 0; ones && i < wn_shape_count(&ones->shape); i++)
        ((float *)ones->data)[i] = 1;
    wn_value *steps = wn_cpu_emit(graph, WN_OP_DequantizeLinear, WN_IN(bytes, ones, zero),
                                  WAVENN_F32, bytes->shape);
    wn_cpu_set(graph, steps, WN_INTS("axis", axis));
    return steps;
}

static wn_value *exact_sums(wn_graph *graph, const wn_node *node, wn_value *x, wn_value *w,
                            wn_value *x_zero, wn_value *w_zero) {
    wn_type type = !is_conv(node) && wn_has_empty_operand(node) ? WAVENN_I32 : WAVENN_F32;
    int last = w->shape.rank - 1;
    bool floats = type == WAVENN_F32,
         fixed = w->data && (!w_zero || (w_zero->data && w_zero->shape.rank <= 1));
    wn_value *moving_zero = floats && x_zero && is_single(x_zero) && !x_zero->data ? x_zero : NULL;
    x = floats && is_single(x_zero) ? unit_steps(graph, x, x_zero, 0)
                                    : centred(graph, x, x_zero, 1, type);
    w = floats && fixed ? unit_steps(graph, w, w_zero, is_conv(node) ? 0 : last)
                        : centred(graph, w, w_zero, is_conv(node) ? last : 0, type);
    wn_value *sums =
        product(graph, node,
                (wn_operands){(wn_value *[]){x, w, NULL, NULL, moving_zero}, moving_zero ? 5 : 2},
                WAVENN_I32);
    wn_cpu_set(graph, sums, WN_INTS("exact", 1));
    return sums;
}

/* For scales that are known only at run time, or that differ from row to row. */
static wn_value *requantised_sums(wn_graph *graph, const wn_node *node) {
    wn_value *const *in = node->inputs, *bias = wn_node_input(node, BIAS);
    const wn_value *y = node->outputs[0];
    int after = is_conv(node) ? y->shape.rank - 2 : 0;
    wn_value *sums = exact_sums(graph, node, in[X], in[W], in[X_ZERO], in[W_ZERO]);
    if (bias)
        sums = WN_EMIT(graph, WN_OP_Add, WN_IN(sums, along(graph, bias, after)));
    wn_value *x_scale = along(graph, as_type(graph, in[X_SCALE], WAVENN_F32), 1);
    wn_value *w_scale = along(graph, as_type(graph, in[W_SCALE], WAVENN_F32), after);
    wn_value *y_scale = along(graph, as_type(graph, in[Y_SCALE], WAVENN_F32), 1);
    wn_value *factor = WN_EMIT(graph, WN_OP_Mul, WN_IN(x_scale, w_scale));
    factor = WN_EMIT(graph, WN_OP_Div, WN_IN(factor, y_scale));
    wn_value *steps = WN_EMIT(graph, WN_OP_Mul, WN_IN(as_type(graph, sums, WAVENN_F32), factor));
    steps = WN_EMIT(graph, WN_OP_Round, WN_IN(steps));
    steps = WN_EMIT(graph, WN_OP_Add,
                    WN_IN(steps, along(graph, as_type(graph, in[Y_ZERO], WAVENN_F32), 1)));
    float least = y->type == WAVENN_U8 ? 0 : -128;
    steps = wn_cpu_emit_stages(graph, steps, &WN_STAGES({WN_STAGE_CLAMP, least, least + 255}));
    return wn_cpu_reshape(graph, as_type(graph, steps, y->type), y->shape);
}

/* An int32 bias, counted in steps of the input's scale times the weights'. */
static wn_value *real_bias(wn_graph *graph, const wn_value *bias, float x_scale,
                           const float *w_scales, size_t count) {
    wn_value *result = bias ? wn_graph_constant(graph, WAVENN_F32, bias->shape, NULL) : NULL;
    for (size_t i = 0; result && i < wn_shape_count(&bias->shape); i++)
        ((float *)result->data)[i] =
            (float)(((const int32_t *)bias->data)[i] * (double)x_scale * w_scales[i % count]);
    return result;
}

static bool has_fixed_scales(const wn_node *node) {
    for (size_t i = X_SCALE; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && (!input->data || input->type == WAVENN_F16))
            return false;
        if (input && i != W && i != BIAS && i != W_SCALE && i != W_ZERO &&
            wn_shape_count(&input->shape) != 1)
            return false;
    }
    const wn_shape *scales = &node->inputs[W_SCALE]->shape;
    return scales->rank <= 1 && wn_shape_equal(scales, &node->inputs[W_ZERO]->shape) &&
           !wn_has_empty_operand(node);
}

static wn_value *between_quantisers(wn_graph *graph, const wn_node *node) {
    wn_value *const *in = node->inputs;
    const wn_value *y = node->outputs[0];
    wn_value *x = wn_cpu_emit(graph, WN_OP_DequantizeLinear, (wn_operands){in + X, 3}, WAVENN_F32,
                              in[X]->shape);
    wn_value *w = wn_cpu_emit(graph, WN_OP_DequantizeLinear, (wn_operands){in + W, 3}, WAVENN_F32,
                              in[W]->shape);
    wn_cpu_set(graph, x, WN_INTS("axis", 0));
    wn_cpu_set(graph, w, WN_INTS("axis", is_conv(node) ? 0 : in[W]->shape.rank - 1));
    wn_value *bias = real_bias(graph, wn_node_input(node, BIAS), *(const float *)in[X_SCALE]->data,
                               in[W_SCALE]->data, wn_shape_count(&in[W_SCALE]->shape));
    wn_value *real = product(graph, node, bias ? WN_IN(x, w, bias) : WN_IN(x, w), WAVENN_F32);
    wn_value *result = wn_cpu_emit(graph, WN_OP_QuantizeLinear,
                                   WN_IN(real, in[Y_SCALE], in[Y_ZERO]), y->type, y->shape);
    wn_cpu_set(graph, result, WN_INTS("axis", 0));
    return result;
}

static void spell_out_bias(wn_graph *graph, wn_node *node) {
    const wn_value *bias = wn_node_input(node, WN_BIAS_INPUT);
    const wn_quant *x = &node->inputs[0]->quant, *w = &node->inputs[1]->quant;
    if (bias && bias->data && bias->type == WAVENN_I32 && !bias->quant.count && w->count)
        wn_node_set_input(graph, node, WN_BIAS_INPUT,
                          real_bias(graph, bias, x->count ? x->scales[0] : 1, w->scales, w->count));
}

void wn_cpu_lower_integer_operators(wn_graph *graph, wn_node *node) {
    switch (node->op) {
    case WN_OP_Conv:
    case WN_OP_ConvTranspose:
    case WN_OP_Gemm: spell_out_bias(graph, node); break;
    case WN_OP_ConvInteger:
    case WN_OP_MatMulInteger:
        wn_cpu_replace(graph, node,
                       exact_sums(graph, node, node->inputs[0], node->inputs[1],
                                  wn_node_input(node, 2), wn_node_input(node, 3)));
        break;
    case WN_OP_QLinearConv:
    case WN_OP_QLinearMatMul:
        wn_cpu_replace(graph, node,
                       has_fixed_scales(node) ? between_quantisers(graph, node)
                                              : requantised_sums(graph, node));
        break;
    default: break;
    }
}
