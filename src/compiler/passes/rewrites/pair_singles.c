/* Neither a convolution nor a table reads a tensor of one element, though a convolution writes one
 * and a Pad reads one. So such a float is the first of a pair while it is worked on. */
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/window.h"

enum { MOST_JOINED = 256, MOST_OPERANDS = 3 };

static bool is_single(const wn_value *value) {
    return wn_is_float_activation(value) && wn_shape_count(&value->shape) == 1;
}

static wn_value *as_channels(wn_graph *graph, wn_value *x) {
    return wn_reshaped(graph, x, WN_SHAPE(1, (int64_t)wn_shape_count(&x->shape), 1));
}

static wn_value *first_of(wn_graph *graph, wn_value *pair) {
    return wn_emit_mix(graph, WN_SHAPE(1, 1, 1), WN_IN(pair), 1, (const double[]){1, 0}, 0);
}

static bool takes_first(const wn_node *node) {
    return node && wn_is_dense_conv(node) &&
           wn_shape_equal(&node->inputs[0]->shape, &WN_SHAPE(1, 2, 1)) &&
           wn_shape_count(&node->inputs[1]->shape) == 2 && wn_real_at(node->inputs[1], 0) == 1 &&
           wn_real_at(node->inputs[1], 1) == 0 && !wn_node_int_at(node, "pads", 0, 0) &&
           (!wn_node_input(node, 2) || wn_real_at(node->inputs[2], 0) == 0);
}

/* [1,2,1]. */
static wn_value *pair_of(wn_graph *graph, wn_value *x) {
    while (x->producer && wn_is_reshape(x->producer))
        x = x->producer->inputs[0];
    if (takes_first(x->producer))
        return x->producer->inputs[0];
    return WN_EMIT(
        graph, WN_OP_Pad,
        WN_IN(as_channels(graph, x), wn_graph_ints(graph, (const int64_t[]){0, 0, 0, 0, 1, 0}, 6)));
}

static wn_value *on_pairs(wn_graph *graph, const wn_node *node) {
    wn_value *inputs[MOST_OPERANDS];
    for (size_t i = 0; i < node->input_count; i++) {
        wn_value *x = inputs[i] = node->inputs[i];
        if (is_single(x))
            inputs[i] = i && x == node->inputs[0] ? inputs[0] : pair_of(graph, x);
        else if (x && wn_shape_count(&x->shape) == 1)
            inputs[i] = wn_reshaped(graph, x, (wn_shape){0});
    }
    return first_of(graph, wn_emit_like(graph, node, (wn_operands){inputs, node->input_count}));
}

static wn_value *convolved(wn_graph *graph, const wn_node *conv) {
    const wn_value *weights = conv->inputs[1];
    wn_shape shape = weights->shape, pair = conv->inputs[0]->shape;
    size_t count = wn_shape_count(&shape), taps = count / (size_t)shape.dims[0];
    shape.dims[1] = pair.dims[1] = 2;
    wn_value *wider = wn_zeros_like(graph, weights, shape, 0);
    for (size_t i = 0; i < count; i++)
        wn_copy_element(wider, i + i / taps * taps, weights, i);
    return wn_emit_like(graph, conv,
                        WN_IN(wn_reshaped(graph, pair_of(graph, conv->inputs[0]), pair), wider,
                              wn_node_input(conv, 2)));
}

/* The pairs are joined, and a convolution leaves out the second of each. */
static wn_value *joined(wn_graph *graph, const wn_node *concat) {
    size_t count = wn_shape_count(&concat->outputs[0]->shape), lanes = count;
    for (size_t i = 0; i < concat->input_count; i++)
        lanes += is_single(concat->inputs[i]);
    wn_value **parts = wn_graph_alloc(graph, concat->input_count, sizeof(wn_value *));
    double *ones = wn_graph_alloc(graph, count * lanes, sizeof *ones);
    if (!parts || !ones)
        return NULL;
    for (size_t i = 0, row = 0, lane = 0; i < concat->input_count; i++) {
        wn_value *x = concat->inputs[i];
        parts[i] = is_single(x) ? pair_of(graph, x) : as_channels(graph, x);
        for (size_t k = 0; k < wn_shape_count(&x->shape); k++)
            ones[row++ * lanes + lane++] = 1;
        lane += is_single(x);
    }
    return wn_emit_mix(graph, WN_SHAPE(1, 1, 1), (wn_operands){parts, concat->input_count}, count,
                       ones, 0);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    bool any = false, all = wn_is_float_activation(node->outputs[0]);
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *x = node->inputs[i];
        any |= is_single(x);
        all &= !x || wn_is_float_activation(x) ||
               (x->data && wn_type_is_float(x->type) && node->op != WN_OP_Concat);
    }
    if (!any || !all || node->op == WN_OP_Conv)
        return any && all && wn_is_plain_conv(node);
    if (node->op == WN_OP_Concat)
        return node->input_count > 1 && wn_shape_count(&node->outputs[0]->shape) <= MOST_JOINED;
    return (node->op == WN_OP_Lookup || (wn_is_pointwise(node) && !wn_is_cast(node))) &&
           is_single(node->outputs[0]) && node->input_count <= MOST_OPERANDS;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *result = node->op == WN_OP_Conv     ? convolved(graph, node)
                       : node->op == WN_OP_Concat ? joined(graph, node)
                                                  : on_pairs(graph, node);
    wn_graph_replace(graph, node->outputs[0], wn_reshaped(graph, result, node->outputs[0]->shape));
}

const wn_rewrite wn_rewrite_pair_singles = {"pair_singles", fits, apply};
