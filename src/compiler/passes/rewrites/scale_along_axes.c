/* A float times a constant that varies along other axes than the channels: those axes become the
 * channels of a depthwise convolution. */
#include <math.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"

enum { MOST_CHANNELS = 1 << 13 };

static const wn_value *constant_of(const wn_node *node) {
    return node->inputs[node->op == WN_OP_Div || node->inputs[1]->data];
}

/* The axes of the result from the first to the last along which the constant varies. */
static void find_axes(const wn_node *node, int *out_first, int *out_end) {
    const wn_shape *own = &constant_of(node)->shape;
    int skipped = node->outputs[0]->shape.rank - own->rank, first = 0, end = own->rank;
    while (own->dims[first] == 1)
        first++;
    while (own->dims[end - 1] == 1)
        end--;
    *out_first = skipped + first;
    *out_end = skipped + end;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if (node->op != WN_OP_Mul && node->op != WN_OP_Div)
        return false;
    const wn_value *constant = constant_of(node), *y = node->outputs[0];
    int first, end;
    if (!constant->data || constant->quant.count || wn_shape_count(&constant->shape) < 2 ||
        !wn_is_float_activation(node->inputs[constant == node->inputs[0]]) ||
        !wn_is_float_activation(y))
        return false;
    find_axes(node, &first, &end);
    return wn_axes_run(&y->shape, first, end).length <= MOST_CHANNELS;
}

static double *factors_of(wn_graph *graph, const wn_node *node, int first, int end) {
    const wn_value *constant = constant_of(node);
    const wn_shape *shape = &node->outputs[0]->shape;
    int64_t count = wn_axes_run(shape, first, end).length;
    double *factors = wn_zero_reals(graph, WN_SHAPE(count));
    for (int64_t i = 0; factors && i < count; i++) {
        int64_t rest = i, from = 0, step = 1;
        for (int axis = end - 1; axis >= first; axis--) {
            int64_t own = constant->shape.dims[axis - shape->rank + constant->shape.rank];
            from += rest % shape->dims[axis] % own * step;
            rest /= shape->dims[axis];
            step *= own;
        }
        factors[i] = pow(wn_real_at(constant, (size_t)from), node->op == WN_OP_Div ? -1 : 1);
    }
    return factors;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *x = node->inputs[constant_of(node) == node->inputs[0]], *y = node->outputs[0];
    int first, end;
    find_axes(node, &first, &end);
    wn_run_of_axes run = wn_axes_run(&y->shape, first, end);
    const double *factors = factors_of(graph, node, first, end);
    if (!factors)
        return;
    wn_value *map = wn_run_as_channels(graph, wn_expanded(graph, x, y->shape), run);
    wn_graph_replace(
        graph, y,
        wn_channels_as_run(graph, wn_emit_affine(graph, map, factors, NULL), run, y->shape));
}

const wn_rewrite wn_rewrite_scale_along_axes = {"scale_along_axes", fits, apply};
