/* Makes a quantised graph float again, with the clamps that its ranges were, so that it can be
 * quantised afresh. */
#include "compiler/passes/restorage.h"
#include "compiler/passes/rewrite.h"

static wn_storage as_float(wn_graph *graph, const wn_value *value, const void *context) {
    (void)graph, (void)value, (void)context;
    return (wn_storage){WAVENN_F32};
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_TRY(wn_store_anew(graph, as_float, NULL));
    WN_EACH_NODE (node, graph)
        if (node->op == WN_OP_Identity && node->inputs[0]->type == node->outputs[0]->type &&
            wn_type_is_float(node->inputs[0]->type))
            wn_graph_replace(graph, node->outputs[0], node->inputs[0]);
    return WN_OK;
}

const wn_rewrite wn_rewrite_dequantise = {"dequantise", .apply_to_all = apply};
