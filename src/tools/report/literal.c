#include "tools/report/literal.h"

#include "compiler/npu/lower.h"
#include "compiler/passes/window.h"

enum { RANK = 4 };

/* Has the parts of a concatenation, and what a reshaped output was before, written in place. */
static void share_memory(wn_builder *builder, const wn_node *node) {
    const wn_value *y = node->outputs[0];
    if (node->op == WN_OP_Reshape && builder->homes[y->id].bound)
        builder->homes[node->inputs[0]->id].host = y;
    if (node->op != WN_OP_Concat)
        return;
    int64_t axis = wn_node_int(node, "axis", 0);
    wn_npu_home home = {y, true};
    for (size_t i = 0; i < node->input_count; i++) {
        builder->homes[node->inputs[i]->id] = home;
        home.start[axis] += (uint32_t)node->inputs[i]->shape.dims[axis];
    }
}

static void lower_alias(wn_builder *builder, const wn_node *node, wn_plan_role role) {
    const wn_value *y = node->outputs[0];
    if (builder->homes[y->id].bound)
        return;
    wn_plan_tensor alias = {role, y->type, y->shape,
                            .parent = wn_builder_tensor(builder, node->inputs[0])};
    for (int axis = 0; role == WN_PLAN_VIEW && axis < RANK; axis++)
        alias.start[axis] = (uint32_t)wn_element_load(WAVENN_I64, node->inputs[1]->data, axis);
    builder->homes[y->id] = (wn_npu_home){.bound = true, .tensor = wn_builder_add(builder, alias)};
}

static void lower_call(wn_builder *builder, const wn_node *node, wn_plan_call call) {
    call.input_count = call.kind == WN_CALL_LAYER_NORM ? 3 : 1;
    call.inputs[0] = wn_builder_tensor(builder, node->inputs[0]);
    call.output = wn_builder_tensor(builder, node->outputs[0]);
    wn_builder_call(builder, call);
}

static wn_plan_call pad_call(const wn_node *node) {
    wn_plan_call call = {WN_CALL_PAD, .floats = {(float)wn_pad_constant(node)}};
    for (size_t i = 0; i < 2 * RANK; i++)
        call.integers[i % RANK * 2 + i / RANK] =
            (int32_t)wn_element_load(WAVENN_I64, node->inputs[1]->data, i);
    return call;
}

static wn_plan_call permute_call(const wn_node *node) {
    wn_plan_call call = {WN_CALL_PERMUTE};
    for (int axis = 0; axis < RANK; axis++)
        call.integers[axis] = (int32_t)wn_node_int_at(node, "perm", (size_t)axis, axis);
    return call;
}

static wn_plan_call layer_norm_call(wn_builder *builder, const wn_node *node) {
    wn_plan_call call = {WN_CALL_LAYER_NORM, .floats = {wn_node_float(node, "epsilon", 1e-5f)}};
    for (size_t i = 1; i < 3; i++) { /* ONNX has the gains first, and the driver the shifts. */
        wn_tensor row = wn_value_tensor(node->inputs[3 - i]);
        call.inputs[i] = wn_builder_add(
            builder, (wn_plan_tensor){WN_PLAN_CONSTANT, row.type, WN_SHAPE(1, row.shape.dims[0]),
                                      .data = {row.data, wn_tensor_bytes(&row)}});
    }
    return call;
}

static wn_status lower(wn_builder *builder, const wn_node *node) {
    static const wn_plan_call sigmoid = {WN_CALL_ACTIVATION, .integers = {WN_ACTIVATION_SIGMOID}};
    builder->node = node;
    switch (node->op) {
    case WN_OP_Concat: break;
    case WN_OP_Slice: lower_alias(builder, node, WN_PLAN_VIEW); break;
    case WN_OP_Reshape: lower_alias(builder, node, WN_PLAN_RESHAPE); break;
    case WN_OP_Conv: wn_lower_conv.lower(builder, node); break;
    case WN_OP_ConvTranspose: wn_lower_conv_transpose.lower(builder, node); break;
    case WN_OP_MaxPool: wn_lower_max_pool.lower(builder, node); break;
    case WN_OP_Pad: lower_call(builder, node, pad_call(node)); break;
    case WN_OP_Transpose: lower_call(builder, node, permute_call(node)); break;
    case WN_OP_LayerNormalization: lower_call(builder, node, layer_norm_call(builder, node)); break;
    case WN_OP_Sigmoid: lower_call(builder, node, sigmoid); break;
    default: return wn_fail(WAVENN_INTERNAL, "a report's plans have no such call");
    }
    return builder->failure;
}

wn_status wn_literal_plan(wn_arena *arena, const wn_target *target, const wn_graph *graph,
                          wn_bytes *out_plan) {
    WN_SCRATCH(scratch);
    wn_builder builder = {.arena = &scratch, .target = target, .trusts_views = true};
    WN_NEW(&scratch, builder.homes, graph->value_count);
    wn_builder_bind(&builder, graph->inputs[0], WN_PLAN_INPUT);
    for (size_t i = 0; i < graph->output_count; i++)
        wn_builder_bind(&builder, graph->outputs[i], WN_PLAN_OUTPUT);
    WN_EACH_NODE (node, graph)
        share_memory(&builder, node);
    WN_EACH_NODE (node, graph)
        WN_TRY(wn_at_node(lower(&builder, node), node));
    uint8_t *bytes;
    WN_NEW(arena, bytes, wn_plan_write(&builder.plan, NULL));
    *out_plan = (wn_bytes){bytes, wn_plan_write(&builder.plan, bytes)};
    return WN_OK;
}
