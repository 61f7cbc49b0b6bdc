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
            return node->input_count == 2 && node->outputs[0]->type == WAVENN_F32;
        }
    return false;
}

bool wn_cpu_text_is(const wn_node *node, const char *name, const char *fallback, const char *text) {
    return strcmp(wn_node_text(node, name, fallback), text) == 0;
}
