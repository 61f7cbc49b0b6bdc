#include "compiler/npu/lower.h"

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

/* A dense copy of so many channels takes the driver a quarter of a GiB, and the NPU a million
 * cycles. */
enum { MOST_DENSE_DEPTH = 2048 };

typedef struct {
    const wn_lowering *lowering;
    unsigned engines; /* that it needs; copies are the NN engine's */
} row;

/* NULL if the target's engines have none. */
static const wn_lowering *lowering_of(const wn_target *target, const wn_node *node) {
    static const row rows[WN_OP_COUNT] = {
        [WN_OP_Conv] = {&wn_lower_conv, WN_ENGINE_NN},
        [WN_OP_ConvTranspose] = {&wn_lower_conv_transpose, WN_ENGINE_NN | WN_ENGINE_TP},
        [WN_OP_MaxPool] = {&wn_lower_max_pool, WN_ENGINE_NN | WN_ENGINE_TP},
        [WN_OP_Relu] = {&wn_lower_relu, WN_ENGINE_NN | WN_ENGINE_TP},
        [WN_OP_Add] = {&wn_lower_add, WN_ENGINE_NN},
        [WN_OP_Reshape] = {&wn_lower_reshape, WN_ENGINE_NN},
        [WN_OP_Transpose] = {&wn_lower_transpose, WN_ENGINE_TP},
        [WN_OP_Concat] = {&wn_lower_concat, WN_ENGINE_NN},
        [WN_OP_Split] = {&wn_lower_split, WN_ENGINE_NN},
        [WN_OP_Slice] = {&wn_lower_slice, WN_ENGINE_NN},
        [WN_OP_Pad] = {&wn_lower_pad, WN_ENGINE_TP},
        [WN_OP_Lookup] = {&wn_lower_lookup, WN_ENGINE_TP},
        [WN_OP_Mul] = {&wn_lower_product, WN_ENGINE_SHADER},
        [WN_OP_Softmax] = {&wn_lower_softmax, WN_ENGINE_SHADER},
        [WN_OP_LayerNormalization] = {&wn_lower_layer_norm, WN_ENGINE_SHADER},
        [WN_OP_Resize] = {&wn_lower_resize, WN_ENGINE_SHADER}};
    const row *found = &rows[wn_is_reshape(node) || wn_is_cast(node) ? WN_OP_Reshape : node->op];
    return wn_target_has(target, found->engines) ? found->lowering : NULL;
}

static bool is_tabled(const wn_tables *tables, const wn_node *node) {
    return node->outputs[0] && tables->roots[node->outputs[0]->id];
}

static const char *why_no_lowering(const wn_target *target, const wn_node *node) {
    bool two_activations = node->input_count > 1 && node->inputs[0] && node->inputs[1] &&
                           !node->inputs[0]->data && !node->inputs[1]->data;
    if (wn_op_info(node->op)->family == WN_FAMILY_RECURRENT)
        return "the NPU takes only plain recurrent layers in FP16, of 64 steps each and 128 in "
               "all; a stream's steps are set with --shape";
    switch (node->op) {
    case WN_OP_Mul:
    case WN_OP_Div:
        if (two_activations && !target->has_int16)
            return "a product of two activations needs int16 or a shader, and this chip has "
                   "neither";
        return two_activations ? "the NPU multiplies two activations only in FP16, or if both and "
                                 "the result are quantised"
                               : "its constant does not fit a convolution";
    case WN_OP_MatMul:
    case WN_OP_Gemm:
        return two_activations
                   ? "the NPU multiplies matrices of two activations only in FP16, up to 2^22 MACs"
                   : "its constant does not fit a convolution";
    case WN_OP_Softmax:
    case WN_OP_LogSoftmax:
        return "the NPU has a softmax only in FP16, of up to 2,048 entries, or on the shader core";
    default: return "the NN and TP engines have no such operation";
    }
}

static const char *why_not_held(const wn_target *target, const wn_value *value) {
    wn_shape shape = wn_npu_shape(&value->shape);
    if (!wn_is_real(value))
        return "the NPU computes on floats and quantised values only";
    if (value->type == WAVENN_F64)
        return "the NPU has no float64";
    if (!wn_shape_count(&shape))
        return "one of its tensors is empty";
    if (value->quant.count > 1)
        return "the NPU's activations have one scale, not one for each channel";
    if (!value->quant.count && !target->has_float16)
        return "this chip's NN cores take quantised values only";
    if (value->quant.count && wn_type_size(value->type) > 1 &&
        (value->type != WAVENN_I16 || !target->has_int16))
        return "this chip's NN cores do not take integers of that width";
    if (value->type == WAVENN_I16 && !wn_is_fixed_point(value))
        return "the NPU's int16 has power-of-two scales and no zero point";
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] > UINT16_MAX)
            return "an axis is longer than the NPU's 65,535";
    return NULL;
}

static const char *why_not_any(const wn_target *target, wn_value *const *values, size_t count) {
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < count; i++)
        if (values[i] && !values[i]->data)
            reason = why_not_held(target, values[i]);
    return reason;
}

/* For a value that a convolution reads, which copies and sums are too. */
static const char *why_not_convolved(const wn_target *target, const wn_value *value,
                                     bool by_channel) {
    wn_shape shape = wn_npu_shape(&value->shape);
    if (shape.dims[1] * shape.dims[2] * shape.dims[3] == 1)
        return "the NN engine takes no tensor of one element";
    if (by_channel && !wn_npu_has_depthwise(target, value->type) &&
        shape.dims[1] > MOST_DENSE_DEPTH)
        return "on this chip its work would go with the square of thousands of channels";
    return NULL;
}

static const char *why_not_convolving(const wn_target *target, const wn_node *node) {
    if (node->op == WN_OP_Conv)
        return why_not_convolved(target, node->inputs[0], wn_is_depthwise(node));
    bool joins = node->op == WN_OP_Concat || node->op == WN_OP_Add;
    bool cuts = node->op == WN_OP_Slice || node->op == WN_OP_Split || node->op == WN_OP_Pad;
    size_t count = joins ? node->input_count : cuts ? node->output_count : 0;
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < count; i++)
        reason = why_not_convolved(target, (joins ? node->inputs : node->outputs)[i], true);
    return reason;
}

/* The values inside a table never exist on the NPU, so only its ends count. */
static const char *why_not_tabled(const wn_target *target, const wn_tables *tables,
                                  const wn_value *value) {
    if (!wn_target_has(target, WN_ENGINE_TP))
        return "tables need the TP engine";
    const char *reason = why_not_held(target, tables->roots[value->id]);
    if (reason || !tables->leaves[value->id] || (reason = why_not_held(target, value)))
        return reason;
    return tables->contents[value->id]->faithful
               ? NULL
               : "the NPU's table of 1,024 points cannot follow this function";
}

const char *wn_npu_why_not(const wn_target *target, const wn_tables *tables, const wn_node *node) {
    if (is_tabled(tables, node))
        return why_not_tabled(target, tables, node->outputs[0]);
    const wn_lowering *lowering = lowering_of(target, node);
    const char *reason = lowering ? NULL : why_no_lowering(target, node);
    if (!reason && node->inputs[0]->data && node->op != WN_OP_Add && node->op != WN_OP_Concat &&
        node->op != WN_OP_Mul)
        reason = "its input is a constant";
    reason = reason ? reason : why_not_any(target, node->inputs, node->input_count);
    reason = reason ? reason : why_not_any(target, node->outputs, node->output_count);
    if (!reason && lowering && lowering->why_not)
        reason = lowering->why_not(target, node);
    return reason ? reason : why_not_convolving(target, node);
}

static wn_status bind_ports(wn_builder *builder, wn_value *const *values, size_t count,
                            wn_plan_role role, wn_arena *arena, wn_port **out_ports) {
    WN_NEW(arena, *out_ports, count);
    for (size_t i = 0; i < count; i++) {
        wn_builder_bind(builder, values[i], role);
        (*out_ports)[i] = wn_npu_port(values[i]);
    }
    return WN_OK;
}

static wn_status keep_plan(wn_arena *arena, const wn_builder *builder, wn_partition *partition) {
    const wn_plan *plan = &builder->plan;
    const char *problem = wn_plan_check(plan);
    if (problem)
        return wn_fail(WAVENN_INTERNAL, "the NPU's plan is unsound: %s", problem);
    uint8_t *bytes;
    size_t size = wn_plan_write(plan, NULL);
    WN_NEW(arena, bytes, size);
    partition->plan = (wn_bytes){bytes, wn_plan_write(plan, bytes)};
    partition->plan_sha256 = wn_hash(bytes, size);
    partition->call_count = plan->call_count;
    WN_NEED(partition->call_nodes =
                wn_arena_copy(arena, builder->call_nodes, plan->call_count * sizeof(wn_node *)));
    return WN_OK;
}

static wn_status mark_tabled(wn_arena *arena, const wn_tables *tables, wn_partition *partition) {
    WN_NEW(arena, partition->tabled, partition->graph->value_count);
    WN_EACH_NODE (node, partition->graph) {
        const wn_value *value = node->outputs[0], *root = tables->roots[value->id];
        partition->tabled[value->id] =
            root && root->quant.count && (value->quant.count || !tables->leaves[value->id]);
    }
    return WN_OK;
}

wn_status wn_lower_partition(wn_arena *arena, const wn_target *target, wn_partition *partition) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = partition->graph;
    wn_builder builder = {.arena = &scratch, .target = target};
    WN_NEW(&scratch, builder.homes, graph->value_count);
    WN_NEW(&scratch, builder.reads, graph->value_count);
    WN_TRY(wn_tables_find(&scratch, graph, &builder.tables));
    WN_TRY(wn_tables_fill(&scratch, graph, &builder.tables));
    WN_TRY(bind_ports(&builder, graph->inputs, graph->input_count, WN_PLAN_INPUT, arena,
                      &partition->inputs));
    WN_TRY(bind_ports(&builder, graph->outputs, graph->output_count, WN_PLAN_OUTPUT, arena,
                      &partition->outputs));
    WN_TRY(mark_tabled(arena, &builder.tables, partition));
    wn_find_homes(&builder, graph);
    WN_EACH_NODE (node, graph) {
        builder.node = node;
        const wn_lowering *lowering =
            is_tabled(&builder.tables, node) ? &wn_lower_table : lowering_of(target, node);
        if (!lowering)
            return wn_at_node(wn_fail(WAVENN_INTERNAL, "it was parted from its table"), node);
        lowering->lower(&builder, node);
        WN_TRY(wn_at_node(builder.failure, node));
    }
    return keep_plan(arena, &builder, partition);
}
