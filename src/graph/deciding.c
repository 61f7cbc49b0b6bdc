#include "graph/deciding.h"

#include "graph/tail.h"

const wn_graph *wn_branch_of(const wn_node *node, bool taken) {
    return wn_node_attr(node, taken ? "then_branch" : "else_branch", WN_ATTR_GRAPH)->graph;
}

wn_value *const *wn_captured_by(const wn_node *node, bool taken) {
    return node->inputs + (taken ? 1 : node->input_count - wn_branch_of(node, false)->input_count);
}

bool wn_any_within(const wn_node *node, bool (*test)(const wn_node *node)) {
    for (int taken = 0; node->op == WN_OP_If && taken < 2; taken++)
        WN_EACH_NODE (inner, wn_branch_of(node, taken))
            if (wn_any_within(inner, test))
                return true;
    return test(node);
}

wn_status wn_mark_branch(wn_arena *arena, const wn_node *node, bool taken, const bool *outer,
                         bool **out_flags) {
    const wn_graph *branch = wn_branch_of(node, taken);
    WN_NEW(arena, *out_flags, branch->value_count);
    for (size_t i = 0; i < node->output_count; i++)
        (*out_flags)[branch->outputs[i]->id] |= node->outputs[i] && outer[node->outputs[i]->id];
    return wn_mark_deciding(branch, *out_flags);
}

static wn_status mark_captured(const wn_node *node, bool taken, bool *flags) {
    WN_SCRATCH(scratch);
    const wn_graph *branch = wn_branch_of(node, taken);
    bool *inner;
    WN_TRY(wn_mark_branch(&scratch, node, taken, flags, &inner));
    for (size_t i = 0; i < branch->input_count; i++)
        flags[wn_captured_by(node, taken)[i]->id] |= inner[branch->inputs[i]->id];
    return WN_OK;
}

bool wn_any_input(const wn_node *node, const bool *flags) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && flags[node->inputs[i]->id])
            return true;
    return false;
}

void wn_flag_inputs(const wn_node *node, bool *flags) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            flags[node->inputs[i]->id] = true;
}

void wn_flag_outputs(const wn_node *node, bool *flags, bool flag) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            flags[node->outputs[i]->id] = flag;
}

bool wn_any_output(const wn_node *node, const bool *flags) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && flags[node->outputs[i]->id])
            return true;
    return false;
}

/* The nodes that give a value of `ignored`, which may be NULL, decide nothing. */
static wn_status mark(const wn_graph *graph, const bool *ignored, bool *flags) {
    for (const wn_node *node = graph->last; node; node = node->previous) {
        if (ignored && wn_any_output(node, ignored))
            continue;
        bool passes_on = wn_any_output(node, flags) && node->op != WN_OP_Shape &&
                         node->op != WN_OP_Size && node->op != WN_OP_If;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] && !(node->op == WN_OP_CastLike && i == 1))
                flags[node->inputs[i]->id] |= passes_on || wn_op_decides(node->op, i);
        if (node->op == WN_OP_If) {
            WN_TRY(mark_captured(node, true, flags));
            WN_TRY(mark_captured(node, false, flags));
        }
    }
    return WN_OK;
}

wn_status wn_mark_deciding(const wn_graph *graph, bool *flags) {
    return mark(graph, NULL, flags);
}

wn_status wn_deciding_inputs(const wn_graph *source, bool *out_deciding) {
    WN_SCRATCH(scratch);
    bool *flags, *selected;
    WN_NEW(&scratch, flags, source->value_count);
    WN_TRY(wn_mark_selected(&scratch, source, &selected));
    WN_TRY(mark(source, selected, flags));
    for (size_t i = 0; i < source->input_count; i++)
        out_deciding[i] = flags[source->inputs[i]->id];
    return WN_OK;
}

wn_status wn_mark_varying(wn_arena *arena, const wn_graph *graph, bool **out_flags) {
    WN_NEW(arena, *out_flags, graph->value_count);
    for (size_t i = 0; i < graph->input_count; i++)
        (*out_flags)[graph->inputs[i]->id] = true;
    WN_EACH_NODE (node, graph)
        if (node->op != WN_OP_Shape && node->op != WN_OP_Size)
            wn_flag_outputs(node, *out_flags, wn_any_input(node, *out_flags));
    return WN_OK;
}
