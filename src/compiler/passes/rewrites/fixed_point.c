/* The NPU's int16 has a power of two as its scale, and no zero point. Activations of uint16, or of
 * int16 with any other scale, become the finest such that covers their range, which costs two bits
 * at most. A layer whose weights have 16 bits gets an input of that width.
 *
 * bytes_too: so do all layers of 8 bits, and the values between them. One scale for such weights
 * has eight bits to spare for what the scales of their channels did. */
#include "compiler/passes/restorage.h"
#include "compiler/passes/rewrite.h"
#include "graph/build.h"

enum { FOLLOWS_LAYER = 1, FEEDS_LAYER = 2, INNER = FOLLOWS_LAYER | FEEDS_LAYER };

static bool is_quantised_layer(const wn_node *node) {
    return wn_weights_axis(node) >= 0 && node->inputs[0]->quant.count &&
           node->inputs[1]->quant.count;
}

static void pass_on(const wn_node *node, int mark, wn_operands from, wn_operands to,
                    uint8_t *marks) {
    bool has = is_quantised_layer(node);
    for (size_t i = 0; i < from.count; i++)
        has |= from.items[i] && marks[from.items[i]->id] & mark;
    for (size_t i = 0; has && i < to.count; i++)
        if (to.items[i] && !to.items[i]->data)
            marks[to.items[i]->id] |= mark;
}

static void mark_values(const wn_graph *graph, uint8_t *marks) {
    for (const wn_node *node = graph->first; node; node = node->next)
        pass_on(node, FOLLOWS_LAYER, (wn_operands){node->inputs, node->input_count},
                (wn_operands){node->outputs, node->output_count}, marks);
    for (const wn_node *node = graph->last; node; node = node->previous)
        pass_on(node, FEEDS_LAYER, (wn_operands){node->outputs, node->output_count},
                (wn_operands){node->inputs, node->input_count}, marks);
}

static wn_storage as_fixed_point(wn_graph *graph, const wn_value *value, const void *marks) {
    size_t size = wn_type_size(value->type);
    bool changes = size == 1 ? ((const uint8_t *)marks)[value->id] == INNER
                             : size == 2 && !wn_is_fixed_point(value) && !value->data;
    return changes ? wn_fixed_point_for(graph, value) : (wn_storage){0};
}

static void fit_layer(wn_graph *graph, wn_node *node, bool bytes_too) {
    wn_value *x = node->inputs[0];
    if (wn_type_size(x->type) == 1 && (bytes_too || wn_type_size(node->inputs[1]->type) == 2)) {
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
    WN_SCRATCH(scratch);
    bool bytes_too = parameters->option;
    uint8_t *marks;
    WN_NEW(&scratch, marks, graph->value_count);
    if (bytes_too)
        mark_values(graph, marks);
    WN_TRY(wn_store_anew(graph, as_fixed_point, marks));
    WN_EACH_NODE (node, graph) {
        if (graph->failure)
            break;
        if (is_quantised_layer(node))
            fit_layer(graph, node, bytes_too);
        /* A copy that the new scales have made idle. */
        if (node->op == WN_OP_Identity && wn_is_fixed_point(node->inputs[0]) &&
            wn_storage_equal(wn_storage_of(node->inputs[0]), wn_storage_of(node->outputs[0])))
            wn_graph_replace(graph, node->outputs[0], node->inputs[0]);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_fixed_point = {"fixed_point", .option_name = "bytes_too",
                                           .apply_to_all = apply};
