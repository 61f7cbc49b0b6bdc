/* An Einsum of two floats becomes a stack of matrix products between Transposes. */
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "graph/einsum.h"

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_einsum_product product;
    return node->op == WN_OP_Einsum && wn_is_float_activation(node->outputs[0]) &&
           wn_einsum_as_product(node, &product) && product.depth &&
           wn_type_is_float(node->inputs[0]->type) && wn_type_is_float(node->inputs[1]->type);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_einsum_product p;
    wn_einsum_as_product(node, &p);
    wn_value *left = wn_transposed(graph, node->inputs[0], p.left_order.dims);
    wn_value *right = wn_transposed(graph, node->inputs[1], p.right_order.dims);
    wn_value *result =
        WN_EMIT(graph, WN_OP_MatMul,
                WN_IN(wn_reshaped(graph, left, WN_SHAPE(p.stack, p.rows, p.depth)),
                      wn_reshaped(graph, right, WN_SHAPE(p.stack, p.depth, p.columns))));
    wn_graph_replace(
        graph, node->outputs[0],
        wn_transposed(graph, wn_reshaped(graph, result, p.result), p.result_order.dims));
}

const wn_rewrite wn_rewrite_einsum_to_matmul = {"einsum_to_matmul", fits, apply};
