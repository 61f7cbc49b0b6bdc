#include "compiler/quantise/scores.h"

#include "graph/traits.h"

/* NULL unless the output is all that becomes of it. */
static const wn_node *softmax_behind(const wn_value *value) {
    while (value->producer && value->uses == 1) {
        const wn_node *node = value->producer;
        if (node->op == WN_OP_Softmax)
            return node;
        if (node->output_count != 1 || !(wn_selects(node) || wn_node_has(node, WN_TRAIT_CONVERTS)))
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
            if (node->op == WN_OP_Softmax || wn_node_has(node, WN_TRAIT_CONVERTS))
                node->op = WN_OP_Identity;
            value->type = WAVENN_F32;
            value->quant = (wn_quant){0};
            value = node->inputs[0];
            changed = true;
        }
    }
    return changed;
}
