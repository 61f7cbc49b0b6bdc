#include "tasks/steps.h"

#include <math.h>
#include <string.h>

#include "graph/tail.h"

enum { FIRST_SCALE = 1, RESULT_SCALE = 6 };

static wn_steps checked(wn_steps steps) {
    return steps.scale > 0 && isfinite(steps.scale) ? steps : (wn_steps){0};
}

static bool is_number(const wn_value *value) {
    return value && value->data && wn_shape_count(&value->shape) == 1;
}

static bool is_integer_layer(const wn_node *node) {
    return node->op == WN_OP_QLinearConv || node->op == WN_OP_QLinearMatMul;
}

/* Of a node that has a scale at this place among its inputs, and then a zero point. */
static wn_steps steps_of_node(const wn_node *node, size_t place) {
    const wn_value *scale = wn_node_input(node, place), *zero = wn_node_input(node, place + 1);
    if (!is_number(scale) || (zero && !is_number(zero)))
        return (wn_steps){0};
    wn_type stated =
        node->op == WN_OP_QuantizeLinear ? node->outputs[0]->type : node->inputs[0]->type;
    return checked((wn_steps){wn_element_load(scale->type, scale->data, 0),
                              zero ? wn_element_load(zero->type, zero->data, 0) : 0,
                              zero     ? zero->type
                              : stated ? stated
                                       : WAVENN_U8});
}

static wn_steps steps_of_value(const wn_value *value) {
    return checked((wn_steps){value->quant.scales[0], value->quant.zero_points[0], value->type});
}

static bool only_moves(const wn_node *node) {
    return node->op == WN_OP_Transpose || node->op == WN_OP_Reshape || node->op == WN_OP_Identity ||
           node->op == WN_OP_Squeeze || node->op == WN_OP_Unsqueeze;
}

wn_steps wn_input_steps(const wn_value *input) {
    wn_op converter = wn_type_is_float(input->type) ? WN_OP_QuantizeLinear : WN_OP_DequantizeLinear;
    for (const wn_value *value = input;; value = value->consumer->outputs[0]) {
        const wn_node *reader = value->consumer;
        if (value->quant.count == 1)
            return steps_of_value(value);
        if (!reader || reader->inputs[0] != value)
            return (wn_steps){0};
        if (reader->op == converter || is_integer_layer(reader))
            return steps_of_node(reader, FIRST_SCALE);
        if (!only_moves(reader))
            return (wn_steps){0};
    }
}

wn_steps wn_output_steps(const wn_value *output) {
    for (const wn_value *value = output;; value = value->producer->inputs[0]) {
        const wn_node *writer = value->producer;
        if (value->quant.count == 1)
            return steps_of_value(value);
        if (writer && writer->op == WN_OP_QuantizeLinear)
            return steps_of_node(writer, FIRST_SCALE);
        if (writer && is_integer_layer(writer))
            return steps_of_node(writer, RESULT_SCALE);
        if (!writer || !only_moves(writer))
            return (wn_steps){0};
    }
}

static wn_steps steps_of_tensor(const wn_graph *graph, const wn_tensor *tensor) {
    const wn_graph *end = graph && !wn_type_is_float(tensor->type) ? wn_graph_end(graph) : NULL;
    for (size_t i = 0; end && i < end->output_count; i++)
        if (strcmp(end->outputs[i]->name, tensor->name) == 0)
            return wn_output_steps(end->outputs[i]);
    return (wn_steps){0};
}

wn_status wn_outputs_of(wn_arena *arena, const wn_graph *graph, wn_tensors tensors,
                        wn_outputs *out_outputs) {
    wn_steps *steps;
    WN_NEW(arena, steps, tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        steps[i] = steps_of_tensor(graph, &tensors.items[i]);
    *out_outputs = (wn_outputs){tensors.items, tensors.count, steps};
    return WN_OK;
}

wn_status wn_output_real(wn_arena *arena, const wn_graph *graph, const wn_tensor *stored,
                         wn_tensor *out_real) {
    wn_steps steps = steps_of_tensor(graph, stored);
    *out_real = *stored;
    if (!steps.scale)
        return WN_OK;
    out_real->type = WAVENN_F32;
    if (!stored->data)
        return WN_OK;
    WN_TRY(wn_tensor_alloc(arena, out_real));
    for (size_t i = 0, count = wn_shape_count(&stored->shape); i < count; i++)
        ((float *)out_real->data)[i] =
            (float)wn_steps_real(steps, wn_element_load(stored->type, stored->data, i));
    return WN_OK;
}
