/* Works out the nodes that other rewrites have made of constants alone, and an integer times zero,
 * by which exporters keep an input that nothing needs. */
#include "compiler/passes/edit.h"
#include "compiler/passes/fold.h"

static bool is_zero(const wn_value *value) {
    return value->data && wn_is_uniform(value) && wn_real_at(value, 0) == 0;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    wn_fold_cost cost = {0};
    WN_EACH_NODE (node, graph) {
        wn_value *y = node->outputs[0];
        if (!y || y->quant.count)
            continue;
        if (node->op == WN_OP_Mul && !wn_is_real(y) && wn_shape_count(&y->shape) == 1 &&
            !wn_graph_is_output(graph, y) && (is_zero(node->inputs[0]) || is_zero(node->inputs[1])))
            wn_graph_redirect(y, wn_graph_constant(graph, y->type, y->shape, NULL));
        else
            WN_TRY(wn_fold_node(graph, node, false, &cost));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_fold_constants = {"fold_constants", .apply_to_all = apply};
