#include "cpu/lower/edit.h"

#include "base/permute.h"

wn_value *wn_cpu_emit(wn_graph *graph, wn_op op, wn_operands inputs, wn_type type, wn_shape shape) {
    wn_node *node = wn_graph_node(graph, op, inputs.items, inputs.count, 1);
    if (!node)
        return NULL;
    if (graph->cursor)
        node->name = graph->cursor->name;
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i])
            inputs.items[i]->uses++;
    node->outputs[0]->type = type;
    node->outputs[0]->shape = shape;
    return node->outputs[0];
}

void wn_cpu_set(wn_graph *graph, const wn_value *result, wn_attr attr) {
    if (result)
        wn_node_set(graph, result->producer, attr);
}

wn_value *wn_cpu_emit_like(wn_graph *graph, const wn_node *model, wn_operands inputs,
                           wn_shape shape) {
    wn_type type = model->outputs[0] ? model->outputs[0]->type : WAVENN_F32;
    wn_value *result = wn_cpu_emit(graph, model->op, inputs, type, shape);
    if (!result)
        return NULL;
    result->producer->name = model->name;
    wn_node_absorb(graph, result->producer, model);
    for (size_t i = 0; i < model->attr_count; i++)
        wn_cpu_set(graph, result, model->attrs[i]);
    return result;
}

void wn_cpu_define(wn_graph *graph, wn_value *old, wn_value *value) {
    wn_value *alias = old && value
                          ? wn_cpu_emit(graph, WN_OP_Identity, WN_IN(value), old->type, old->shape)
                          : NULL;
    if (!alias)
        return;
    value->uses += old->uses - 1;
    old->producer = alias->producer;
    old->producer->outputs[0] = old;
}

static void remove_node(wn_graph *graph, wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            node->inputs[i]->uses--;
    wn_graph_remove(graph, node);
}

void wn_cpu_replace(wn_graph *graph, wn_node *node, wn_value *value) {
    if (!value)
        return;
    wn_cpu_define(graph, node->outputs[0], value);
    remove_node(graph, node);
}

wn_node *wn_made_by(const wn_value *value, wn_op op) {
    return value && value->producer && value->producer->op == op ? value->producer : NULL;
}

wn_value *wn_cpu_reshape(wn_graph *graph, wn_value *value, wn_shape shape) {
    if (!value || wn_shape_equal(&value->shape, &shape))
        return value;
    if (wn_made_by(value, WN_OP_Reshape))
        return wn_cpu_reshape(graph, value->producer->inputs[0], shape);
    if (!value->data)
        return wn_cpu_emit(graph, WN_OP_Reshape, WN_IN(value), value->type, shape);
    wn_value *view = wn_graph_value(graph, NULL, value->type, shape);
    if (view)
        view->data = value->data;
    return view;
}

wn_shape wn_permuted(const wn_shape *shape, const int64_t *perm) {
    wn_shape result = {shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        result.dims[axis] = shape->dims[perm[axis]];
    return result;
}

bool wn_perm_is_free(const wn_shape *shape, const int64_t *perm) {
    int64_t last = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[perm[axis]] == 1)
            continue;
        if (perm[axis] < last)
            return false;
        last = perm[axis];
    }
    return true;
}

static wn_value *transpose_constant(wn_graph *graph, const wn_value *value, const int64_t *perm) {
    wn_shape shape = wn_permuted(&value->shape, perm);
    wn_value *result = wn_graph_constant(graph, value->type, shape, NULL);
    wn_tensor from = wn_value_tensor(value);
    if (result)
        wn_permute_elements((void *)result->data, &from, perm);
    return result;
}

wn_value *wn_cpu_transpose(wn_graph *graph, wn_value *value, const int64_t *perm) {
    if (!value)
        return NULL;
    const wn_node *earlier = wn_made_by(value, WN_OP_Transpose);
    int64_t both[WAVENN_MAX_RANK] = {0};
    bool moves = false;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        both[axis] = earlier ? wn_node_int_at(earlier, "perm", (size_t)perm[axis], 0) : perm[axis];
        moves |= perm[axis] != axis;
    }
    if (earlier)
        return wn_cpu_transpose(graph, earlier->inputs[0], both);
    if (!moves)
        return value;
    wn_shape shape = wn_permuted(&value->shape, perm);
    if (value->data)
        return wn_perm_is_free(&value->shape, perm) ? wn_cpu_reshape(graph, value, shape)
                                                    : transpose_constant(graph, value, perm);
    wn_value *result = wn_cpu_emit(graph, WN_OP_Transpose, WN_IN(value), value->type, shape);
    wn_cpu_set(graph, result, WN_INT_ARRAY("perm", perm, (size_t)shape.rank));
    return result;
}

wn_value *wn_cpu_slice(wn_graph *graph, wn_value *value, const int64_t *starts, wn_shape shape) {
    if (!value || wn_shape_equal(&value->shape, &shape))
        return value;
    int64_t steps[WAVENN_MAX_RANK];
    for (int axis = 0; axis < WAVENN_MAX_RANK; axis++)
        steps[axis] = 1;
    wn_value *first = wn_graph_ints(graph, starts, (size_t)shape.rank);
    wn_value *step = wn_graph_ints(graph, steps, (size_t)shape.rank);
    return wn_cpu_emit(graph, WN_OP_Slice, WN_IN(value, first, NULL, NULL, step), value->type,
                       shape);
}

wn_value *wn_cpu_emit_stages(wn_graph *graph, wn_value *value, const wn_stages *stages) {
    wn_value *result =
        value ? wn_cpu_emit(graph, WN_OP_Identity, WN_IN(value), WAVENN_F32, value->shape) : NULL;
    if (result)
        wn_cpu_set_stages(graph, result->producer, stages);
    return result;
}

bool wn_is_scalar(const wn_value *value, float *out_number) {
    if (!value || !value->data || wn_shape_count(&value->shape) != 1)
        return false;
    *out_number = (float)wn_element_load(value->type, value->data, 0);
    return true;
}

bool wn_has_empty_operand(const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !wn_shape_count(&node->outputs[i]->shape))
            return true;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !wn_shape_count(&node->inputs[i]->shape))
            return true;
    return false;
}

wn_node *wn_cpu_sole_maker(const wn_value *value) {
    while (value->uses == 1 && wn_made_by(value, WN_OP_Reshape))
        value = value->producer->inputs[0];
    wn_node *node = value->producer;
    return node && value->uses == 1 && !wn_has_empty_operand(node) ? node : NULL;
}

wn_shape wn_channels_last(int rank) {
    wn_shape perm = {rank};
    for (int axis = 1; axis < rank; axis++)
        perm.dims[axis] = axis + 1 < rank ? axis + 1 : 1;
    return perm;
}

wn_shape wn_channels_first(int rank) {
    wn_shape perm = {rank};
    for (int axis = 1; axis < rank; axis++)
        perm.dims[axis] = axis > 1 ? axis - 1 : rank - 1;
    return perm;
}
