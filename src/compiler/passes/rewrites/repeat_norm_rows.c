/* The older driver's shader takes the mean of a layer norm over whole vectors, and so reads into
 * the next row. A row that is repeated until it fills whole vectors has the same mean and variance.
 */
#include "compiler/passes/edit.h"
#include "compiler/passes/layer_norm.h"
#include "compiler/passes/scales.h"

enum { VECTOR = 8 };

static bool fits(const wn_node *node, int option) {
    (void)option;
    return node->op == WN_OP_LayerNormalization && node->inputs[0]->quant.count == 1 &&
           node->outputs[0]->quant.count == 1 && wn_shape_count(&node->outputs[0]->shape) &&
           wn_is_plain_layer_norm(node) && wn_norm_row_length(node) % VECTOR;
}

static wn_value *repeated(wn_graph *graph, const wn_value *constant, wn_shape shape) {
    double *reals = wn_zero_reals(graph, shape);
    for (size_t i = 0; reals && i < wn_shape_count(&shape); i++)
        reals[i] = wn_real_at(constant, i % wn_shape_count(&constant->shape));
    return wn_constant_of_reals(graph, (wn_storage){WAVENN_F32}, shape, reals);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *y = node->outputs[0], *copies[VECTOR], *inputs[3];
    int64_t length = wn_norm_row_length(node), rows = (int64_t)wn_shape_count(&y->shape) / length;
    size_t count = 1, input_count = wn_node_input(node, 2) ? 3 : 2;
    copies[0] = wn_reshaped(graph, node->inputs[0], WN_SHAPE(1, rows, 1, length));
    for (; (int64_t)count * length % VECTOR; count++)
        copies[count] = copies[0];
    inputs[0] = wn_joined(graph, (wn_operands){copies, count}, 2);
    for (size_t i = 1; i < input_count; i++)
        inputs[i] = repeated(graph, node->inputs[i], WN_SHAPE((int64_t)count, length));
    wn_value *all =
        WN_EMIT(graph, WN_OP_LayerNormalization, ((wn_operands){inputs, input_count}),
                WN_INTS("axis", 2), WN_FLOAT("epsilon", wn_node_float(node, "epsilon", 1e-5f)));
    wn_value *first = wn_part_of(graph, wn_stored_like(all, y), 2, 0, 1);
    wn_graph_replace(graph, y, wn_reshaped(graph, first, y->shape));
}

const wn_rewrite wn_rewrite_repeat_norm_rows = {"repeat_norm_rows", fits, apply};
