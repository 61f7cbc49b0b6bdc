/* Stores a quantised graph as the older chips want it: uint8, with one scale for each tensor.
 *
 * Going from int8 to uint8 is exact. Weights with a scale for each channel are rounded again. */
#include "compiler/passes/rewrite.h"
#include "compiler/passes/scales.h"

static bool is_signed_byte(const wn_value *value) {
    return value && value->type == WAVENN_I8 && value->quant.count == 1;
}

static wn_storage unsigned_twin(wn_graph *graph, const wn_value *value) {
    return wn_storage_create(graph, WAVENN_U8, value->quant.scales[0],
                             value->quant.zero_points[0] + 128);
}

/* Ports keep their type, so a conversion comes after each such input and before each output. */
static void shield_ports(wn_graph *graph) {
    for (size_t i = 0; i < graph->input_count; i++) {
        wn_value *port = graph->inputs[i];
        if (!is_signed_byte(port))
            continue;
        wn_graph_edit_at(graph, graph->first);
        wn_graph_redirect(port, wn_emit_conversion(graph, port, unsigned_twin(graph, port)));
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        wn_value *port = graph->outputs[i], *inner = NULL;
        wn_node *producer = is_signed_byte(port) ? port->producer : NULL;
        for (size_t k = 0; producer && k < producer->output_count; k++)
            if (producer->outputs[k] == port)
                inner = wn_store_output_as(graph, producer, k, unsigned_twin(graph, port));
        wn_graph_redirect(port, inner);
    }
}

static bool is_port(const wn_graph *graph, const wn_value *value) {
    return wn_graph_is_output(graph, value) || (!value->producer && !value->data);
}

static wn_status make_unsigned(wn_graph *graph, wn_value *value) {
    if (value->data) {
        size_t count = wn_shape_count(&value->shape);
        uint8_t *bytes;
        WN_NEW(&graph->arena, bytes, count);
        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)(((const int8_t *)value->data)[i] + 128);
        value->data = bytes;
    }
    value->quant = unsigned_twin(graph, value).quant;
    value->type = WAVENN_U8;
    return WN_OK;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    shield_ports(graph);
    WN_EACH_NODE (node, graph)
        if (wn_weights_axis(node) >= 0 && node->inputs[1]->quant.count > 1 &&
            node->inputs[0]->quant.count && !wn_is_fixed_point(node->inputs[0]))
            wn_quantise_layer(graph, node, WAVENN_U8, false, NULL);
    for (size_t id = 0; id < graph->value_count; id++)
        if (is_signed_byte(graph->values[id]) && !is_port(graph, graph->values[id]))
            WN_TRY(make_unsigned(graph, graph->values[id]));
    return WN_OK;
}

const wn_rewrite wn_rewrite_unsigned_per_tensor = {"unsigned_per_tensor", .apply_to_all = apply};
