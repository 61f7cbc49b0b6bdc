/* Inference for the operators that work element by element. */
#include "graph/lookup.h"
#include "graph/rules/rules.h"

wn_status wn_rule_same(wn_graph *graph, wn_node *node) {
    (void)graph;
    return wn_set_result(node, node->inputs[0]->shape);
}

wn_status wn_rule_cast(wn_graph *graph, wn_node *node) {
    (void)graph;
    wn_type type = WAVENN_UNTYPED;
    WN_TRY(wn_read_type(node, "to", &type));
    return wn_set_output(node, 0, type, node->inputs[0]->shape);
}

wn_status wn_rule_cast_like(wn_graph *graph, wn_node *node) {
    wn_type type = node->inputs[1]->type;
    wn_node_set(graph, node, WN_INTS("to", type));
    node->op = WN_OP_Cast;
    node->input_count = 1;
    return wn_set_output(node, 0, type, node->inputs[0]->shape);
}

wn_status wn_rule_predicate(wn_graph *graph, wn_node *node) {
    (void)graph;
    return wn_set_output(node, 0, WAVENN_BOOL, node->inputs[0]->shape);
}

wn_status wn_rule_prelu(wn_graph *graph, wn_node *node) {
    WN_TRY(wn_check_same_type(node, 1, 0));
    WN_TRY(wn_check_broadcasts_to(node, 1, &node->inputs[0]->shape));
    return wn_rule_same(graph, node);
}

wn_status wn_rule_clip(wn_graph *graph, wn_node *node) {
    for (size_t bound = 1; bound <= 2; bound++) {
        WN_TRY(wn_check_same_type(node, bound, 0));
        WN_TRY(wn_check_single(node, bound));
    }
    return wn_rule_same(graph, node);
}

wn_status wn_rule_gelu(wn_graph *graph, wn_node *node) {
    WN_TRY(wn_check_choice(node, "approximate", "none, tanh"));
    return wn_rule_same(graph, node);
}

wn_status wn_rule_lookup(wn_graph *graph, wn_node *node) {
    const wn_value *values = node->inputs[1];
    WN_REQUIRE(values->data && values->type == WAVENN_F32 &&
                   wn_shape_count(&values->shape) == WN_TABLE_ENTRIES,
               "its table is not a constant of %d floats", WN_TABLE_ENTRIES);
    return wn_rule_same(graph, node);
}

wn_status wn_rule_softmax(wn_graph *graph, wn_node *node) {
    int axis = 0;
    WN_TRY(wn_settle_axis(graph, node, -1, node->inputs[0]->shape.rank, &axis));
    return wn_rule_same(graph, node);
}

/* Broadcasts all inputs. Those after `model` must have its type. */
static wn_status combine(wn_node *node, size_t model, wn_type type) {
    wn_shape shape = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        if (i > model)
            WN_TRY(wn_check_same_type(node, i, model));
        WN_TRY(wn_broadcast(&shape, &node->inputs[i]->shape));
    }
    return wn_set_output(node, 0, type, shape);
}

wn_status wn_rule_arithmetic(wn_graph *graph, wn_node *node) {
    (void)graph;
    return combine(node, 0, node->inputs[0]->type);
}

wn_status wn_rule_power(wn_graph *graph, wn_node *node) {
    (void)graph;
    WN_TRY(wn_check_type(node, 1, WN_TYPES_NUMBER));
    return combine(node, 1, node->inputs[0]->type);
}

wn_status wn_rule_shift(wn_graph *graph, wn_node *node) {
    WN_REQUIRE(wn_node_text(node, "direction", NULL), "the attribute direction is missing");
    WN_TRY(wn_check_choice(node, "direction", "LEFT, RIGHT"));
    return wn_rule_arithmetic(graph, node);
}

wn_status wn_rule_comparison(wn_graph *graph, wn_node *node) {
    (void)graph;
    return combine(node, 0, WAVENN_BOOL);
}

wn_status wn_rule_where(wn_graph *graph, wn_node *node) {
    (void)graph;
    return combine(node, 1, node->inputs[1]->type);
}

wn_status wn_rule_branch(wn_graph *graph, wn_node *node) {
    (void)graph, (void)node;
    return wn_fail(WAVENN_INVALID, "it has no shape until specialising has written it out");
}
