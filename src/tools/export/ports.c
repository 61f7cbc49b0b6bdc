#include "tools/export/ports.h"

#include <string.h>

#include "graph/stream_layout.h"
#include "graph/traits.h"
#include "tools/export/samples.h"
#include "tools/export/steps.h"

/* The host's nodes from a port of the NBG to one of the model, while each has just one tensor to
 * read and one to write. */
typedef struct {
    const wn_value *end; /* NULL if that way leads to none of the model's ports */
    size_t transposes, roundings;
    bool is_plain; /* each node converts, reshapes, or moves the channels of a picture */
} trail;

static bool has_one_operand(const wn_node *node) {
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->data)
            return false;
    return node->output_count == 1 && !node->inputs[0]->data;
}

static float scale_of(const wn_value *value) {
    return value->quant.count ? *value->quant.scales : 0;
}

static bool moves_channels(const wn_node *node, const wn_value *end, bool of_input) {
    static const int64_t to_first[] = {0, 3, 1, 2}, to_last[] = {0, 2, 3, 1};
    const wn_attr *perm = wn_node_attr(node, "perm", WN_ATTR_INTS);
    return node->op == WN_OP_Transpose && perm && perm->count == WN_COUNT(to_first) &&
           memcmp(perm->ints, of_input ? to_first : to_last, sizeof to_first) == 0 &&
           wn_shape_equal(&(of_input ? node->inputs[0] : node->outputs[0])->shape, &end->shape);
}

static const wn_node *next_node(const wn_value *value, bool of_input) {
    const wn_node *node = of_input ? value->producer : value->uses == 1 ? value->consumer : NULL;
    return node && has_one_operand(node) ? node : NULL;
}

static const wn_value *beyond(const wn_node *node, bool of_input) {
    return of_input ? node->inputs[0] : node->outputs[0];
}

static trail follow(const wn_graph *graph, const wn_value *start, bool of_input) {
    trail found = {start, .is_plain = true};
    for (const wn_node *node; (node = next_node(found.end, of_input));)
        found.end = beyond(node, of_input);
    if (of_input ? found.end->producer != NULL : !wn_graph_is_output(graph, found.end))
        return (trail){0};
    for (const wn_node *node; (node = next_node(start, of_input)); start = beyond(node, of_input)) {
        bool transposes = moves_channels(node, found.end, of_input);
        bool converts = node->op == WN_OP_Identity ||
                        (wn_is_cast(node) && wn_type_is_float(node->outputs[0]->type));
        found.transposes += transposes;
        found.roundings += scale_of(node->inputs[0]) != scale_of(node->outputs[0]);
        found.is_plain &= transposes || converts || wn_is_reshape(node);
    }
    return found;
}

static const char *layout_of(trail way) {
    if (!way.is_plain || way.roundings > 1 || way.transposes > 1)
        return "steps";
    return way.transposes ? "NCHW" : "model";
}

static json_t *fastest_first(const wn_shape *shape) {
    wn_shape reversed = {shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        reversed.dims[axis] = shape->dims[shape->rank - 1 - axis];
    return wn_json_shape(&reversed);
}

static json_t *port_json(const wn_graph *graph, const wn_value *value, bool is_input,
                         wn_nbg_tensor tensor) {
    trail way = follow(graph, value, is_input);
    bool is_quantised = tensor.quantisation != WN_NBG_UNQUANTISED;
    bool is_fixed = tensor.quantisation == WN_NBG_FIXED_POINT;
    return json_pack("{so ss so so ss so so sI so so so}", "name",
                     wn_json_text(way.end ? way.end->name : NULL), "layout", layout_of(way),
                     "value", wn_json_text(value->name), "name_in_nbg", wn_json_text(tensor.name),
                     "type", tensor.type_name, "shape", wn_json_shape(&tensor.port.shape), "dims",
                     fastest_first(&tensor.port.shape), "bytes", (json_int_t)tensor.size, "scale",
                     is_quantised ? wn_json_number(tensor.port.scale) : json_null(), "zero_point",
                     is_quantised ? json_integer(tensor.port.zero_point) : json_null(),
                     "fixed_point_position",
                     is_fixed ? json_integer(tensor.fixed_point_position) : json_null());
}

static wn_status add_nbg_side(const wn_program *program, const wn_nbg *nbg, bool are_inputs,
                              json_t *document) {
    const wn_graph *part = program->partitions[wn_first_npu_partition(program)].graph;
    size_t count = are_inputs ? part->input_count : part->output_count;
    json_t *list = json_array(), *values = json_object_get(document, "values");
    WN_TRY(wn_json_set(document, are_inputs ? "inputs" : "outputs", list));
    for (size_t i = 0; i < count; i++) {
        const char *name = (are_inputs ? part->inputs : part->outputs)[i]->name;
        const wn_value *value = wn_graph_find(program->graph, name);
        wn_nbg_tensor tensor = wn_nbg_tensor_at(nbg, are_inputs ? i : nbg->input_count + i);
        WN_TRY(wn_json_append(list, port_json(program->graph, value, are_inputs, tensor)));
        WN_TRY(wn_json_set(values, name, wn_export_value(value)));
    }
    return WN_OK;
}

/* The name of the input that gets the output's state: the n-th such gets the n-th. */
static const char *next_input(const wn_graph *graph, const wn_stream_layout *layout,
                              size_t output) {
    size_t earlier = 0;
    for (size_t i = 0; i < output; i++)
        earlier += layout->outputs[i].role == WN_PORT_STATE;
    for (size_t i = 0; i < graph->input_count; i++)
        if (layout->inputs[i].role == WN_PORT_STATE && earlier-- == 0)
            return graph->inputs[i]->name;
    return NULL;
}

static wn_status add_role(const wn_graph *graph, const wn_stream_layout *layout, bool is_input,
                          size_t index, json_t *entry) {
    static const char *const roles[] = {[WN_PORT_HELD] = "held",
                                        [WN_PORT_FRAMES] = "frames",
                                        [WN_PORT_MASK] = "mask",
                                        [WN_PORT_STATE] = "state"};
    const wn_stream_port *port = &(is_input ? layout->inputs : layout->outputs)[index];
    const wn_timing *timing = &port->timing;
    WN_TRY(wn_json_set(entry, "role", json_string(roles[port->role])));
    if (port->role == WN_PORT_STATE && !is_input)
        return wn_json_set(entry, "next_input", wn_json_text(next_input(graph, layout, index)));
    if (port->role == WN_PORT_HELD || port->role == WN_PORT_STATE)
        return WN_OK;
    WN_TRY(
        wn_fields_add(entry, json_pack("{si sI sI sI}", "axis", timing->axis, "stride",
                                       (json_int_t)timing->stride, "delay", (json_int_t)port->delay,
                                       "offset", (json_int_t)timing->offset)));
    if (is_input)
        return WN_OK;
    int64_t settled = layout->windowed ? wn_timing_settled(timing, layout->frames) + port->delay
                                       : graph->outputs[index]->shape.dims[timing->axis];
    return wn_json_set(entry, "settled", json_integer(settled));
}

/* `layout` is NULL unless it is a stream. */
static wn_status add_model_side(const wn_model *model, const wn_stream_layout *layout,
                                bool are_inputs, json_t *object) {
    const wn_graph *graph = model->graph;
    json_t *list = json_array();
    WN_TRY(wn_json_set(object, are_inputs ? "inputs" : "outputs", list));
    for (size_t i = 0; i < (are_inputs ? graph->input_count : graph->output_count); i++) {
        const wn_value *value = (are_inputs ? graph->inputs : graph->outputs)[i];
        json_t *entry = wn_export_value(value);
        WN_TRY(wn_json_append(list, entry));
        WN_TRY(wn_json_set(entry, "name", wn_json_text(value->name)));
        if (layout)
            WN_TRY(add_role(graph, layout, are_inputs, i, entry));
    }
    return WN_OK;
}

static wn_status add_model(const wn_package *package, json_t *document) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = package->model.graph;
    wn_stream_layout layout, *streamed = wn_graph_streams(graph) ? &layout : NULL;
    if (streamed)
        WN_TRY(wn_stream_layout_of(&scratch, graph, (wn_time_axes){0}, streamed));
    json_t *stream = streamed ? json_pack("{sI sI sf}", "frames", (json_int_t)layout.frames, "hop",
                                          (json_int_t)layout.hop, "masked", WN_MASKED)
                              : json_null();
    json_t *model = json_pack("{ss sO? so}", "sha256", package->manifest.model_sha256, "task",
                              package->manifest.task, "stream", stream);
    WN_TRY(wn_json_set(document, "model", model));
    WN_TRY(add_model_side(&package->model, streamed, true, model));
    return add_model_side(&package->model, streamed, false, model);
}

wn_status wn_export_ports(const wn_package *package, const wn_program *program, const wn_nbg *nbg,
                          json_t *document) {
    const wn_graph *part = program->partitions[wn_first_npu_partition(program)].graph;
    if (nbg->input_count != part->input_count || nbg->output_count != part->output_count)
        return wn_seal_broken("its NBG's inputs and outputs are not those of the plan");
    WN_TRY(wn_export_steps(program, document));
    WN_TRY(add_nbg_side(program, nbg, true, document));
    WN_TRY(add_nbg_side(program, nbg, false, document));
    return add_model(package, document);
}
