#include "compiler/passes/logarithms.h"

wn_status wn_find_logarithms(wn_arena *arena, const wn_graph *graph, bool **out_marks) {
    bool *marks;
    WN_NEW(arena, marks, graph->value_count);
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool is_one = node->op == WN_OP_Lookup && wn_node_int(node, "logarithm", 0);
        for (size_t i = 0; node->op != WN_OP_Lookup && i < node->input_count; i++)
            is_one |= node->inputs[i] && marks[node->inputs[i]->id];
        if (is_one && node->outputs[0] && node->outputs[0]->consumer)
            marks[node->outputs[0]->id] = true;
    }
    *out_marks = marks;
    return WN_OK;
}
