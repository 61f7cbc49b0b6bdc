/* Writes QLinearConv and QLinearMatMul as a float operator between DequantizeLinear and
 * QuantizeLinear, so that adopt_scales meets one form only. */
#include "compiler/passes/conversions.h"
#include "compiler/passes/rewrite.h"

enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static bool fits(const wn_node *node, int option) {
    (void)option;
    if (node->op != WN_OP_QLinearConv && node->op != WN_OP_QLinearMatMul)
        return false;
    for (size_t i = X_SCALE; i < node->input_count; i++)
        if (i != W && node->inputs[i] && !node->inputs[i]->data)
            return false;
    return true;
}

/* A list of `count` numbers, from that many or from one. */
static wn_value *spread(wn_graph *graph, const wn_value *value, wn_type type, size_t count,
                        double factor) {
    wn_value *list = wn_graph_constant(graph, type, WN_SHAPE((int64_t)count), NULL);
    bool single = wn_shape_count(&value->shape) == 1;
    for (size_t i = 0; list && i < count; i++)
        wn_element_store(type, (void *)list->data, i,
                         factor * wn_element_load(value->type, value->data, single ? 0 : i));
    return list;
}

static size_t pair_count(const wn_node *node, size_t operand) {
    return WN_MAX(wn_shape_count(&node->inputs[operand + 1]->shape),
                  wn_shape_count(&node->inputs[operand + 2]->shape));
}

static wn_value *dequantise(wn_graph *graph, const wn_node *node, size_t operand, int64_t axis) {
    wn_value *const *in = node->inputs + operand;
    size_t count = pair_count(node, operand);
    wn_value *scales = spread(graph, in[1], WAVENN_F32, count, 1);
    wn_value *zeros = spread(graph, in[2], in[2]->type, count, 1);
    return WN_EMIT(graph, WN_OP_DequantizeLinear, WN_IN(in[0], scales, zeros),
                   WN_INTS("axis", axis));
}

static wn_value *convolve(wn_graph *graph, const wn_node *node, wn_value *x) {
    wn_value *const *in = node->inputs;
    wn_value *operands[3] = {x, dequantise(graph, node, W, 0)};
    if (wn_node_input(node, BIAS)) {
        double x_scale = wn_element_load(in[X_SCALE]->type, in[X_SCALE]->data, 0);
        wn_value *steps = spread(graph, in[W_SCALE], WAVENN_F32, pair_count(node, W), x_scale);
        operands[2] =
            WN_EMIT(graph, WN_OP_DequantizeLinear, WN_IN(in[BIAS], steps), WN_INTS("axis", 0));
    }
    return wn_emit_as(graph, WN_OP_Conv, node, (wn_operands){operands, operands[2] ? 3 : 2});
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *y = dequantise(graph, node, X, 0);
    if (node->op == WN_OP_QLinearConv) {
        y = convolve(graph, node, y);
    } else {
        wn_value *weights = dequantise(graph, node, W, -1);
        y = WN_EMIT(graph, WN_OP_MatMul, WN_IN(y, weights));
    }
    if (y)
        y->producer->name = node->name;
    wn_value *scale = spread(graph, node->inputs[Y_SCALE], WAVENN_F32, 1, 1);
    y = WN_EMIT(graph, WN_OP_QuantizeLinear, WN_IN(y, scale, node->inputs[Y_ZERO]));
    wn_graph_replace(graph, node->outputs[0], y);
}

const wn_rewrite wn_rewrite_expand_qlinear = {"expand_qlinear", fits, apply};
