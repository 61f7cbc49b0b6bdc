/* Floats that a constant chooses between, as an attention mask does, become a weighted sum. A power
 * of a base that cannot be negative, with exponents that differ, becomes exp(exponent * log(base)).
 */
#include <math.h>

#include "compiler/passes/bounds.h"
#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "graph/rules/compose.h"
#include "session/gate.h"

/* Far enough below any score, with room left in FP16 to subtract one. */
#define LEAST_MASK (-WN_LARGEST_HALF / 2)

/* One side of a Where, and zero where it is not chosen. */
static wn_value *side_of(wn_graph *graph, const wn_node *where, size_t side) {
    wn_value *x = where->inputs[side], *zero = wn_number_like(graph, x, 0);
    wn_value *own = x->data ? x : wn_number_like(graph, x, 1);
    if (x->data && wn_bounds_of(x).low < WN_VAST_MASK)
        own = wn_with_number(graph, WN_OP_Max, x, LEAST_MASK);
    own = WN_EMIT(graph, WN_OP_Where,
                  WN_IN(where->inputs[0], side == 1 ? own : zero, side == 1 ? zero : own));
    return x->data ? own : wn_pair(graph, WN_OP_Mul, x, own);
}

static wn_value *power(wn_graph *graph, const wn_node *node) {
    wn_value *base = node->inputs[0];
    wn_value *logarithm = base->data ? WN_EMIT(graph, WN_OP_Log, WN_IN(base))
                                     : wn_emit_logarithm(graph, base, wn_scaled_log, &(double){1});
    wn_value *half = wn_emit_exp(graph, wn_pair(graph, WN_OP_Mul, logarithm, node->inputs[1]), 0.5);
    return wn_pair(graph, WN_OP_Add, half, half); /* which overflows where a table would not */
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if ((node->op != WN_OP_Where && node->op != WN_OP_Pow) ||
        !wn_is_float_activation(node->outputs[0]) ||
        node->inputs[1]->type != node->outputs[0]->type)
        return false;
    if (node->op == WN_OP_Where)
        return node->inputs[0]->data && !node->inputs[2]->quant.count;
    const wn_value *exponent = node->inputs[1];
    return !(exponent->data && wn_is_uniform(exponent)) && wn_bounds_of(node->inputs[0]).low > 0;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0],
                     node->op == WN_OP_Pow ? power(graph, node)
                                           : wn_pair(graph, WN_OP_Add, side_of(graph, node, 1),
                                                     side_of(graph, node, 2)));
}

const wn_rewrite wn_rewrite_spell_pointwise = {"spell_pointwise", fits, apply};
