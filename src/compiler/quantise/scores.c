#include "compiler/quantise/scores.h"

#include "compiler/passes/scales.h"

static bool is_conversion(const wn_node *node) {
    return node->op == WN_OP_Cast || node->op == WN_OP_QuantizeLinear ||
           node->op == WN_OP_DequantizeLinear;
}

/* NULL unless the output is all that becomes of it. */
static const wn_node *softmax_behind(const wn_value *value) {
    while (value->producer && value->uses == 1) {
        const wn_node *node = value->producer;
        if (node->op == WN_OP_Softmax)
            return node;
        if (node->output_count != 1 || !(wn_only_moves(node) || is_conversion(node)))
            break;
        value = node->inputs[0];
    }
    return NULL;
}

const wn_value *wn_scores_behind(const wn_value *output) {
    const wn_node *softmax = softmax_behind(output);
    return softmax ? softmax->inputs[0] : output;
}

bool wn_skip_final_softmax(wn_graph *graph) {
    bool changed = false;
    for (size_t i = 0; i < graph->output_count; i++) {
        const wn_value *scores = wn_scores_behind(graph->outputs[i]);
        for (wn_value *value = graph->outputs[i]; value != scores;) {
            wn_node *node = value->producer;
            if (node->op == WN_OP_Softmax || is_conversion(node))
                node->op = WN_OP_Identity;
            value->type = WAVENN_F32;
            value->quant = (wn_quant){0};
            value = node->inputs[0];
            changed = true;
        }
    }
    return changed;
}
