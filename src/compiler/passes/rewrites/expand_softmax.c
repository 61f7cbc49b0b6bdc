/* A softmax inside the graph becomes exp(d - log(sum(exp(d)))), where d is its input less the
 * largest. So no term overflows, and the sum is between 1 and the number of terms. */
#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/standing.h"
#include "graph/rules/compose.h"

/* The terms are scaled up by this, since FP16 would drop small ones that count together. */
#define GAIN 0x1p14

/* FP16 drops a share under 2^-14, and those of a longer softmax would be missed. */
enum { LONGEST = 2048 };

static wn_value *softmax(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    int64_t axis = wn_node_int(node, "axis", 0);
    wn_value *axes = wn_graph_ints(graph, &axis, 1);
    wn_value *lowered = wn_pair(graph, WN_OP_Sub, x, wn_pair(graph, WN_OP_ReduceMax, x, axes));
    wn_value *mean = wn_pair(graph, WN_OP_ReduceMean, wn_emit_exp(graph, lowered, GAIN), axes);
    double to_sum = (double)x->shape.dims[axis] / GAIN;
    wn_value *logarithm =
        wn_pair(graph, WN_OP_Sub, lowered, wn_emit_curve(graph, mean, wn_scaled_log, &to_sum));
    return node->op == WN_OP_Softmax ? wn_emit_exp(graph, logarithm, 1) : logarithm;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    wn_standing *standings;
    WN_TRY(wn_standings_find(&scratch, graph, &standings));
    WN_EACH_NODE (node, graph) {
        if ((node->op != WN_OP_Softmax && node->op != WN_OP_LogSoftmax) ||
            !wn_is_float_activation(node->inputs[0]) || !wn_is_float_activation(node->outputs[0]) ||
            node->inputs[0]->shape.dims[wn_node_int(node, "axis", 0)] > LONGEST ||
            standings[node->outputs[0]->id].may_be_nan || !wn_counts_as_arithmetic(node, standings))
            continue;
        wn_graph_edit_at(graph, node);
        wn_graph_replace(graph, node->outputs[0], softmax(graph, node));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_expand_softmax = {"expand_softmax", .apply_to_all = apply};
