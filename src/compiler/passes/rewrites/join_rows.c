/* Some chips write wrong values into a range of a plane's columns. For a Concat along the width,
 * each row is viewed as a channel of its own, which they get right. They copy in the square of
 * the channels, so many rows are transposed instead. */
#include "compiler/passes/edit.h"

enum { MOST_ROWS = 512 };

static wn_value *join_as_rows(wn_graph *graph, const wn_node *concat) {
    const wn_value *y = concat->outputs[0];
    const int64_t *dims = y->shape.dims;
    wn_value **rows = wn_graph_alloc(graph, concat->input_count, sizeof(wn_value *));
    for (size_t i = 0; rows && i < concat->input_count; i++)
        rows[i] =
            wn_reshaped(graph, concat->inputs[i],
                        WN_SHAPE(dims[0], dims[1] * dims[2], concat->inputs[i]->shape.dims[3]));
    wn_value *joined = wn_joined(graph, (wn_operands){rows, concat->input_count}, 2);
    return wn_reshaped(graph, wn_stored_like(joined, y), y->shape);
}

static wn_value *join_transposed(wn_graph *graph, const wn_node *concat) {
    static const int64_t turn[] = {0, 1, 3, 2};
    wn_value **parts = wn_graph_alloc(graph, concat->input_count, sizeof(wn_value *));
    for (size_t i = 0; parts && i < concat->input_count; i++)
        parts[i] = wn_transposed(graph, concat->inputs[i], turn);
    wn_value *joined = wn_joined(graph, (wn_operands){parts, concat->input_count}, 2);
    return wn_transposed(graph, wn_stored_like(joined, concat->outputs[0]), turn);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if (node->op != WN_OP_Concat || node->input_count < 2 || wn_node_int(node, "axis", 0) != 3)
        return false;
    const wn_value *y = node->outputs[0];
    return y->shape.rank == 4 && y->shape.dims[2] > 1 && y->quant.count <= 1;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    const int64_t *dims = node->outputs[0]->shape.dims;
    wn_graph_replace(graph, node->outputs[0],
                     dims[1] * dims[2] > MOST_ROWS ? join_transposed(graph, node)
                                                   : join_as_rows(graph, node));
}

const wn_rewrite wn_rewrite_join_rows = {"join_rows", fits, apply};
