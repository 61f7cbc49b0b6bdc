/* Rounds a float graph to integers, with scales that calibration chose:
 *
 *     {"type": "uint8", "channel_scales": false,
 *      "scales": [{"value": ID, "scale": 0.02, "zero_point": 128}, ...],
 *      "layers": [{"value": ID, "bias_shifts": [...]}, ...]}
 *
 * A layer is the node that computes a value. It gets quantised weights, and reads and writes in
 * integers every value that has a scale. Other nodes stay float, and conversions go between. */
#include <math.h>
#include <string.h>

#include "compiler/passes/by_value.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/scales.h"

typedef struct {
    wn_storage storage;
    const json_t *layer;
    wn_value *quantised;
} entry;

typedef struct {
    wn_graph *graph;
    wn_type type;
    bool channel_scales;
    entry *entries; /* by the id of a float value */
} quantiser;

static wn_status read_scale(const quantiser *q, const json_t *item) {
    wn_value *value;
    WN_TRY(wn_parameter_value(q->graph, item, &value));
    float scale = (float)fmin(json_number_value(json_object_get(item, "scale")), 0x1p127);
    double zero = (double)json_integer_value(json_object_get(item, "zero_point"));
    if (!isnormal(scale) || scale < 0 || zero < wn_type_lowest(q->type) ||
        zero > wn_type_highest(q->type))
        return wn_fail(WAVENN_INVALID, "'%s' has no usable scale and zero point", value->name);
    q->entries[value->id].storage = wn_storage_create(q->graph, q->type, scale, (int32_t)zero);
    return WN_OK;
}

static wn_status read_parameters(quantiser *q, const json_t *parameters) {
    static const wn_type types[] = {WAVENN_U8, WAVENN_I8, WAVENN_I16};
    const char *name = json_string_value(json_object_get(parameters, "type"));
    for (size_t i = 0; name && i < WN_COUNT(types); i++)
        q->type = strcmp(name, wn_type_name(types[i])) == 0 ? types[i] : q->type;
    if (!q->type)
        return wn_fail(WAVENN_INVALID, "the type must be uint8, int8 or int16");
    q->channel_scales = json_is_true(json_object_get(parameters, "channel_scales"));
    const json_t *scales = json_object_get(parameters, "scales");
    const json_t *layers = json_object_get(parameters, "layers");
    for (size_t i = 0; i < json_array_size(scales); i++)
        WN_TRY(read_scale(q, json_array_get(scales, i)));
    for (size_t i = 0; i < json_array_size(layers); i++) {
        wn_value *value;
        WN_TRY(wn_parameter_value(q->graph, json_array_get(layers, i), &value));
        q->entries[value->id].layer = json_array_get(layers, i);
    }
    return WN_OK;
}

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

static wn_status quantise_node(const quantiser *q, wn_node *node, const json_t *layer) {
    WN_SCRATCH(scratch);
    read_quantised(q, node);
    if (wn_weights_axis(node) >= 0 && node->inputs[0]->quant.count) {
        const json_t *list = json_object_get(layer, "bias_shifts");
        size_t channels = (size_t)node->outputs[0]->shape.dims[wn_result_axis(node)];
        double *shifts = NULL;
        if (list)
            WN_TRY(wn_parameter_numbers(&scratch, list, channels, &shifts));
        bool per_channel = q->channel_scales && node->op != WN_OP_ConvTranspose;
        wn_quantise_layer(q->graph, node, q->type, per_channel, shifts);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        entry *output = node->outputs[i] ? &q->entries[node->outputs[i]->id] : NULL;
        if (output && output->storage.quant.count)
            output->quantised = wn_store_output_as(q->graph, node, i, output->storage);
    }
    return WN_OK;
}

static wn_status apply(wn_graph *graph, const json_t *parameters) {
    WN_SCRATCH(scratch);
    quantiser q = {graph};
    WN_NEW(&scratch, q.entries, graph->value_count);
    WN_TRY(read_parameters(&q, parameters));
    WN_EACH_NODE (node, graph) {
        const json_t *layer = node->outputs[0] ? q.entries[node->outputs[0]->id].layer : NULL;
        if (layer)
            WN_TRY(wn_at_node(quantise_node(&q, node, layer), node));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_quantise = {"quantise", 1, apply};
