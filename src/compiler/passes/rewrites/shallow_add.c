/* The driver adds with a dense convolution, so its time and the NPU's go with the square of the
 * channels. A sum of many is taken with the channels as the rows of a plane. */
#include "compiler/passes/edit.h"

enum { MOST_CHANNELS = 512 };

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_value *y = node->outputs[0];
    if (node->op != WN_OP_Add || !wn_is_real(y) || y->shape.rank < 2 || y->shape.rank > 4 ||
        y->shape.dims[1] <= MOST_CHANNELS || (y->shape.rank == 2 && y->shape.dims[0] != 1))
        return false;
    for (size_t i = 0; i < 2; i++)
        if (!wn_shape_equal(&node->inputs[i]->shape, &y->shape) || node->inputs[i]->quant.count > 1)
            return false;
    size_t count = wn_shape_count(&y->shape);
    return count && count / (size_t)(y->shape.dims[0] * y->shape.dims[1]) <= UINT16_MAX;
}

static wn_value *as_rows(wn_graph *graph, wn_value *x) {
    const int64_t *dims = x->shape.dims;
    wn_shape shape =
        WN_SHAPE(dims[0], 1, dims[1], (int64_t)wn_shape_count(&x->shape) / dims[0] / dims[1]);
    return wn_reshaped(graph, x, shape);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *y = node->outputs[0], *a = as_rows(graph, node->inputs[0]);
    wn_value *sum = wn_emit_like(graph, node, WN_IN(a, as_rows(graph, node->inputs[1])));
    wn_graph_replace(graph, y, wn_reshaped(graph, sum, y->shape));
}

const wn_rewrite wn_rewrite_shallow_add = {"shallow_add", fits, apply};
