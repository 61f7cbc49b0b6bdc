/* Rounds a float graph to integers, with the scales and weights that calibration chose. Nodes that
 * do not work in integers stay float, and conversions go between. */
#include "compiler/passes/rewrite.h"
#include "compiler/passes/scales.h"

typedef struct {
    wn_storage storage;
    wn_value *quantised;
} entry;

typedef struct {
    wn_graph *graph;
    entry *entries; /* by the id of a float value */
} quantiser;

static void read_quantised(const quantiser *q, wn_node *node) {
    wn_graph_edit_at(q->graph, node);
    for (size_t i = 0; i < node->input_count; i++) {
        entry *input = node->inputs[i] ? &q->entries[node->inputs[i]->id] : NULL;
        if (!input || !input->storage.quant.count)
            continue;
        if (!input->quantised)
            input->quantised = wn_emit_conversion(q->graph, node->inputs[i], input->storage);
        if (input->quantised)
            wn_node_set_input(q->graph, node, i, input->quantised);
    }
}

static void quantise_node(const quantiser *q, wn_node *node, const wn_value_rounding *result) {
    read_quantised(q, node);
    if (result->weights && !q->graph->failure)
        wn_set_weights(q->graph, node, result->weights, result->bias_shifts);
    for (size_t i = 0; i < node->output_count; i++) {
        entry *output = node->outputs[i] ? &q->entries[node->outputs[i]->id] : NULL;
        if (output && output->storage.quant.count)
            output->quantised = wn_store_output_as(q->graph, node, i, output->storage);
    }
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    const wn_quantisation *chosen = &parameters->quantisation;
    quantiser q = {graph};
    WN_NEW(&scratch, q.entries, graph->value_count);
    for (size_t id = 0; id < graph->value_count; id++) {
        wn_scale pair = chosen->values[id].scale;
        if (pair.scale != 0)
            q.entries[id].storage =
                wn_storage_create(graph, chosen->values[id].type, pair.scale, pair.zero_point);
    }
    WN_EACH_NODE (node, graph) {
        const wn_value_rounding *result =
            node->outputs[0] ? &chosen->values[node->outputs[0]->id] : NULL;
        if (result && result->in_integers && !graph->failure)
            quantise_node(&q, node, result);
    }
    return WN_OK;
}

static wn_status record_value(const wn_value *value, const wn_value_rounding *rounding,
                              json_t *scales, json_t *layers) {
    json_t *item;
    if (rounding->scale.scale != 0) {
        WN_TRY(wn_record_value(scales, value, &item));
        WN_TRY(wn_json_set(item, "type", json_string(wn_type_name(rounding->type))));
        WN_TRY(wn_json_set(item, "scale", json_real(rounding->scale.scale)));
        WN_TRY(wn_json_set(item, "zero_point", json_integer(rounding->scale.zero_point)));
    }
    if (!rounding->in_integers)
        return WN_OK;
    WN_TRY(wn_record_value(layers, value, &item));
    return rounding->bias_shifts ? wn_record_numbers(item, "bias_shifts", rounding->bias_shifts,
                                                     (size_t)value->shape.dims[1])
                                 : WN_OK;
}

static wn_status record(const wn_graph *graph, const wn_parameters *parameters, json_t *object) {
    const wn_quantisation *chosen = &parameters->quantisation;
    json_auto_t *scales = json_array(), *layers = json_array();
    for (size_t id = 0; id < graph->value_count; id++)
        WN_TRY(record_value(graph->values[id], &chosen->values[id], scales, layers));
    WN_NEED(json_object_update_new(object,
                                   json_pack("{sO sO}", "scales", scales, "layers", layers)) == 0);
    return WN_OK;
}

const wn_rewrite wn_rewrite_quantise = {"quantise", .apply_to_all = apply, .record = record};
