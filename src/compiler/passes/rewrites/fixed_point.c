/* The NPU's int16 has a power of two as its scale, and no zero point. Activations of uint16, or of
 * int16 with any other scale, become the finest such that covers their range, which costs two bits
 * at most. A layer whose weights have 16 bits gets an input of that width. */
#include "compiler/passes/restorage.h"
#include "compiler/passes/rewrite.h"

static wn_storage as_fixed_point(wn_graph *graph, const wn_value *value) {
    bool suits = wn_type_size(value->type) != 2 || wn_is_fixed_point(value);
    return suits || value->data ? (wn_storage){0} : wn_fixed_point_for(graph, value);
}

static void fit_layer(wn_graph *graph, wn_node *node) {
    wn_value *x = node->inputs[0];
    if (wn_type_size(x->type) == 1 && wn_type_size(node->inputs[1]->type) == 2) {
        wn_graph_edit_at(graph, node);
        wn_node_set_input(graph, node, 0,
                          wn_emit_conversion(graph, x, wn_fixed_point_for(graph, x)));
    }
    if (graph->failure || !wn_is_fixed_point(node->inputs[0]))
        return;
    if (wn_is_fixed_point(node->inputs[1]))
        wn_quantise_bias(graph, node, NULL);
    else
        wn_quantise_layer(graph, node, WAVENN_I16, false, NULL);
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_TRY(wn_store_anew(graph, as_fixed_point));
    WN_EACH_NODE (node, graph) {
        if (graph->failure)
            break;
        if (wn_weights_axis(node) >= 0 && node->inputs[0]->quant.count &&
            node->inputs[1]->quant.count)
            fit_layer(graph, node);
        /* A copy that the new scales have made idle. */
        if (node->op == WN_OP_Identity && wn_is_fixed_point(node->inputs[0]) &&
            wn_storage_equal(wn_storage_of(node->inputs[0]), wn_storage_of(node->outputs[0])))
            wn_graph_replace(graph, node->outputs[0], node->inputs[0]);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_fixed_point = {"fixed_point", .apply_to_all = apply};
