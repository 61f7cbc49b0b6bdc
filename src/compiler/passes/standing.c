#include "compiler/passes/standing.h"

#include "graph/traits.h"

static wn_standing of_any(wn_value *const *values, size_t count, const wn_standing *standings) {
    wn_standing any = {0};
    for (size_t i = 0; i < count; i++)
        if (values[i]) {
            any.is_computed |= standings[values[i]->id].is_computed;
            any.feeds |= standings[values[i]->id].feeds;
        }
    return any;
}

static void find_states(const wn_graph *graph, wn_standing *standings) {
    for (size_t i = 0; i < graph->input_count; i++)
        for (size_t k = 0; k < graph->output_count; k++) {
            const wn_value *x = graph->inputs[i], *y = graph->outputs[k];
            if (x->type != y->type || !wn_shape_equal(&x->shape, &y->shape))
                continue;
            standings[x->id].may_be_state = standings[y->id].may_be_state = true;
            for (; y->producer && wn_is_reshape(y->producer); y = y->producer->inputs[0])
                standings[y->producer->inputs[0]->id].may_be_state = true;
        }
}

wn_status wn_standings_find(wn_arena *arena, const wn_graph *graph, wn_standing **out_standings) {
    wn_standing *standings;
    WN_NEW(arena, standings, graph->value_count);
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool is_computed = wn_does_arithmetic(node) ||
                           of_any(node->inputs, node->input_count, standings).is_computed;
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                standings[node->outputs[i]->id].is_computed = is_computed;
    }
    for (const wn_node *node = graph->last; node; node = node->previous) {
        bool feeds =
            wn_does_arithmetic(node) || of_any(node->outputs, node->output_count, standings).feeds;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i]) {
                standings[node->inputs[i]->id].feeds |= feeds;
                standings[node->inputs[i]->id].may_be_nan |= node->op == WN_OP_IsNaN;
            }
    }
    find_states(graph, standings);
    *out_standings = standings;
    return WN_OK;
}

bool wn_counts_as_arithmetic(const wn_node *node, const wn_standing *standings) {
    bool is_softmax = node->op == WN_OP_Softmax || node->op == WN_OP_LogSoftmax;
    return is_softmax ? standings[node->outputs[0]->id].feeds : wn_does_arithmetic(node);
}
