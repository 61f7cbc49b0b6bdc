#include "compiler/passes/squares.h"

#include "compiler/passes/edit.h"

/* 1 for anything but a Pow with one constant exponent. */
static double exponent_of(const wn_node *node) {
    bool is_power =
        node->op == WN_OP_Pow && node->inputs[1]->data && wn_is_uniform(node->inputs[1]);
    return is_power ? wn_real_at(node->inputs[1], 0) : 1;
}

bool wn_is_square(const wn_node *node) {
    return exponent_of(node) == 2 || (node->op == WN_OP_Mul && node->inputs[0] == node->inputs[1]);
}

/* Whether its result is of the same order as its inputs: a weighted sum of them, or a selection. */
static bool is_sum(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Mul: return wn_node_input(node, 0)->data || wn_node_input(node, 1)->data;
    case WN_OP_Add:
    case WN_OP_Conv:
    case WN_OP_Clip:
    case WN_OP_Max: return true;
    default:
        return !wn_does_arithmetic(node) || wn_op_info(node->op)->family == WN_FAMILY_REDUCTION;
    }
}

/* The input whose small values the node magnifies, or NULL. */
static const wn_value *magnified_by(const wn_node *node) {
    if (node->op == WN_OP_Div)
        return node->inputs[1];
    bool magnifies = node->op == WN_OP_Sqrt || node->op == WN_OP_Log ||
                     node->op == WN_OP_Reciprocal || exponent_of(node) < 1;
    return magnifies ? node->inputs[0] : NULL;
}

wn_status wn_find_delicate_squares(wn_arena *arena, const wn_graph *graph, bool **out_marks) {
    bool *squared, *marks;
    WN_NEW(arena, squared, graph->value_count);
    WN_NEW(arena, marks, graph->value_count);
    WN_EACH_NODE (node, graph) {
        const wn_value *y = node->outputs[0];
        if (!y || !wn_type_is_float(y->type))
            continue;
        squared[y->id] = wn_is_square(node) || exponent_of(node) > 2;
        for (size_t i = 0; is_sum(node) && i < node->input_count; i++)
            squared[y->id] |= node->inputs[i] && squared[node->inputs[i]->id];
    }
    for (const wn_node *node = graph->last; node; node = node->previous) {
        const wn_value *y = node->outputs[0], *magnified = magnified_by(node);
        if (magnified && squared[magnified->id])
            marks[y->id] = marks[magnified->id] = true;
        for (size_t i = 0; y && marks[y->id] && is_sum(node) && i < node->input_count; i++)
            if (node->inputs[i] && squared[node->inputs[i]->id])
                marks[node->inputs[i]->id] = true;
    }
    *out_marks = marks;
    return WN_OK;
}
