/* Works out the nodes that other rewrites have made of constants alone. */
#include "compiler/passes/fold.h"
#include "compiler/passes/rewrite.h"

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    wn_fold_cost cost = {0};
    WN_EACH_NODE (node, graph)
        if (node->outputs[0] && !node->outputs[0]->quant.count)
            WN_TRY(wn_fold_node(graph, node, false, &cost));
    return WN_OK;
}

const wn_rewrite wn_rewrite_fold_constants = {"fold_constants", .apply_to_all = apply};
