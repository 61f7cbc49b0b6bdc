/* A rewrite that moves a convolution's input does so anew for each reader of that value, such as
 * the bands of one layer. Of Pads, Slices, Reshapes and Transposes that are alike, the first
 * serves. */
#include <string.h>

#include "compiler/passes/edit.h"

enum { FARTHEST_TWIN = 64 };

static bool same_operand(const wn_value *a, const wn_value *b) {
    if (a == b || !a || !b || !a->data || !b->data)
        return a == b;
    return wn_same_storage(a, b) && wn_shape_equal(&a->shape, &b->shape) &&
           memcmp(a->data, b->data, wn_shape_count(&a->shape) * wn_type_size(a->type)) == 0;
}

static bool are_twins(const wn_node *a, const wn_node *b) {
    bool alike = a->op == b->op && a->input_count == b->input_count &&
                 wn_same_storage(a->outputs[0], b->outputs[0]) &&
                 wn_shape_equal(&a->outputs[0]->shape, &b->outputs[0]->shape) &&
                 strcmp(wn_node_text(a, "mode", ""), wn_node_text(b, "mode", "")) == 0;
    for (size_t i = 0; alike && i < a->input_count; i++)
        alike = same_operand(a->inputs[i], b->inputs[i]);
    for (size_t axis = 0; alike && axis < WAVENN_MAX_RANK; axis++)
        alike = wn_node_int_at(a, "perm", axis, 0) == wn_node_int_at(b, "perm", axis, 0);
    return alike;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return node->op == WN_OP_Pad || node->op == WN_OP_Slice || node->op == WN_OP_Reshape ||
           node->op == WN_OP_Transpose;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)graph, (void)option;
    const wn_node *earlier = node->previous, *first = NULL;
    for (int i = 0; earlier && i < FARTHEST_TWIN; i++, earlier = earlier->previous)
        first = are_twins(node, earlier) ? earlier : first;
    if (first && wn_name_is_made_up(node->outputs[0]->name))
        wn_graph_redirect(node->outputs[0], first->outputs[0]);
}

const wn_rewrite wn_rewrite_share_moves = {"share_moves", fits, apply};
