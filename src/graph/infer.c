/* What inference does for every operator. The rules of each are under graph/rules/. */
#include "graph/infer.h"

#include "graph/rules/rules.h"

static wn_rule *const rules[] = {
#define WN_OP(name, family, traits, rule, ...) wn_rule_##rule,
#include "graph/ops.def"
#undef WN_OP
};

static wn_status check_input(const wn_node *node, size_t index) {
    const wn_op_row *row = wn_op_info(node->op);
    const wn_value *input = wn_node_input(node, index);
    if (!input) {
        WN_REQUIRE(index >= row->least_inputs && row->most_inputs != WN_MAX_OPERANDS,
                   "input %zu is missing", index);
        return WN_OK;
    }
    WN_REQUIRE(wn_type_size(input->type), "the type of '%s' is unknown", input->name);
    wn_status status = wn_shape_check(&input->shape);
    if (status)
        return wn_context(status, "input '%s'", input->name);
    if (wn_op_decides(node->op, index) && !input->data && wn_shape_count(&input->shape))
        return wn_fail(WAVENN_UNSUPPORTED, "input '%s' decides a shape, so it must be constant",
                       input->name);
    return WN_OK;
}

static wn_status check_operands(const wn_node *node) {
    const wn_op_row *row = wn_op_info(node->op);
    WN_REQUIRE(node->input_count <= row->most_inputs, "it has %zu inputs, but takes at most %zu",
               node->input_count, row->most_inputs);
    WN_REQUIRE(node->output_count <= row->most_outputs, "it has %zu outputs, but gives at most %zu",
               node->output_count, row->most_outputs);
    WN_REQUIRE(node->output_count && (node->outputs[0] || row->family == WN_FAMILY_RECURRENT ||
                                      node->op == WN_OP_Split),
               "its first output is missing");
    for (size_t i = 0; i < WN_MAX(node->input_count, row->least_inputs); i++)
        WN_TRY(check_input(node, i));
    return wn_check_type(node, 0, row->types);
}

/* Gives a quantised operator's result its storage. `before` is the output as it was. */
static wn_status settle_quant(const wn_node *node, const wn_value *before, wn_value *output) {
    const wn_value *input = node->inputs[node->op == WN_OP_Where ? 1 : 0];
    if (before->type && (before->quant.count || input->quant.count)) {
        output->type = before->type;
    } else if (input->quant.count && output->type == input->type) {
        WN_REQUIRE(input->quant.count == 1 || wn_shape_equal(&input->shape, &output->shape),
                   "'%s' has a scale for each channel, which the output cannot take", input->name);
        output->quant = input->quant;
    }
    return WN_OK;
}

static wn_status infer(wn_graph *graph, wn_node *node) {
    WN_TRY(check_operands(node));
    wn_value *first = node->outputs[0];
    wn_value before = first ? *first : (wn_value){0};
    WN_TRY(rules[node->op](graph, node));
    if (first && node->op != WN_OP_Cast && wn_op_info(node->op)->family != WN_FAMILY_QUANTISED)
        WN_TRY(settle_quant(node, &before, first));
    for (size_t i = 1; first && node->op == WN_OP_Split && i < node->output_count; i++) {
        wn_value *part = node->outputs[i];
        if (part && !part->quant.count)
            part->quant = first->quant;
        if (part)
            part->type = first->type;
    }
    return WN_OK;
}

wn_status wn_infer(wn_graph *graph, wn_node *node) {
    return wn_at_node(infer(graph, node), node);
}

static uint64_t count_from(const wn_shape *shape, int first) {
    uint64_t count = 1;
    for (int i = first; i < shape->rank; i++)
        count *= (uint64_t)shape->dims[i];
    return count;
}

/* One product for each combination of the labels, where there is more than one operand. */
static uint64_t einsum_macs(const wn_node *node) {
    int64_t extents[128] = {0};
    const char *label = wn_node_text(node, "equation", "");
    for (size_t i = 0; i < node->input_count; i++, label++)
        for (int axis = 0; axis < node->inputs[i]->shape.rank; axis++, label++)
            extents[*label & 127] =
                WN_MAX(extents[*label & 127], node->inputs[i]->shape.dims[axis]);
    uint64_t macs = node->input_count - 1;
    for (size_t i = 0; i < WN_COUNT(extents); i++)
        if (extents[i] && __builtin_mul_overflow(macs, extents[i], &macs))
            return UINT64_MAX;
    return macs;
}

uint64_t wn_node_macs(const wn_node *node) {
    const wn_shape *x = &node->inputs[0]->shape;
    uint64_t results = node->outputs[0] ? wn_shape_count(&node->outputs[0]->shape) : 0;
    switch (node->op) {
    case WN_OP_Conv:
    case WN_OP_ConvInteger: return results * count_from(&node->inputs[1]->shape, 1);
    case WN_OP_QLinearConv: return results * count_from(&node->inputs[3]->shape, 1);
    case WN_OP_ConvTranspose: return count_from(x, 0) * count_from(&node->inputs[1]->shape, 1);
    case WN_OP_Gemm: return results * (uint64_t)x->dims[wn_node_int(node, "transA", 0) ? 0 : 1];
    case WN_OP_MatMul:
    case WN_OP_MatMulInteger:
    case WN_OP_QLinearMatMul: return results * count_from(x, x->rank - 1);
    case WN_OP_Einsum: return einsum_macs(node);
    case WN_OP_LSTM:
    case WN_OP_GRU:
    case WN_OP_RNN:
        return (uint64_t)(x->dims[0] * x->dims[1]) *
               (count_from(&node->inputs[1]->shape, 0) + count_from(&node->inputs[2]->shape, 0));
    default: return 0;
    }
}
