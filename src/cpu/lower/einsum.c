/* An Einsum of two operands becomes a MatMul. */
#include "graph/einsum.h"

#include "cpu/lower/edit.h"

wn_value *wn_cpu_lower_einsum(wn_graph *graph, const wn_node *node) {
    wn_einsum_product p;
    if (!wn_einsum_as_product(node, &p))
        return NULL;
    wn_value *left = wn_cpu_transpose(graph, node->inputs[0], p.left_order.dims);
    wn_value *right = wn_cpu_transpose(graph, node->inputs[1], p.right_order.dims);
    left = wn_cpu_reshape(graph, left, WN_SHAPE(p.stack, p.rows, p.depth));
    right = wn_cpu_reshape(graph, right, WN_SHAPE(p.stack, p.depth, p.columns));
    wn_value *result = wn_cpu_emit(graph, WN_OP_MatMul, WN_IN(left, right), WAVENN_F32,
                                   WN_SHAPE(p.stack, p.rows, p.columns));
    return wn_cpu_transpose(graph, wn_cpu_reshape(graph, result, p.result), p.result_order.dims);
}
