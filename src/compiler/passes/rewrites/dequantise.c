/* Makes a quantised graph float again, so that it can be quantised afresh. Ports stay as they are.
 *
 * Exporters drop a Relu where the scale starts at zero and so does its work. There a Clip to the
 * scale's range takes its place. */
#include "compiler/passes/rewrite.h"
#include "compiler/passes/scales.h"

static const wn_storage as_float = {WAVENN_F32};

static bool hides_relu(const wn_value *value) {
    const wn_node *reader = value->uses == 1 ? value->consumer : NULL;
    if (reader && wn_node_has(reader, WN_TRAIT_CLAMPS))
        return false;
    return value->quant.zero_points[0] == wn_type_lowest(value->type) &&
           !wn_selects(value->producer) &&
           (wn_weights_axis(value->producer) >= 0 || value->producer->op == WN_OP_Add ||
            value->producer->op == WN_OP_Mul || value->producer->op == WN_OP_BatchNormalization);
}

static void restore_clip(wn_graph *graph, wn_value *value, float highest) {
    wn_value *unclipped = wn_store_output_as(graph, value->producer, 0, as_float);
    if (!unclipped)
        return;
    wn_node *clip = value->producer;
    clip->op = WN_OP_Clip;
    wn_node_set_input(graph, clip, 1, wn_graph_constant(graph, WAVENN_F32, (wn_shape){0}, NULL));
    wn_node_set_input(graph, clip, 2,
                      wn_graph_constant(graph, WAVENN_F32, (wn_shape){0}, &highest));
}

static void widen_computed(wn_graph *graph, wn_value *value) {
    bool clipped = hides_relu(value);
    double highest = wn_type_highest(value->type) - value->quant.zero_points[0];
    highest *= value->quant.scales[0];
    value->type = WAVENN_F32;
    value->quant = (wn_quant){0};
    if (clipped)
        restore_clip(graph, value, (float)highest);
}

static wn_status widen_constant(wn_graph *graph, wn_value *value) {
    WN_SCRATCH(scratch);
    const double *reals = wn_reals(&scratch, value, value->data);
    const wn_value *twin;
    WN_NEED(twin = wn_constant_of_reals(graph, as_float, value->shape, reals));
    value->data = twin->data;
    value->type = WAVENN_F32;
    value->quant = (wn_quant){0};
    return WN_OK;
}

/* Whoever reads a quantised port reads a float copy of it. */
static void shield(wn_graph *graph, wn_value *port) {
    wn_node *producer = port->producer;
    for (size_t i = 0; producer && i < producer->output_count; i++)
        if (producer->outputs[i] == port)
            wn_store_output_as(graph, producer, i, as_float);
    wn_graph_edit_at(graph, producer ? port->producer->next : graph->first);
    wn_graph_redirect(port, wn_emit_conversion(graph, port, as_float));
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    for (size_t id = 0, count = graph->value_count; id < count; id++) {
        wn_value *value = graph->values[id];
        if (!value->quant.count)
            continue;
        if (value->data)
            WN_TRY(widen_constant(graph, value));
        else if (!value->producer || wn_graph_is_output(graph, value))
            shield(graph, value);
        else
            widen_computed(graph, value);
    }
    WN_EACH_NODE (node, graph)
        if (node->op == WN_OP_Identity && node->inputs[0]->type == node->outputs[0]->type &&
            wn_type_is_float(node->inputs[0]->type))
            wn_graph_replace(graph, node->outputs[0], node->inputs[0]);
    return WN_OK;
}

const wn_rewrite wn_rewrite_dequantise = {"dequantise", .apply_to_all = apply};
