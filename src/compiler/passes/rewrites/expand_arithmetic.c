/* Float arithmetic that the driver would give to a shader is spelled with Add, Relu and depthwise
 * convolutions: PRelu, the difference, sum and mean of activations, and adding a broadcast
 * constant.
 *
 * only_prelu: the sums stay, for a model that comes quantised. */
#include "compiler/passes/conversions.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { MOST_CONSTANT_ELEMENTS = 1 << 22 };

static wn_value *scaled(wn_graph *graph, wn_value *x, double factor) {
    if (!x || factor == 1)
        return x;
    wn_window unit = wn_unit_window();
    wn_value *map = wn_is_map(x)
                        ? x
                        : wn_reshaped(graph, x, WN_SHAPE(1, 1, (int64_t)wn_shape_count(&x->shape)));
    return wn_reshaped(graph, wn_emit_depthwise(graph, map, &unit, factor), x->shape);
}

/* relu(x) - slope * relu(-x). One term is always zero, so nothing cancels. */
static wn_value *prelu(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    const wn_value *slope = wn_constant_form(node->inputs[1]);
    if (!slope || x->shape.rank < 2 || x->shape.rank > 4 || !wn_is_per_channel(slope, x) ||
        wn_is_uniform(slope))
        return NULL;
    if (x->shape.rank == 2)
        x = wn_reshaped(graph, x, WN_SHAPE(x->shape.dims[0], x->shape.dims[1], 1));
    double *factors = wn_zero_reals(graph, slope->shape);
    if (!factors)
        return NULL;
    for (size_t i = 0; i < wn_shape_count(&slope->shape); i++)
        factors[i] = -wn_real_at(slope, i);
    wn_value *below = WN_EMIT(graph, WN_OP_Relu, WN_IN(scaled(graph, x, -1)));
    below = wn_emit_affine(graph, below, factors, NULL);
    wn_value *above = WN_EMIT(graph, WN_OP_Relu, WN_IN(wn_emit_affine(graph, x, NULL, NULL)));
    return wn_reshaped(graph, WN_EMIT(graph, WN_OP_Add, WN_IN(above, below)),
                       node->outputs[0]->shape);
}

static wn_value *spread_constant(wn_graph *graph, const wn_value *constant, const wn_value *y,
                                 double factor) {
    double *reals = wn_zero_reals(graph, y->shape);
    for (size_t i = 0; reals && i < wn_shape_count(&y->shape); i++) {
        size_t rest = i, from = 0, step = 1;
        for (int back = 1; back <= constant->shape.rank; back++) {
            size_t length = (size_t)y->shape.dims[y->shape.rank - back];
            size_t own = (size_t)constant->shape.dims[constant->shape.rank - back];
            from += rest % length % own * step;
            rest /= length;
            step *= own;
        }
        reals[i] = factor * wn_real_at(constant, from);
    }
    return wn_weights_for(graph, y, y->shape, reals);
}

/* What an activation is computed from by pointwise nodes with one variable input. */
static const wn_value *origin_of(const wn_value *value) {
    const wn_node *node = value->producer;
    const wn_value *origin = NULL;
    for (size_t i = 0; node && wn_is_pointwise(node) && i < node->input_count; i++) {
        if (!node->inputs[i] || node->inputs[i]->data)
            continue;
        if (origin)
            return value;
        origin = node->inputs[i];
    }
    return origin ? origin_of(origin) : value;
}

/* Whether it is a sum of several things, and not a function of one, which a table does. */
static bool is_true_sum(const wn_node *node) {
    const wn_value *y = node->outputs[0], *last = NULL;
    bool several = false, is_plain_add = node->op == WN_OP_Add;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *term = node->inputs[i];
        bool is_whole = wn_shape_equal(&term->shape, &y->shape);
        is_plain_add &= is_whole;
        if (term->quant.count ||
            (term->data ? wn_shape_count(&y->shape) > MOST_CONSTANT_ELEMENTS : !is_whole))
            return false;
    }
    for (size_t i = 0; !is_plain_add && !several && i < node->input_count; i++) {
        const wn_value *term = node->inputs[i];
        several = term->data ? !wn_is_uniform(term) : last && origin_of(last) != origin_of(term);
        last = term->data ? last : term;
    }
    return several;
}

static wn_value *sum(wn_graph *graph, const wn_node *node) {
    wn_value *total = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        double sign = node->op == WN_OP_Sub && i ? -1 : 1;
        wn_value *term = node->inputs[i];
        term = term->data ? spread_constant(graph, term, node->outputs[0], sign)
                          : scaled(graph, term, sign);
        total = i ? WN_EMIT(graph, WN_OP_Add, WN_IN(total, term)) : term;
    }
    return scaled(graph, total, node->op == WN_OP_Mean ? 1.0 / (double)node->input_count : 1);
}

static bool fits(const wn_node *node, int only_prelu) {
    bool adds = node->op == WN_OP_Add || node->op == WN_OP_Sub || node->op == WN_OP_Sum ||
                node->op == WN_OP_Mean;
    const wn_value *y = node->outputs[0];
    if ((!adds && node->op != WN_OP_PRelu) || !wn_type_is_float(y->type) ||
        node->inputs[0]->quant.count || !wn_shape_count(&y->shape))
        return false;
    return !adds || (!only_prelu && is_true_sum(node));
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0],
                     node->op == WN_OP_PRelu ? prelu(graph, node) : sum(graph, node));
}

const wn_rewrite wn_rewrite_expand_arithmetic = {"expand_arithmetic", fits, apply};
