/* The normalisations and the reductions of squares, spelled with means, a root and a division. */
#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "graph/rules/compose.h"

static wn_value *reduced(wn_graph *graph, wn_op op, wn_value *x, const int64_t *axes,
                         size_t count) {
    return WN_EMIT(graph, op, WN_IN(x, wn_graph_ints(graph, axes, count)));
}

static wn_value *squared(wn_graph *graph, wn_value *x) {
    return wn_pair(graph, WN_OP_Mul, x, x);
}

static wn_value *root_of(wn_graph *graph, wn_value *x) {
    return WN_EMIT(graph, WN_OP_Sqrt, WN_IN(x));
}

static wn_value *standardised(wn_graph *graph, const wn_node *node, wn_value *x,
                              const int64_t *axes, size_t count) {
    if (node->op != WN_OP_RMSNormalization)
        x = wn_pair(graph, WN_OP_Sub, x, reduced(graph, WN_OP_ReduceMean, x, axes, count));
    wn_value *variance = reduced(graph, WN_OP_ReduceMean, squared(graph, x), axes, count);
    variance = wn_with_number(graph, WN_OP_Add, variance, wn_node_float(node, "epsilon", 1e-5f));
    return wn_pair(graph, WN_OP_Div, x, root_of(graph, variance));
}

static wn_value *standardised_in_groups(wn_graph *graph, const wn_node *node, int64_t groups) {
    wn_value *x = node->inputs[0];
    int64_t count = (int64_t)wn_shape_count(&x->shape) / groups;
    wn_shape shape =
        count > WN_LONGEST_SIDE ? wn_plane_for(groups, count) : WN_SHAPE(1, groups, count);
    wn_value *map = standardised(graph, node, wn_reshaped(graph, x, shape), (const int64_t[]){2, 3},
                                 (size_t)shape.rank - 2);
    return wn_reshaped(graph, map, x->shape);
}

/* With the node's gain and bias, in that shape or else their own. */
static wn_value *adjusted(wn_graph *graph, const wn_node *node, wn_value *x,
                          const wn_shape *shape) {
    for (size_t i = 1; i <= 2 && wn_node_input(node, i); i++)
        x = wn_pair(graph, i == 1 ? WN_OP_Mul : WN_OP_Add, x,
                    shape ? wn_reshaped(graph, node->inputs[i], *shape) : node->inputs[i]);
    return x;
}

static wn_shape per_channel(const wn_value *x) {
    wn_shape shape = {x->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == 1 ? x->shape.dims[1] : 1;
    return shape;
}

/* The layers beside it want the features as channels too, so the Transposes mostly cancel. */
static wn_value *layer_norm(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    int first = (int)wn_node_int(node, "axis", 0);
    wn_run_of_axes run = wn_axes_run(&x->shape, first, x->shape.rank);
    if (run.outer == 1)
        return adjusted(graph, node, standardised_in_groups(graph, node, 1), NULL);
    wn_value *map =
        standardised(graph, node, wn_run_as_channels(graph, x, run), (const int64_t[]){1}, 1);
    bool by_feature = map;
    for (size_t i = 1; i <= 2 && wn_node_input(node, i); i++) {
        const wn_shape *own = &node->inputs[i]->shape;
        int start = first + own->rank - x->shape.rank;
        by_feature &= wn_axes_run(own, start, own->rank).length == run.length &&
                      wn_shape_count(own) == (size_t)run.length;
    }
    if (!by_feature)
        return adjusted(graph, node, wn_channels_as_run(graph, map, run, x->shape), NULL);
    wn_shape shape = per_channel(map);
    return wn_channels_as_run(graph, adjusted(graph, node, map, &shape), run, x->shape);
}

static wn_value *group_norm(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    int64_t groups = x->shape.dims[0] * wn_node_int(node, "num_groups", x->shape.dims[1]);
    wn_shape shape = per_channel(x);
    return adjusted(graph, node, standardised_in_groups(graph, node, groups), &shape);
}

static wn_value *variance_norm(wn_graph *graph, const wn_node *node) {
    const wn_attr *axes = wn_node_attr(node, "axes", WN_ATTR_INTS);
    wn_value *x = node->inputs[0];
    x = wn_pair(graph, WN_OP_Sub, x, reduced(graph, WN_OP_ReduceMean, x, axes->ints, axes->count));
    wn_value *deviation = root_of(
        graph, reduced(graph, WN_OP_ReduceMean, squared(graph, x), axes->ints, axes->count));
    return wn_pair(
        graph, WN_OP_Div, x,
        wn_with_number(graph, WN_OP_Add, deviation, wn_node_float(node, "epsilon", 1e-9f)));
}

static wn_value *length_of(wn_graph *graph, wn_value *x, bool squares, const int64_t *axes,
                           size_t count) {
    wn_value *sizes = squares ? squared(graph, x) : WN_EMIT(graph, WN_OP_Abs, WN_IN(x));
    wn_value *sum = reduced(graph, WN_OP_ReduceSum, sizes, axes, count);
    return squares ? root_of(graph, sum) : sum;
}

/* Zeros stay zeros. */
static wn_value *length_norm(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    int64_t axis = wn_node_int(node, "axis", 0);
    wn_value *length = length_of(graph, x, wn_node_int(node, "p", 2) == 2, &axis, 1);
    return wn_pair(graph, WN_OP_Div, x, wn_with_number(graph, WN_OP_Max, length, 0x1p-24));
}

static wn_value *reduction(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0], *y;
    const int64_t *axes = node->inputs[1]->data;
    size_t count = wn_shape_count(&node->inputs[1]->shape);
    if (!count)
        return NULL;
    if (node->op == WN_OP_ReduceSumSquare)
        y = reduced(graph, WN_OP_ReduceSum, squared(graph, x), axes, count);
    else
        y = length_of(graph, x, node->op == WN_OP_ReduceL2, axes, count);
    return wn_reshaped(graph, y, node->outputs[0]->shape);
}

typedef wn_value *speller(wn_graph *graph, const wn_node *node);

static speller *speller_of(wn_op op) {
    switch (op) {
    case WN_OP_LayerNormalization:
    case WN_OP_RMSNormalization: return layer_norm;
    case WN_OP_InstanceNormalization:
    case WN_OP_GroupNormalization: return group_norm;
    case WN_OP_MeanVarianceNormalization: return variance_norm;
    case WN_OP_LpNormalization: return length_norm;
    case WN_OP_ReduceL1:
    case WN_OP_ReduceL2:
    case WN_OP_ReduceSumSquare: return reduction;
    default: return NULL;
    }
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if (!speller_of(node->op) || !wn_is_float_activation(node->inputs[0]))
        return false;
    bool suits = node->outputs[0]->type == node->inputs[0]->type;
    for (size_t i = 1; i < node->output_count; i++)
        suits &= !node->outputs[i] || !node->outputs[i]->uses;
    for (size_t i = 1; wn_op_info(node->op)->family != WN_FAMILY_REDUCTION && i <= 2; i++)
        suits &= !wn_node_input(node, i) || node->inputs[i]->type == node->inputs[0]->type;
    return suits;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0], speller_of(node->op)(graph, node));
}

const wn_rewrite wn_rewrite_expand_norms = {"expand_norms", fits, apply};
