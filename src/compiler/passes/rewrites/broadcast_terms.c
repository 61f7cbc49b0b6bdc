/* The NN engine adds tensors of one shape, so a float that a sum broadcasts is expanded first. */
#include "compiler/passes/axes.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/rewrite.h"

static bool is_broadcast(const wn_node *node, size_t input) {
    return wn_is_float_activation(node->inputs[input]) &&
           !wn_shape_equal(&node->inputs[input]->shape, &node->outputs[0]->shape);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    bool sums = node->op == WN_OP_Add || node->op == WN_OP_Sub || node->op == WN_OP_Sum ||
                node->op == WN_OP_Mean;
    for (size_t i = 0; sums && i < node->input_count; i++)
        if (is_broadcast(node, i))
            return wn_is_float_activation(node->outputs[0]);
    return false;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    for (size_t i = 0; i < node->input_count; i++)
        if (is_broadcast(node, i))
            wn_node_set_input(graph, node, i,
                              wn_expanded(graph, node->inputs[i], node->outputs[0]->shape));
}

const wn_rewrite wn_rewrite_broadcast_terms = {"broadcast_terms", fits, apply};
