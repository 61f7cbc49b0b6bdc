/* In a QDQ model, an Add of constants after a layer becomes that layer's bias. Nothing is rounded
 * between the two, so they can only work in integers as one. */
#include "compiler/passes/edit.h"

static bool is_dequantised_constant(const wn_value *value) {
    const wn_node *node = value->producer;
    return node && node->op == WN_OP_DequantizeLinear && node->inputs[0]->data;
}

static bool lies_along(const wn_value *bias, const wn_value *y, int axis) {
    int own = axis - (y->shape.rank - bias->shape.rank);
    return own >= 0 && bias->shape.rank <= y->shape.rank &&
           bias->shape.dims[own] == y->shape.dims[axis] &&
           wn_shape_count(&bias->shape) == (size_t)y->shape.dims[axis];
}

/* NULL if it cannot be done. */
static wn_value *with_bias(wn_graph *graph, const wn_value *y, wn_value *bias) {
    const wn_node *layer = y->producer;
    if (!layer || y->uses != 1 || layer->input_count != 2 || !wn_shape_count(&y->shape) ||
        (layer->op != WN_OP_MatMul && layer->op != WN_OP_Conv && layer->op != WN_OP_ConvTranspose))
        return NULL;
    wn_value *x = layer->inputs[0], *weights = layer->inputs[1], *sum;
    bool is_product = layer->op == WN_OP_MatMul;
    int axis = is_product ? y->shape.rank - 1 : 1;
    if (!is_dequantised_constant(weights) || !(bias->data || is_dequantised_constant(bias)) ||
        (is_product && weights->shape.rank != 2) || !lies_along(bias, y, axis))
        return NULL;
    int64_t channels = y->shape.dims[axis];
    bias = wn_reshaped(graph, bias, WN_SHAPE(channels));
    if (is_product) {
        int64_t rows = (int64_t)wn_shape_count(&y->shape) / channels;
        x = wn_reshaped(graph, x, WN_SHAPE(rows, weights->shape.dims[0]));
        sum = WN_EMIT(graph, WN_OP_Gemm, WN_IN(x, weights, bias));
    } else {
        sum = wn_emit_like(graph, layer, WN_IN(x, weights, bias));
    }
    if (sum)
        wn_node_absorb(graph, sum->producer, layer);
    return wn_reshaped(graph, sum, y->shape);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return node->op == WN_OP_Add;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *sum = NULL;
    for (size_t side = 0; !sum && side < 2; side++)
        sum = with_bias(graph, node->inputs[side], node->inputs[!side]);
    wn_graph_replace(graph, node->outputs[0], sum);
}

const wn_rewrite wn_rewrite_attach_bias = {"attach_bias", fits, apply};
