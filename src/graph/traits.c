#include "graph/traits.h"

#include <string.h>

/* An omitted or empty operand counts. */
static bool is_zero(const wn_value *value) {
    return !value || !wn_shape_count(&value->shape) ||
           (value->data && wn_element_load(value->type, value->data, 0) == 0);
}

static unsigned lost_by_pad(const wn_node *node) {
    if (!is_zero(wn_node_input(node, 2)))
        return WN_TRAIT_SELECTS | WN_TRAIT_HOMOGENEOUS;
    bool shifts_channels =
        node->inputs[0]->shape.rank > 1 && ((const int64_t *)node->inputs[1]->data)[1];
    return shifts_channels ? WN_TRAIT_HOMOGENEOUS : 0;
}

static unsigned lost_by_resize(const wn_node *node) {
    if (wn_node_input(node, 1)) /* Outside its region it gives a constant. */
        return WN_TRAIT_SELECTS | WN_TRAIT_HOMOGENEOUS;
    return strcmp(wn_node_text(node, "mode", "nearest"), "nearest") ? WN_TRAIT_SELECTS : 0;
}

static unsigned lost_traits(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Pad: return lost_by_pad(node);
    case WN_OP_Resize: return lost_by_resize(node);
    case WN_OP_MaxPool: return node->output_count > 1 && node->outputs[1] ? WN_TRAIT_SELECTS : 0;
    case WN_OP_LeakyRelu: return wn_node_float(node, "alpha", 0) >= 0 ? 0 : WN_TRAIT_RISES;
    case WN_OP_PRelu: return node->inputs[1]->data ? 0 : WN_TRAIT_HOMOGENEOUS;
    case WN_OP_Add:
    case WN_OP_Sub: /* The factor must be on both terms. */
        return !node->inputs[0]->data && !node->inputs[1]->data &&
                       wn_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape)
                   ? 0
                   : WN_TRAIT_HOMOGENEOUS;
    default: return 0;
    }
}

bool wn_node_has(const wn_node *node, unsigned traits) {
    return wn_op_has(node->op, traits) && !(lost_traits(node) & traits);
}

bool wn_does_arithmetic(const wn_node *node) {
    const wn_op_row *row = wn_op_info(node->op);
    return row->family != WN_FAMILY_SHAPE && !(row->traits & (WN_TRAIT_MOVES | WN_TRAIT_CONVERTS));
}

bool wn_graph_is_quantised(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool gives_integers = wn_op_info(node->op)->family == WN_FAMILY_QUANTISED &&
                              node->op != WN_OP_DequantizeLinear;
        if (gives_integers || (node->outputs[0] && node->outputs[0]->quant.count))
            return true;
    }
    return false;
}
