/* Exporters mask a score with -1e9, the lowest float or minus infinity. Where only a softmax sees
 * the result, any number far below the scores does the same, and FP16 holds that. */
#include "compiler/passes/bounds.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/standing.h"
#include "session/gate.h"

/* Leaves room in FP16 for three masks and a score. */
#define TAME_MASK (-WN_LARGEST_HALF / 4)

static bool passes_scores_on(const wn_node *node) {
    return node->op == WN_OP_Add || node->op == WN_OP_Where || wn_selects(node) || wn_is_cast(node);
}

static wn_value *tamed(wn_graph *graph, const wn_value *constant) {
    wn_value *copy = wn_zeros_like(graph, constant, constant->shape, 0);
    for (size_t i = 0, count = wn_shape_count(&constant->shape); copy && i < count; i++) {
        double real = wn_real_at(constant, i);
        wn_element_store(copy->type, (void *)copy->data, i,
                         real <= WN_VAST_MASK ? TAME_MASK : real);
    }
    return copy;
}

static void tame(wn_graph *graph, wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        wn_value *x = node->inputs[i];
        if (x && x->data && x->type == node->outputs[0]->type &&
            wn_bounds_of(x).low <= WN_VAST_MASK)
            wn_node_set_input(graph, node, i, tamed(graph, x));
    }
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    size_t *as_scores; /* by id: how many of a value's uses are such */
    wn_standing *standings;
    WN_TRY(wn_standings_find(&scratch, graph, &standings));
    WN_NEW(&scratch, as_scores, graph->value_count);
    for (wn_node *node = graph->last; node; node = node->previous) {
        const wn_value *y = node->outputs[0];
        bool gives_scores = wn_is_float_activation(y) && as_scores[y->id] == y->uses;
        if (node->op == WN_OP_Softmax ? !standings[y->id].may_be_nan
                                      : gives_scores && passes_scores_on(node))
            for (size_t i = 0; i < node->input_count; i++)
                if (node->inputs[i])
                    as_scores[node->inputs[i]->id]++;
        if (gives_scores &&
            (node->op == WN_OP_Add || node->op == WN_OP_Where || node->op == WN_OP_Mul))
            tame(graph, node);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_tame_masks = {"tame_masks", .apply_to_all = apply};
