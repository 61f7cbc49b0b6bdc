/* The driver adds with a dense convolution, so its time and the NPU's go with the square of the
 * channels. A sum of many is taken with the channels as the rows of a plane. */
#include "compiler/passes/edit.h"

enum { MOST_CHANNELS = 512 };

static int64_t rows_of(const wn_value *value) {
    return value->shape.dims[0] * value->shape.dims[1];
}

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
    return count && rows_of(y) <= UINT16_MAX && count / (size_t)rows_of(y) <= UINT16_MAX;
}

static wn_value *as_rows(wn_graph *graph, wn_value *x) {
    int64_t rows = rows_of(x);
    return wn_reshaped(graph, x, WN_SHAPE(1, 1, rows, (int64_t)wn_shape_count(&x->shape) / rows));
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *y = node->outputs[0], *a = as_rows(graph, node->inputs[0]);
    wn_value *sum = wn_emit_like(graph, node, WN_IN(a, as_rows(graph, node->inputs[1])));
    wn_graph_replace(graph, y, wn_reshaped(graph, sum, y->shape));
}

const wn_rewrite wn_rewrite_shallow_add = {"shallow_add", fits, apply};
