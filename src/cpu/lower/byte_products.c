/* Convolutions and matrix products of bytes and constant quantised weights. */
#include "cpu/lower/bytes.h"
#include "oracle/operators.h"

static bool is_transposed(const wn_node *node) {
    return wn_node_int(node, node->op == WN_OP_Gemm ? "transB" : "transposed", 0);
}

static int channel_axis(const wn_node *node) {
    return node->op != WN_OP_Conv && !is_transposed(node);
}

bool wn_cpu_takes_byte_weights(const wn_node *node, const wn_value *weights) {
    bool is_matrix =
        (node->op == WN_OP_MatMul || node->op == WN_OP_Gemm) && weights->shape.rank == 2;
    return (is_matrix || node->op == WN_OP_Conv) && weights->data && weights->quant.count &&
           wn_type_size(weights->type) == 1 && !wn_has_empty_operand(node) &&
           (weights->quant.count == 1 || weights->quant.axis == channel_axis(node));
}

static bool is_plain(const wn_node *node, size_t channels) {
    const wn_value *bias = wn_node_input(node, WN_BIAS_INPUT);
    if (bias && (!bias->data || wn_shape_count(&bias->shape) != channels || !bias->shape.rank ||
                 (size_t)bias->shape.dims[bias->shape.rank - 1] != channels))
        return false;
    return wn_shape_count(&node->inputs[1]->shape) / channels <= WN_MOST_BYTE_DEPTH &&
           !wn_node_int(node, "transA", 0) && wn_node_float(node, "alpha", 1) == 1 &&
           wn_node_float(node, "beta", 1) == 1;
}

/* NULL unless the bias counts in steps of the sums. */
static wn_value *whole_bias(wn_graph *graph, const wn_value *bias, float input,
                            const wn_quant *weights) {
    const wn_quant *quant = &bias->quant;
    size_t count = wn_shape_count(&bias->shape);
    for (size_t i = 0; i < count; i++)
        if (bias->type != WAVENN_I32 || !quant->count || quant->zero_points[i % quant->count] ||
            quant->scales[i % quant->count] != input * weights->scales[i % weights->count])
            return NULL;
    return wn_graph_constant(graph, WAVENN_I32, WN_SHAPE((int64_t)count), bias->data);
}

static void set_multipliers(wn_graph *graph, const wn_value *y, const wn_byte_scale scales[2],
                            const wn_quant *weights, size_t channels) {
    float *multipliers = wn_graph_alloc(graph, channels, sizeof *multipliers);
    for (size_t i = 0; multipliers && i < channels; i++)
        multipliers[i] = (float)wn_multiplier(scales[0].scale, weights->scales[i % weights->count],
                                              scales[1].scale);
    if (multipliers)
        wn_cpu_set(graph, y,
                   (wn_attr){"multipliers", WN_ATTR_FLOATS, channels, .floats = multipliers});
}

wn_value *wn_cpu_lower_byte_product(wn_graph *graph, const wn_node *node, bool to_bytes) {
    wn_value *weights = wn_node_input(node, 1), *bias = wn_node_input(node, WN_BIAS_INPUT);
    wn_stored_bytes x = wn_bytes_behind(node->inputs[0]);
    if (!x.value || !weights || !wn_cpu_takes_byte_weights(node, weights))
        return NULL;
    size_t channels = (size_t)weights->shape.dims[channel_axis(node)];
    if (!is_plain(node, channels) || (!to_bytes && wn_cpu_is_depthwise(node)) ||
        (to_bytes && bias && !(bias = whole_bias(graph, bias, x.scale.scale, &weights->quant))))
        return NULL;
    const wn_value *old = node->outputs[0];
    bool is_vector = x.value->shape.rank == 1;
    wn_value *rows =
        is_vector ? wn_cpu_reshape(graph, x.value, WN_SHAPE(1, x.value->shape.dims[0])) : x.value;
    wn_value *y = wn_cpu_emit_like(graph, node, WN_IN(rows, weights, bias),
                                   is_vector ? WN_SHAPE(1, (int64_t)channels) : old->shape);
    if (!y)
        return NULL;
    y->type = to_bytes ? WAVENN_U8 : WAVENN_F32;
    y->producer->op = node->op == WN_OP_Conv ? WN_OP_Conv : WN_OP_MatMul;
    wn_cpu_set(graph, y, WN_INTS("transposed", is_transposed(node)));
    wn_byte_scale scales[] = {x.scale, to_bytes ? wn_unsigned_scale(old) : x.scale};
    wn_cpu_set_scales(graph, y, scales, 1 + to_bytes);
    if (to_bytes)
        set_multipliers(graph, y, scales, &weights->quant, channels);
    return wn_cpu_reshape(graph, y, old->shape);
}
