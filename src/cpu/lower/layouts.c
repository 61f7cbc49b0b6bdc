/* Chooses layouts for the whole graph. Convolutions, pools and resizes want their channels last,
 * and get a Transpose on either side. Each Transpose then sinks through the operators that can work
 * in any order of axes, until it meets its inverse. */
#include "cpu/lower/edit.h"

static bool resizes_pixels(const wn_node *node) {
    static const char mode[] = "coordinate_transformation_mode";
    static const char *const transforms[] = {"half_pixel", "pytorch_half_pixel", "asymmetric",
                                             "align_corners"};
    const wn_value *scales = wn_node_input(node, 2);
    for (int axis = 0; axis < 2; axis++)
        if (node->inputs[0]->shape.dims[axis] != node->outputs[0]->shape.dims[axis] ||
            (scales && ((const float *)scales->data)[axis] != 1))
            return false;
    bool known = false;
    for (size_t i = 0; i < WN_COUNT(transforms); i++)
        known |= wn_cpu_text_is(node, mode, "half_pixel", transforms[i]);
    return known && !wn_cpu_text_is(node, "mode", "nearest", "cubic") &&
           !wn_node_int(node, "antialias", 0);
}

bool wn_cpu_resamples(const wn_node *node) {
    bool plane = node->inputs[0]->shape.rank == 3 || node->inputs[0]->shape.rank == 4;
    switch (node->op) {
    case WN_OP_MaxPool:
    case WN_OP_AveragePool:
        /* A dilated window may hold no input at all. */
        return plane && node->output_count == 1 && wn_node_int_at(node, "dilations", 0, 1) == 1 &&
               wn_node_int_at(node, "dilations", 1, 1) == 1;
    case WN_OP_Resize: return plane && resizes_pixels(node);
    default: return false;
    }
}

static bool wants_channels_last(const wn_node *node) {
    return (node->inputs[0]->type == WAVENN_F32 || wn_cpu_on_bytes(node)) &&
           (node->op == WN_OP_Conv || wn_cpu_resamples(node));
}

static wn_shape inverse_of(const wn_shape *perm) {
    wn_shape inverse = {perm->rank};
    for (int axis = 0; axis < perm->rank; axis++)
        inverse.dims[perm->dims[axis]] = axis;
    return inverse;
}

/* Makes a node work on its first `count` inputs with their axes in the order `perm`. */
static void permute(wn_graph *graph, wn_node *node, size_t count, const wn_shape *perm) {
    for (size_t i = 0; i < count; i++) {
        wn_value *input = node->inputs[i];
        if (!input || !input->shape.rank)
            continue;
        wn_shape full = {perm->rank};
        for (int axis = 0, own = input->shape.rank - full.rank; axis < full.rank; axis++, own++)
            full.dims[axis] = own < 0 ? 1 : input->shape.dims[own];
        wn_node_set_input(graph, node, i,
                          wn_cpu_transpose(graph, wn_cpu_reshape(graph, input, full), perm->dims));
    }
    wn_graph_edit_at(graph, node->next);
    for (size_t i = 0; i < node->output_count; i++) {
        wn_value *old = node->outputs[i];
        wn_value *own =
            old ? wn_graph_value(graph, NULL, old->type, wn_permuted(&old->shape, perm->dims))
                : NULL;
        if (!own)
            continue;
        own->producer = node;
        node->outputs[i] = own;
        wn_cpu_define(graph, old, wn_cpu_transpose(graph, own, inverse_of(perm).dims));
    }
}

static bool is_softmax(const wn_node *node) {
    return node->op == WN_OP_Softmax || node->op == WN_OP_LogSoftmax;
}

static bool is_reduction(const wn_node *node) {
    return (node->op == WN_OP_ReduceMean || node->op == WN_OP_ReduceSum ||
            node->op == WN_OP_ReduceMax) &&
           wn_node_input(node, 1) && node->outputs[0]->shape.rank == node->inputs[0]->shape.rank;
}

/* How many of a node's inputs must follow a new order of axes; 0 if it cannot take one. */
static size_t permuted_inputs(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Identity: return wn_cpu_stages(node).count > 0;
    case WN_OP_Lookup: return wn_cpu_table(node).exists;
    case WN_OP_Concat:
    case WN_OP_PRelu: return node->input_count;
    case WN_OP_Split:
    case WN_OP_Slice:
    case WN_OP_Pad: return 1;
    case WN_OP_QuantizeLinear:
    case WN_OP_DequantizeLinear: return node->inputs[1]->shape.rank == 0;
    case WN_OP_Hardmax: return 0;
    default: break;
    }
    wn_family family = wn_op_info(node->op)->family;
    if (family == WN_FAMILY_BROADCAST)
        return node->input_count;
    return family == WN_FAMILY_ELEMENTWISE || family == WN_FAMILY_ACTIVATION || is_reduction(node);
}

/* The order that undoes the Transpose which makes `value`; of rank 0 if there is none. */
static wn_shape undoing(const wn_value *value, int rank) {
    const wn_node *node = wn_made_by(value, WN_OP_Transpose);
    wn_shape perm = {node && value->shape.rank == rank ? rank : 0};
    for (int axis = 0; axis < perm.rank; axis++)
        perm.dims[axis] = wn_node_int_at(node, "perm", (size_t)axis, 0);
    return inverse_of(&perm);
}

/* The elements that need no more moving if the node takes the order `perm`, less those that do. */
static int64_t gain_of(const wn_node *node, size_t count, const wn_shape *perm) {
    int64_t gain = 0;
    for (size_t i = 0; i < count; i++) {
        const wn_value *input = node->inputs[i];
        wn_shape own = undoing(input, perm->rank);
        if (input->data ||
            (input->shape.rank == perm->rank && wn_perm_is_free(&input->shape, perm->dims)))
            continue;
        int64_t size = (int64_t)wn_shape_count(&input->shape);
        gain += wn_shape_equal(&own, perm) ? size : -size;
    }
    return gain;
}

/* A constant with one or more lists that have an entry for each axis. */
static void permute_lists(wn_graph *graph, wn_node *node, size_t index, const wn_shape *perm) {
    const wn_value *old = node->inputs[index];
    size_t count = wn_shape_count(&old->shape), rank = (size_t)perm->rank;
    int64_t lists[2 * WAVENN_MAX_RANK];
    for (size_t i = 0; i < count; i++)
        lists[i] = ((const int64_t *)old->data)[i / rank * rank + (size_t)perm->dims[i % rank]];
    wn_node_set_input(graph, node, index, wn_graph_ints(graph, lists, count));
}

static void permute_reduced(wn_graph *graph, wn_node *node, const wn_shape *perm) {
    const wn_value *old = node->inputs[1];
    int64_t axes[WAVENN_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < perm->rank; axis++)
        for (int64_t i = 0; i < old->shape.dims[0]; i++)
            if (((const int64_t *)old->data)[i] == perm->dims[axis])
                axes[count++] = axis;
    wn_node_set_input(graph, node, 1, wn_graph_ints(graph, axes, count));
}

static void permute_parameters(wn_graph *graph, wn_node *node, const wn_shape *perm) {
    if (node->op == WN_OP_Slice || node->op == WN_OP_Pad)
        permute_lists(graph, node, 1, perm);
    if (node->op == WN_OP_Slice)
        permute_lists(graph, node, 4, perm);
    if (is_reduction(node))
        permute_reduced(graph, node, perm);
    if (node->op == WN_OP_Concat || node->op == WN_OP_Split || is_softmax(node))
        wn_node_set(graph, node,
                    WN_INTS("axis", inverse_of(perm).dims[wn_node_int(node, "axis", 0)]));
}

/* A softmax wants its axis last. */
static wn_shape softmax_order(const wn_node *node) {
    const wn_value *x = node->inputs[0];
    int rank = x->shape.rank;
    int64_t axis = wn_node_int(node, "axis", 0);
    wn_shape perm = undoing(x, rank);
    if (perm.rank && perm.dims[rank - 1] == axis)
        return perm;
    perm.rank = axis == rank - 1 || x->type != WAVENN_F32 ? 0 : rank;
    for (int i = 0; i < rank; i++)
        perm.dims[i] = i == rank - 1 ? axis : i + (i >= axis);
    return perm;
}

static wn_shape best_order(const wn_node *node, size_t count) {
    wn_shape best = {0};
    int64_t best_gain = -1;
    for (size_t i = 0; i < count; i++) {
        wn_shape perm = undoing(node->inputs[i], node->outputs[0]->shape.rank);
        int64_t gain =
            perm.rank && !wn_shape_equal(&perm, &best) ? gain_of(node, count, &perm) : -1;
        if (gain > best_gain) {
            best = perm;
            best_gain = gain;
        }
    }
    return best;
}

void wn_cpu_lower_layouts(wn_graph *graph, wn_node *node) {
    wn_value *x = node->inputs[0];
    if (!node->outputs[0] || wn_has_empty_operand(node))
        return;
    if (node->op == WN_OP_Transpose) {
        wn_cpu_replace(graph, node,
                       wn_cpu_transpose(graph, x, wn_node_attr(node, "perm", WN_ATTR_INTS)->ints));
    } else if (wants_channels_last(node)) {
        wn_shape perm = wn_channels_last(x->shape.rank);
        wn_node_set(graph, node, WN_INTS("channels_last", 1));
        permute(graph, node, 1, &perm);
    } else {
        size_t count = permuted_inputs(node);
        wn_shape perm = is_softmax(node) ? softmax_order(node) : best_order(node, count);
        if (!perm.rank)
            return;
        permute_parameters(graph, node, &perm);
        permute(graph, node, count, &perm);
    }
}

/* An equal Transpose of the same value, not long before. */
static wn_value *find_twin(const wn_node *node) {
    enum { FARTHEST = 256 };
    int rank = node->outputs[0]->shape.rank, distance = 0;
    wn_shape own = undoing(node->outputs[0], rank);
    for (const wn_node *other = node->previous; other && distance < FARTHEST;
         other = other->previous, distance++) {
        if (other->op != WN_OP_Transpose || other->inputs[0] != node->inputs[0])
            continue;
        wn_shape perm = undoing(other->outputs[0], rank);
        if (wn_shape_equal(&perm, &own))
            return other->outputs[0];
    }
    return NULL;
}

void wn_cpu_lower_moves(wn_graph *graph, wn_node *node) {
    wn_value *x = node->inputs[0];
    if (node->op != WN_OP_Transpose && node->op != WN_OP_Reshape)
        return;
    bool stays = node->op == WN_OP_Reshape ||
                 wn_perm_is_free(&x->shape, wn_node_attr(node, "perm", WN_ATTR_INTS)->ints);
    wn_cpu_replace(graph, node,
                   stays ? wn_cpu_reshape(graph, x, node->outputs[0]->shape) : find_twin(node));
}
