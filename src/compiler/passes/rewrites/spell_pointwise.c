/* Floats that a constant chooses between, and constants that a variable chooses between, become a
 * weighted sum, as attention masks do. A power of a positive base, with exponents that differ,
 * becomes exp(exponent * log(base)). */
#include "compiler/passes/axes.h"
#include "compiler/passes/bounds.h"
#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "graph/rules/compose.h"
#include "session/gate.h"

/* One side of a Where, and zero where it is not chosen. */
static wn_value *side_of(wn_graph *graph, const wn_node *where, size_t side) {
    wn_value *x = where->inputs[side], *zero = wn_number_like(graph, x, 0);
    wn_value *own = x->data ? x : wn_number_like(graph, x, 1);
    own = WN_EMIT(graph, WN_OP_Where,
                  WN_IN(where->inputs[0], side == 1 ? own : zero, side == 1 ? zero : own));
    return x->data ? own : wn_pair(graph, WN_OP_Mul, x, own);
}

static bool is_zero(const wn_value *value) {
    return value->data && wn_bounds_peak(wn_bounds_of(value)) == 0;
}

static wn_value *chosen(wn_graph *graph, const wn_node *where) {
    if (where->inputs[0]->data)
        return wn_pair(graph, WN_OP_Add, side_of(graph, where, 1), side_of(graph, where, 2));
    wn_value *ones =
        WN_EMIT(graph, WN_OP_Cast, WN_IN(where->inputs[0]), WN_INTS("to", where->outputs[0]->type));
    bool is_first = is_zero(where->inputs[2]);
    if (!is_first)
        ones = wn_pair(graph, WN_OP_Sub, wn_number_like(graph, where->outputs[0], 1), ones);
    return wn_expanded(graph, wn_pair(graph, WN_OP_Mul, ones, where->inputs[is_first ? 1 : 2]),
                       where->outputs[0]->shape);
}

static double largest_if_overflown(double x, const void *unused) {
    (void)unused;
    return x >= WN_OVERFLOWN ? WN_LARGEST_HALF : 0;
}

/* An exponent could shrink any logarithm that stands for an overflow, so that is added anew. */
static wn_value *power(wn_graph *graph, const wn_node *node) {
    wn_value *base = node->inputs[0];
    wn_value *logarithm = base->data ? WN_EMIT(graph, WN_OP_Log, WN_IN(base))
                                     : wn_emit_logarithm(graph, base, wn_scaled_log, &(double){1});
    wn_value *half = wn_emit_exp(graph, wn_pair(graph, WN_OP_Mul, logarithm, node->inputs[1]), 0.5);
    if (!base->data && wn_bounds_of(base).high > WN_OVERFLOWN / 2)
        half =
            wn_pair(graph, WN_OP_Add, half, wn_emit_curve(graph, base, largest_if_overflown, NULL));
    return wn_emit_times(graph, half, 2);
}

static bool can_choose(const wn_node *where) {
    wn_value *const *in = where->inputs;
    for (size_t side = 1; side <= 2; side++)
        if (in[side]->quant.count ||
            (in[side]->data && !(wn_bounds_peak(wn_bounds_of(in[side])) <= WN_LARGEST_HALF)))
            return false;
    return in[0]->data || (in[1]->data && in[2]->data && (is_zero(in[1]) || is_zero(in[2])));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if ((node->op != WN_OP_Where && node->op != WN_OP_Pow) ||
        !wn_is_float_activation(node->outputs[0]) ||
        node->inputs[1]->type != node->outputs[0]->type)
        return false;
    if (node->op == WN_OP_Where)
        return can_choose(node);
    const wn_value *exponent = node->inputs[1];
    return !(exponent->data && wn_is_uniform(exponent)) &&
           wn_bounds_of(node->inputs[0]).low >= WN_SMALLEST_HALF;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0],
                     node->op == WN_OP_Pow ? power(graph, node) : chosen(graph, node));
}

const wn_rewrite wn_rewrite_spell_pointwise = {"spell_pointwise", fits, apply};
