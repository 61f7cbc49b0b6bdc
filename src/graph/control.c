#include "graph/control.h"

const wn_graph *wn_branch_of(const wn_node *node, bool taken) {
    return wn_node_attr(node, taken ? "then_branch" : "else_branch", WN_ATTR_GRAPH)->graph;
}

wn_value *const *wn_captured_by(const wn_node *node, bool taken) {
    return node->inputs + (taken ? 1 : node->input_count - wn_branch_of(node, false)->input_count);
}

bool wn_is_loop(const wn_node *node) {
    return node->op == WN_OP_Loop || node->op == WN_OP_Scan;
}

wn_loop wn_loop_of(const wn_node *node) {
    const wn_graph *body = wn_node_attr(node, "body", WN_ATTR_GRAPH)->graph;
    if (node->op == WN_OP_Loop) /* The trip's number and the condition come first. */
        return (wn_loop){body, body->parameter_count - 2, 2, 1};
    return (wn_loop){body, body->parameter_count - (size_t)wn_node_int(node, "num_scan_inputs", 0)};
}

bool wn_any_within(const wn_node *node, bool (*test)(const wn_node *node)) {
    for (size_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == WN_ATTR_GRAPH)
            WN_EACH_NODE (inner, node->attrs[i].graph)
                if (wn_any_within(inner, test))
                    return true;
    return test(node);
}
