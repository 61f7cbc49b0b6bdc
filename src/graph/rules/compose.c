#include "graph/rules/compose.h"

/* Makes `output` the result of a new Identity. */
static void hand_over(wn_graph *graph, wn_value *result, wn_value *output) {
    wn_node *copy = wn_graph_node(graph, WN_OP_Identity, &result, 1, 1);
    if (graph->failure)
        return;
    copy->outputs[0]->producer = NULL;
    copy->outputs[0] = output;
    output->producer = copy;
    wn_graph_note(graph, wn_set_result(copy, result->shape));
}

wn_status wn_compose(wn_graph *graph, wn_node *node, wn_composer *composer) {
    wn_value *results[WN_MOST_RESULTS] = {0};
    wn_node *cursor = graph->cursor;
    wn_graph_edit_at(graph, node);
    wn_status status = composer(graph, node, results);
    for (size_t i = 1; !status && i < node->output_count; i++)
        if (node->outputs[i])
            hand_over(graph, results[i], node->outputs[i]);
    wn_graph_edit_at(graph, cursor);
    status = wn_first_failure(graph->failure, status);
    graph->failure = WN_OK;
    WN_TRY(status);
    node->op = WN_OP_Identity;
    wn_node_set_input(graph, node, 0, results[0]);
    node->input_count = node->output_count = 1;
    node->attr_count = 0;
    return wn_rule_same(graph, node);
}

wn_value *wn_number_like(wn_graph *graph, const wn_value *model, double number) {
    uint64_t element = 0;
    if (!model)
        return NULL;
    wn_element_store(model->type, &element, 0, number);
    return wn_graph_constant(graph, model->type, (wn_shape){0}, &element);
}

wn_value *wn_pair(wn_graph *graph, wn_op op, wn_value *a, wn_value *b) {
    return WN_EMIT(graph, op, WN_IN(a, b));
}

wn_value *wn_with_number(wn_graph *graph, wn_op op, wn_value *x, double number) {
    if ((op == WN_OP_Add && number == 0) || (op == WN_OP_Mul && number == 1))
        return x;
    return wn_pair(graph, op, x, wn_number_like(graph, x, number));
}

wn_value *wn_swapped(wn_graph *graph, wn_value *x, int first, int second) {
    if (!x || first == second)
        return x;
    wn_int_list order = wn_first_axes(x->shape.rank);
    order.items[first] = second;
    order.items[second] = first;
    return WN_EMIT(graph, WN_OP_Transpose, WN_IN(x),
                   WN_INT_ARRAY("perm", order.items, order.count));
}

wn_value *wn_sliced(wn_graph *graph, wn_value *x, int axis, int64_t start, int64_t end,
                    int64_t step) {
    const int64_t numbers[] = {start, end, axis, step};
    wn_value *inputs[] = {x, NULL, NULL, NULL, NULL};
    for (size_t i = 0; i < WN_COUNT(numbers); i++)
        inputs[1 + i] = wn_graph_ints(graph, &numbers[i], 1);
    return WN_EMIT(graph, WN_OP_Slice, ((wn_operands){inputs, WN_COUNT(inputs)}));
}
