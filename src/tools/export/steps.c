#include "tools/export/steps.h"

#include <ctype.h>
#include <math.h>

#include "graph/infer.h"
#include "package/seal.h"
#include "tools/export/samples.h"

/* Room for a large detector's anchors, and not for a layer's weights. */
enum { LARGEST_CONSTANT = 1 << 17 };

/* A layer such as that which decodes a detector's boxes is a step, and a part of the network none.
 */
enum { MOST_MACS = 1000000 };

json_t *wn_export_value(const wn_value *value) {
    const char *type = wn_type_name(value->type);
    if (!value->quant.count)
        return json_pack("{ss so}", "type", type, "shape", wn_json_shape(&value->shape));
    return json_pack("{ss so sf si}", "type", type, "shape", wn_json_shape(&value->shape), "scale",
                     (double)*value->quant.scales, "zero_point", *value->quant.zero_points);
}

static wn_status cannot_state(const char *reason) {
    return wn_fail(WAVENN_UNSUPPORTED, "it stays on the CPU, and %s", reason);
}

static wn_status append_real(json_t *list, double real) {
    return isfinite(real) ? wn_json_append(list, json_real(real))
                          : cannot_state("has a number that is not finite");
}

static wn_status add_data(const wn_value *constant, json_t *entry) {
    size_t count = wn_shape_count(&constant->shape);
    if (count > LARGEST_CONSTANT)
        return cannot_state("has a constant that is too large to list");
    json_t *data = json_array();
    WN_TRY(wn_json_set(entry, "data", data));
    for (size_t i = 0; i < count; i++) {
        double number = wn_element_load(constant->type, constant->data, i);
        if (wn_type_is_float(constant->type))
            WN_TRY(append_real(data, number));
        else
            WN_TRY(wn_json_append(data, json_integer(wn_type_size(constant->type) == sizeof(int64_t)
                                                         ? ((const int64_t *)constant->data)[i]
                                                         : (json_int_t)number)));
    }
    return WN_OK;
}

static wn_status add_value(json_t *values, const wn_value *value) {
    if (json_object_get(values, value->name))
        return WN_OK;
    if (value->quant.count > 1)
        return cannot_state("has a scale for each channel");
    json_t *entry = wn_export_value(value);
    WN_TRY(wn_json_set(values, value->name, entry));
    return value->data ? add_data(value, entry) : WN_OK;
}

static wn_status add_values(json_t *values, wn_value *const *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (list[i])
            WN_TRY(add_value(values, list[i]));
    return WN_OK;
}

static wn_status add_operands(json_t *step, const char *key, wn_value *const *list, size_t count) {
    json_t *names = json_array();
    WN_TRY(wn_json_set(step, key, names));
    for (size_t i = 0; i < count; i++)
        WN_TRY(wn_json_append(names, wn_json_text(list[i] ? list[i]->name : "")));
    return WN_OK;
}

static wn_status add_attribute(const wn_node *node, const wn_attr *attr, json_t *attributes) {
    json_auto_t *list = json_array();
    if (attr->kind == WN_ATTR_TENSOR || attr->kind == WN_ATTR_GRAPH)
        return cannot_state("has a tensor or a graph among its attributes");
    for (size_t i = 0; i < attr->count; i++)
        WN_TRY(attr->kind == WN_ATTR_FLOATS ? append_real(list, attr->floats[i])
               : attr->kind == WN_ATTR_INTS ? wn_json_append(list, json_integer(attr->ints[i]))
                                            : wn_json_append(list, wn_json_text(attr->texts[i])));
    bool is_list = isupper(wn_op_attribute(node->op, attr->name)) || attr->count != 1;
    return wn_json_set(attributes, attr->name,
                       json_incref(is_list ? list : json_array_get(list, 0)));
}

static wn_status add_step(const wn_node *node, json_t *steps, json_t *values) {
    if (wn_op_info(node->op)->family == WN_FAMILY_INTERNAL)
        return cannot_state("is no operator of ONNX");
    json_t *step = json_pack("{ss s{}}", "op", wn_op_name(node->op), "attributes");
    WN_TRY(wn_json_append(steps, step));
    WN_TRY(add_operands(step, "inputs", node->inputs, node->input_count));
    WN_TRY(add_operands(step, "outputs", node->outputs, node->output_count));
    WN_TRY(add_values(values, node->inputs, node->input_count));
    WN_TRY(add_values(values, node->outputs, node->output_count));
    for (size_t i = 0; i < node->attr_count; i++)
        WN_TRY(add_attribute(node, &node->attrs[i], json_object_get(step, "attributes")));
    return WN_OK;
}

wn_status wn_export_steps(const wn_program *program, json_t *document) {
    const wn_graph *graph = program->graph;
    size_t npu = wn_first_npu_partition(program);
    WN_TRY(wn_fields_add(document, json_pack("{s[] s[] s{}}", "before", "after", "values")));
    json_t *values = json_object_get(document, "values");
    for (size_t i = 0; i < program->placement_count; i++) {
        const wn_placement *at = &program->placements[i];
        if (at->partition == npu)
            continue;
        json_t *steps = json_object_get(document, at->partition < npu ? "before" : "after");
        wn_source source = wn_node_source(graph, at->node);
        wn_status status =
            wn_node_macs(at->node) > MOST_MACS
                ? wn_fail(WAVENN_UNSUPPORTED, "this layer stays on the CPU: %s", at->reason)
                : add_step(at->node, steps, values);
        WN_TRY(wn_context(status, "node '%s' (%s)", source.name, source.op));
    }
    WN_TRY(add_values(values, graph->inputs, graph->input_count));
    return add_values(values, graph->outputs, graph->output_count);
}
