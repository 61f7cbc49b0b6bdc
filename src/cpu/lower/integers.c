/* The integer forms of Conv and MatMul, in terms of the ordinary ones. */
#include "cpu/lower/bytes.h"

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

/* Constant weights with their zero points and a scale of one; NULL unless a product takes them. */
static wn_value *unit_weights(wn_graph *graph, const wn_node *node, const wn_value *w,
                              const wn_value *zero) {
    int axis = !is_conv(node);
    if (!w->data || (zero && (!zero->data || zero->shape.rank > 1)) ||
        (!is_conv(node) && w->shape.rank != 2) || wn_has_empty_operand(node) ||
        wn_shape_count(&w->shape) / (size_t)w->shape.dims[axis] > WN_MOST_BYTE_DEPTH)
        return NULL;
    size_t count = zero ? wn_shape_count(&zero->shape) : 1;
    float *ones = wn_graph_alloc(graph, count, sizeof *ones);
    int32_t *zeros = wn_graph_alloc(graph, count, sizeof *zeros);
    wn_value *result = wn_graph_value(graph, NULL, w->type, w->shape);
    if (!ones || !zeros || !result)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        zeros[i] = zero ? (int32_t)wn_element_load(zero->type, zero->data, i) : 0;
    }
    result->data = w->data;
    result->quant = (wn_quant){count, axis, ones, zeros};
    return result;
}

static wn_value *sums_of_bytes(wn_graph *graph, const wn_node *node, wn_value *x, wn_value *w,
                               wn_value *zero) {
    wn_byte_scale scale = {1, x->type == WAVENN_I8 ? 128 : 0};
    if (zero && zero->data)
        scale.zero_point += (int32_t)wn_element_load(zero->type, zero->data, 0);
    zero = zero && !zero->data ? wn_cpu_as_byte_type(graph, zero, WAVENN_U8) : NULL;
    x = wn_cpu_as_byte_type(graph, x, WAVENN_U8);
    wn_value *sums = product(graph, node, WN_IN(x, w, NULL, NULL, zero), WAVENN_I32);
    wn_cpu_set_scales(graph, sums, &scale, 1);
    return sums;
}

static wn_value *exact_sums(wn_graph *graph, const wn_node *node, wn_value *x, wn_value *w,
                            wn_value *x_zero, wn_value *w_zero) {
    wn_type type = !is_conv(node) && wn_has_empty_operand(node) ? WAVENN_I32 : WAVENN_F32;
    wn_value *weights = unit_weights(graph, node, w, w_zero), *sums = NULL;
    if (weights && is_single(x_zero) && x->shape.rank > 1) {
        sums = sums_of_bytes(graph, node, x, weights, x_zero);
    } else {
        x = centred(graph, x, x_zero, 1, type);
        w = weights ? weights
                    : centred(graph, w, w_zero, is_conv(node) ? w->shape.rank - 1 : 0, type);
        sums = product(graph, node, WN_IN(x, w), WAVENN_I32);
    }
    wn_cpu_set(graph, sums, WN_INTS("exact", 1));
    return sums;
}

/* Where its scales are fixed, a model has such a node spelled as an ordinary one before it comes
 * here. */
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

/* An int32 bias counts in steps of the input's scale times the weights'. */
static void give_bias_scales(wn_graph *graph, wn_node *node) {
    const wn_value *bias = wn_node_input(node, WN_BIAS_INPUT);
    const wn_quant *x = &node->inputs[0]->quant, *w = &node->inputs[1]->quant;
    if (!bias || !bias->data || bias->type != WAVENN_I32 || bias->quant.count || !w->count)
        return;
    float *scales = wn_graph_alloc(graph, w->count, sizeof *scales);
    int32_t *zeros = wn_graph_alloc(graph, w->count, sizeof *zeros);
    wn_value *own = wn_graph_value(graph, NULL, bias->type, bias->shape);
    if (!scales || !zeros || !own)
        return;
    for (size_t i = 0; i < w->count; i++)
        scales[i] = (x->count ? x->scales[0] : 1) * w->scales[i];
    own->data = bias->data;
    own->quant = (wn_quant){w->count, bias->shape.rank - 1, scales, zeros};
    wn_node_set_input(graph, node, WN_BIAS_INPUT, own);
}

void wn_cpu_lower_integer_operators(wn_graph *graph, wn_node *node) {
    switch (node->op) {
    case WN_OP_Conv:
    case WN_OP_ConvTranspose:
    case WN_OP_Gemm: give_bias_scales(graph, node); break;
    case WN_OP_ConvInteger:
    case WN_OP_MatMulInteger:
        wn_cpu_replace(graph, node,
                       exact_sums(graph, node, node->inputs[0], node->inputs[1],
                                  wn_node_input(node, 2), wn_node_input(node, 3)));
        break;
    case WN_OP_QLinearConv:
    case WN_OP_QLinearMatMul: wn_cpu_replace(graph, node, requantised_sums(graph, node)); break;
    default: break;
    }
}
