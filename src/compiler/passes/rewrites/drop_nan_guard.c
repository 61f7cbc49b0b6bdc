/* PyTorch's attention replaces the NaNs of a softmax, which it gives for a row that is all masked.
 * A constant mask shows whether there is such a row. */
#include <math.h>

#include "compiler/passes/edit.h"

static bool leaves_a_score_in_each_row(const wn_value *mask) {
    size_t length = mask->shape.rank ? (size_t)mask->shape.dims[mask->shape.rank - 1] : 1;
    bool all = true, any = false;
    for (size_t i = 0, count = wn_shape_count(&mask->shape); i < count; i++) {
        any = (any && i % length) || isfinite(wn_real_at(mask, i));
        all &= any || (i + 1) % length;
    }
    return all;
}

/* A product of matrices, perhaps scaled. */
static bool is_unmasked(const wn_value *scores) {
    const wn_node *node = scores->producer;
    if (node && (node->op == WN_OP_Mul || node->op == WN_OP_Div) && node->inputs[1]->data)
        node = node->inputs[0]->producer;
    return node && node->op == WN_OP_MatMul;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_node *test = node->op == WN_OP_Where ? node->inputs[0]->producer : NULL;
    if (!test || test->op != WN_OP_IsNaN || test->inputs[0] != node->inputs[2] ||
        !wn_shape_equal(&node->inputs[2]->shape, &node->outputs[0]->shape))
        return false;
    const wn_node *softmax = node->inputs[2]->producer;
    if (!softmax || softmax->op != WN_OP_Softmax ||
        wn_node_int(softmax, "axis", 0) != softmax->inputs[0]->shape.rank - 1)
        return false;
    const wn_node *sum = softmax->inputs[0]->producer;
    if (sum && sum->op == WN_OP_Add && sum->inputs[1]->data)
        return leaves_a_score_in_each_row(sum->inputs[1]) && is_unmasked(sum->inputs[0]);
    return is_unmasked(softmax->inputs[0]);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0],
                     WN_EMIT(graph, WN_OP_Identity, WN_IN(node->inputs[2])));
}

const wn_rewrite wn_rewrite_drop_nan_guard = {"drop_nan_guard", fits, apply};
