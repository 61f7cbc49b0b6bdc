#include "graph/reals.h"

#include "graph/infer.h"

static bool any_quantised(wn_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] && values[i]->quant.count)
            return true;
    return false;
}

static wn_type plain_type(const wn_value *value) {
    return value->quant.count || value->type == WAVENN_F16 ? WAVENN_F32 : value->type;
}

static bool is_implied_bias(const wn_node *node, size_t input) {
    bool has_bias =
        node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose || node->op == WN_OP_Gemm;
    return has_bias && input == 2 && node->inputs[2]->type == WAVENN_I32 &&
           node->inputs[1]->quant.count;
}

static wn_status check_node(const wn_node *node, wn_graph *copy, wn_node *twin) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && input->quant.count && wn_op_decides(node->op, i))
            return wn_at_node(wn_fail(WAVENN_INVALID, "a quantised value decides a shape"), node);
        if (!input || wn_op_decides(node->op, i))
            continue;
        twin->inputs[i]->type = is_implied_bias(node, i) ? WAVENN_F32 : plain_type(input);
        twin->inputs[i]->quant = (wn_quant){0};
        if (twin->inputs[i]->type != input->type)
            twin->inputs[i]->data = NULL;
    }
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            twin->outputs[i]->quant = (wn_quant){0};
    WN_TRY(wn_infer(copy, twin));
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && plain_type(twin->outputs[i]) != plain_type(node->outputs[i]))
            return wn_at_node(
                wn_fail(WAVENN_INVALID, "it mixes quantised values with plain integers"), node);
    return WN_OK;
}

wn_status wn_graph_check_reals(const wn_graph *graph) {
    WN_SCRATCH(scratch);
    wn_graph *copy;
    if (!any_quantised(graph->values, graph->value_count))
        return WN_OK;
    WN_TRY(wn_graph_clone(&scratch, graph, &copy));
    wn_node *twin = copy->first;
    for (const wn_node *node = graph->first; node && twin; node = node->next, twin = twin->next)
        if (any_quantised(node->inputs, node->input_count) ||
            any_quantised(node->outputs, node->output_count))
            WN_TRY(check_node(node, copy, twin));
    return WN_OK;
}
