/* Winograd's convolution leaves small errors where the plain sum has none: in a whole number, or in
 * the zero that a window of zeros gives. This finds the convolutions where that would show. */
#include "cpu/lower/edit.h"
#include "graph/traits.h"

/* Whether the least change of that input can change the result by much. */
static bool magnifies(const wn_node *node, size_t input) {
    switch (node->op) {
    case WN_OP_Sign:
    case WN_OP_Floor:
    case WN_OP_Ceil:
    case WN_OP_Mod:
    case WN_OP_Reciprocal:
    case WN_OP_Log:
    case WN_OP_Sqrt:
    case WN_OP_ThresholdedRelu: return true;
    case WN_OP_Div: return input == 1;
    default: /* comparisons, and casts to integers */
        return wn_is_pointwise(node) && node->outputs[0] &&
               !wn_type_is_float(node->outputs[0]->type) && !node->outputs[0]->quant.count;
    }
}

static bool passes_errors_on(const wn_node *node) {
    return wn_is_pointwise(node) || wn_selects(node) || !wn_does_arithmetic(node) ||
           node->op == WN_OP_ReduceMax || node->op == WN_OP_ReduceSum;
}

wn_status wn_cpu_mark_plain_sums(wn_graph *graph) {
    WN_SCRATCH(scratch);
    bool *delicate;
    WN_NEW(&scratch, delicate, graph->value_count);
    for (wn_node *node = graph->last; node; node = node->previous) {
        bool is_delicate = false;
        for (size_t i = 0; i < node->output_count; i++)
            is_delicate |= node->outputs[i] && delicate[node->outputs[i]->id];
        if (node->op == WN_OP_Conv && is_delicate)
            wn_node_set(graph, node, WN_INTS("plain_sums", 1));
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] && (magnifies(node, i) || (is_delicate && passes_errors_on(node))))
                delicate[node->inputs[i]->id] = true;
    }
    return WN_OK;
}
