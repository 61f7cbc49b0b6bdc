#include "cpu/fused.h"

#include <string.h>

enum { FLOATS_PER_STAGE = 5 };

wn_stages wn_cpu_stages(const wn_node *node) {
    const wn_attr *attr = wn_node_attr(node, "stages", WN_ATTR_FLOATS);
    wn_stages stages = {.count = attr ? attr->count / FLOATS_PER_STAGE : 0};
    for (size_t i = 0; i < stages.count; i++) {
        const float *field = attr->floats + i * FLOATS_PER_STAGE;
        stages.items[i] =
            (wn_cpu_stage){(wn_stage_kind)field[0], field[1], field[2], field[3], field[4]};
    }
    return stages;
}

void wn_cpu_set_stages(wn_graph *graph, wn_node *node, const wn_stages *stages) {
    float fields[WN_MAX_STAGES * FLOATS_PER_STAGE];
    for (size_t i = 0; i < stages->count; i++) {
        wn_cpu_stage stage = stages->items[i];
        memcpy(fields + i * FLOATS_PER_STAGE,
               (float[]){(float)stage.kind, stage.a, stage.b, stage.c, stage.d},
               sizeof(float[FLOATS_PER_STAGE]));
    }
    wn_node_set(
        graph, node,
        (wn_attr){"stages", WN_ATTR_FLOATS, stages->count * FLOATS_PER_STAGE, .floats = fields});
}

bool wn_cpu_on_bytes(const wn_node *node) {
    return wn_node_attr(node, "zeros", WN_ATTR_INTS);
}

wn_byte_scale wn_cpu_byte_scale(const wn_node *node, size_t index) {
    return (wn_byte_scale){wn_node_attr(node, "steps", WN_ATTR_FLOATS)->floats[index],
                           (int32_t)wn_node_int_at(node, "zeros", index, 0)};
}

wn_byte_table wn_cpu_table(const wn_node *node) {
    const wn_attr *attr = wn_node_attr(node, "table", WN_ATTR_INTS);
    wn_byte_table table = {attr != NULL};
    for (size_t i = 0; i < sizeof table.entries; i++)
        table.entries[i] = (uint8_t)i;
    if (attr)
        memcpy(table.entries, attr->ints, sizeof table.entries);
    return table;
}

void wn_cpu_set_table(wn_graph *graph, wn_node *node, const wn_byte_table *table) {
    int64_t words[sizeof table->entries / sizeof(int64_t)];
    memcpy(words, table->entries, sizeof words);
    wn_node_set(graph, node, WN_INT_ARRAY("table", words, WN_COUNT(words)));
}

bool wn_cpu_is_depthwise(const wn_node *node) {
    if (node->op != WN_OP_Conv || wn_node_int(node, "exact", 0))
        return false;
    const wn_shape *weights = &node->inputs[1]->shape;
    return weights->rank <= 4 && weights->dims[1] == 1 &&
           weights->dims[0] == wn_node_int(node, "group", 1);
}

bool wn_cpu_has_weights(const wn_node *node) {
    return node->inputs[1]->data && node->inputs[1]->shape.rank == 2;
}

bool wn_cpu_reduced_axes(const wn_node *node, int *out_first, int *out_end) {
    const wn_value *list = wn_node_input(node, 1);
    if (!list || !wn_shape_count(&list->shape))
        return false;
    const wn_shape *shape = &node->inputs[0]->shape;
    const int64_t *axes = list->data;
    *out_first = (int)axes[0];
    *out_end = (int)axes[wn_shape_count(&list->shape) - 1] + 1;
    return wn_axes_count(shape, *out_first, *out_end) * wn_shape_count(&node->outputs[0]->shape) ==
           wn_shape_count(shape);
}

bool wn_cpu_spans_axes(const wn_value *value, const wn_shape *shape, int axis) {
    int missing = shape->rank - value->shape.rank;
    for (int i = 0; missing >= 0 && i < shape->rank; i++)
        if ((i < missing ? 1 : value->shape.dims[i - missing]) != (i < axis ? 1 : shape->dims[i]))
            return false;
    return missing >= 0;
}

bool wn_cpu_binary_kind(const wn_node *node, wn_binary_kind *out_kind) {
    static const wn_op ops[] = {
        [WN_ADD] = WN_OP_Add,    [WN_SUBTRACT] = WN_OP_Sub, [WN_MULTIPLY] = WN_OP_Mul,
        [WN_DIVIDE] = WN_OP_Div, [WN_MINIMUM] = WN_OP_Min,  [WN_MAXIMUM] = WN_OP_Max,
        [WN_LEAK] = WN_OP_PRelu};
    for (size_t kind = 0; kind < WN_COUNT(ops); kind++)
        if (node->op == ops[kind]) {
            *out_kind = (wn_binary_kind)kind;
            return node->input_count == 2 &&
                   (node->outputs[0]->type == WAVENN_F32 || wn_cpu_on_bytes(node));
        }
    return false;
}

bool wn_cpu_text_is(const wn_node *node, const char *name, const char *fallback, const char *text) {
    return strcmp(wn_node_text(node, name, fallback), text) == 0;
}
