#include "graph/deciding.h"

#include "graph/tail.h"

static bool is_flagged(const wn_value *value, const bool *flags) {
    return value && flags[value->id];
}

wn_status wn_mark_branch(wn_arena *arena, const wn_node *node, bool taken, wn_decisions which,
                         const bool *outer, bool **out_flags) {
    const wn_graph *branch = wn_branch_of(node, taken);
    WN_NEW(arena, *out_flags, branch->value_count);
    for (size_t i = 0; i < node->output_count; i++)
        (*out_flags)[branch->outputs[i]->id] |= is_flagged(node->outputs[i], outer);
    return wn_mark_deciding(branch, which, *out_flags);
}

wn_status wn_mark_body(wn_arena *arena, const wn_node *node, wn_decisions which, const bool *outer,
                       bool **out_flags) {
    wn_loop loop = wn_loop_of(node);
    wn_value *const *results = loop.body->outputs + loop.first_output;
    WN_NEW(arena, *out_flags, loop.body->value_count);
    bool *flags = *out_flags;
    flags[loop.body->outputs[0]->id] = node->op == WN_OP_Loop;
    for (size_t i = 0; i < node->output_count; i++)
        flags[results[i]->id] |= is_flagged(node->outputs[i], outer);
    for (bool spreads = true; spreads;) { /* from each trip to the one before it */
        WN_TRY(wn_mark_deciding(loop.body, which, flags));
        spreads = false;
        for (size_t i = 0; i < loop.carried; i++)
            if (flags[loop.body->inputs[loop.first_input + i]->id] && !flags[results[i]->id])
                spreads = flags[results[i]->id] = true;
    }
    return WN_OK;
}

static void flag_given(const wn_graph *inner, const bool *inner_flags, wn_value *const *given,
                       bool *flags) {
    for (size_t i = 0; i < inner->input_count; i++)
        if (given[i])
            flags[given[i]->id] |= inner_flags[inner->inputs[i]->id];
}

static wn_status mark_if(const wn_node *node, wn_decisions which, bool *flags) {
    WN_SCRATCH(scratch);
    flags[node->inputs[0]->id] |= which == WN_WITH_BRANCHES || wn_any_output(node, flags);
    for (int taken = 0; taken < 2; taken++) {
        bool *inner;
        WN_TRY(wn_mark_branch(&scratch, node, taken, which, flags, &inner));
        flag_given(wn_branch_of(node, taken), inner, wn_captured_by(node, taken), flags);
    }
    return WN_OK;
}

static wn_status mark_loop(const wn_node *node, wn_decisions which, bool *flags) {
    WN_SCRATCH(scratch);
    wn_loop loop = wn_loop_of(node);
    bool *inner;
    WN_TRY(wn_mark_body(&scratch, node, which, flags, &inner));
    flag_given(loop.body, inner, node->inputs, flags);
    for (size_t i = 0; i < loop.carried; i++) /* There may be no trip. */
        flags[node->inputs[loop.first_input + i]->id] |= is_flagged(node->outputs[i], flags);
    return WN_OK;
}

wn_status wn_mark_inputs(const wn_node *node, wn_decisions which, bool *flags) {
    if (node->op == WN_OP_If)
        return mark_if(node, which, flags);
    bool passes_on = wn_any_output(node, flags) && node->op != WN_OP_Shape &&
                     node->op != WN_OP_Size && !wn_is_loop(node);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !(node->op == WN_OP_CastLike && i == 1))
            flags[node->inputs[i]->id] |= passes_on || wn_op_decides(node->op, i);
    return wn_is_loop(node) ? mark_loop(node, which, flags) : WN_OK;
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
static wn_status mark(const wn_graph *graph, wn_decisions which, const bool *ignored, bool *flags) {
    for (const wn_node *node = graph->last; node; node = node->previous)
        if (!ignored || !wn_any_output(node, ignored))
            WN_TRY(wn_mark_inputs(node, which, flags));
    return WN_OK;
}

wn_status wn_mark_deciding(const wn_graph *graph, wn_decisions which, bool *flags) {
    return mark(graph, which, NULL, flags);
}

wn_status wn_deciding_inputs(const wn_graph *source, wn_decisions which, bool *out_deciding) {
    WN_SCRATCH(scratch);
    bool *flags, *selected;
    WN_NEW(&scratch, flags, source->value_count);
    WN_TRY(wn_mark_selected(&scratch, source, &selected));
    WN_TRY(mark(source, which, selected, flags));
    for (size_t i = 0; i < source->input_count; i++)
        out_deciding[i] = flags[source->inputs[i]->id];
    return WN_OK;
}

bool wn_is_setting(const wn_value *input) {
    for (int i = 0; i < input->shape.rank; i++)
        if (input->shape.dims[i] != 1)
            return false;
    return !wn_type_is_float(input->type);
}

void wn_spread_varying(const wn_graph *graph, bool *flags) {
    WN_EACH_NODE (node, graph)
        if (node->op != WN_OP_Shape && node->op != WN_OP_Size)
            wn_flag_outputs(node, flags, wn_any_input(node, flags));
}

wn_status wn_mark_varying(wn_arena *arena, const wn_graph *graph, bool **out_flags) {
    WN_NEW(arena, *out_flags, graph->value_count);
    for (size_t i = 0; i < graph->input_count; i++)
        (*out_flags)[graph->inputs[i]->id] = true;
    wn_spread_varying(graph, *out_flags);
    return WN_OK;
}
