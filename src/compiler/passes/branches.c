/* An If becomes the branch that is taken, or else both, with a Where to choose between them. */
#include <math.h>

#include "compiler/passes/bounds.h"
#include "compiler/passes/specialiser.h"
#include "graph/rules/compose.h"

/* The largest number whose exponential float16 holds. */
static const double largest_exponent = 11;

/* Enough for the deviation in a normalisation that is written out. */
enum { MOST_STEPS = 6 };

static bool squares(const wn_node *node) {
    if (node->op != WN_OP_Pow)
        return node->op == WN_OP_Mul && node->inputs[0] == node->inputs[1];
    wn_bounds exponent = wn_bounds_of(node->inputs[1]);
    return exponent.low == 2 && exponent.high == 2;
}

static double least(const wn_value *value, int steps) {
    const wn_node *node = steps && wn_type_is_float(value->type) ? value->producer : NULL;
    if (node && squares(node))
        return 0;
    switch (node ? node->op : WN_OP_COUNT) {
    case WN_OP_Sqrt: return sqrt(fmax(least(node->inputs[0], steps - 1), 0));
    case WN_OP_Add: return least(node->inputs[0], steps - 1) + least(node->inputs[1], steps - 1);
    case WN_OP_ReduceMean:
    case WN_OP_GlobalAveragePool: return least(node->inputs[0], steps - 1);
    default: return wn_bounds_of(value).low;
    }
}

/* An operand for which some numbers will not do, and one that does. */
typedef struct {
    wn_value *operand; /* NULL if any will do, or if the graph proves that it has no others */
    size_t place;
    double harmless;
} hazard;

static hazard unless_above(const wn_node *node, size_t place, double bound, double harmless) {
    wn_value *operand = wn_node_input(node, place);
    bool safe = !operand || operand->data || least(operand, MOST_STEPS) > bound;
    return (hazard){safe ? NULL : operand, place, harmless};
}

static hazard of_indices(const wn_node *node) {
    wn_value *indices = node->inputs[1];
    if (!indices->data)
        return (hazard){indices, 1, 0};
    wn_bounds bounds = wn_bounds_of(indices);
    double length = (double)node->inputs[0]->shape.dims[wn_node_int(node, "axis", 0)];
    return (hazard){bounds.low < -length || bounds.high >= length ? indices : NULL, 1, 0};
}

static bool has_whole_exponent(const wn_node *node) {
    wn_bounds exponent = wn_bounds_of(node->inputs[1]);
    return exponent.low == exponent.high && exponent.low >= 0 && exponent.low == rint(exponent.low);
}

static hazard hazard_of(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Gather:
    case WN_OP_GatherElements:
    case WN_OP_ScatterElements: return of_indices(node);
    case WN_OP_GatherND:
    case WN_OP_ScatterND:
    case WN_OP_ReverseSequence: return unless_above(node, 1, INFINITY, 0);
    case WN_OP_LSTM:
    case WN_OP_GRU:
    case WN_OP_RNN: return unless_above(node, 4, INFINITY, 0);
    case WN_OP_Div:
    case WN_OP_Mod: return unless_above(node, 1, 0, 1);
    case WN_OP_Pow: return has_whole_exponent(node) ? (hazard){0} : unless_above(node, 0, 0, 1);
    case WN_OP_Sqrt: return unless_above(node, 0, nextafter(0, -1), 1);
    case WN_OP_Log:
    case WN_OP_Log1p:
    case WN_OP_Reciprocal: return unless_above(node, 0, 0, 1);
    case WN_OP_Acosh: return unless_above(node, 0, 1, 1);
    case WN_OP_Acos:
    case WN_OP_Asin:
    case WN_OP_Atanh: return unless_above(node, 0, INFINITY, 0);
    case WN_OP_Exp:
    case WN_OP_Expm1:
    case WN_OP_Sinh:
    case WN_OP_Cosh:
        return wn_bounds_peak(wn_bounds_of(node->inputs[0])) < largest_exponent
                   ? (hazard){0}
                   : unless_above(node, 0, INFINITY, 0);
    default: return (hazard){0};
    }
}

void wn_guard_node(wn_graph *graph, wn_node *node, wn_value *active) {
    hazard found = hazard_of(node);
    if (!found.operand)
        return;
    wn_graph_edit_at(graph, node);
    wn_value *harmless = wn_number_like(graph, found.operand, found.harmless);
    wn_node_set_input(graph, node, found.place,
                      WN_EMIT(graph, WN_OP_Where, WN_IN(active, found.operand, harmless)));
    wn_graph_edit_at(graph, NULL);
}

wn_status wn_check_condition(const wn_value *condition) {
    if (condition->type != WAVENN_BOOL || wn_shape_count(&condition->shape) != 1)
        return wn_fail(WAVENN_INVALID, "its condition is not one boolean");
    return WN_OK;
}

/* `active` is that of the branch. Gives a value for each of the node's outputs. */
static wn_status copy_branch(wn_copying outer, const wn_node *node, bool taken, wn_value *active,
                             wn_value ***out_results) {
    wn_specialiser *job = outer.job;
    const wn_graph *branch = wn_branch_of(node, taken);
    wn_copying inner = {job, outer.trips, active};
    WN_TRY(
        wn_mark_branch(job->scratch, node, taken, job->decisions, outer.deciding, &inner.deciding));
    WN_NEW(job->scratch, inner.copies, branch->value_count);
    WN_NEW(job->scratch, *out_results, node->output_count);
    for (size_t i = 0; i < branch->input_count; i++)
        inner.copies[branch->inputs[i]->id] = wn_copy_value(outer, wn_captured_by(node, taken)[i]);
    WN_EACH_NODE (original, branch)
        WN_TRY(wn_copy_node(inner, original));
    for (size_t i = 0; i < node->output_count; i++)
        WN_NEED((*out_results)[i] = wn_copy_value(inner, branch->outputs[i]));
    return WN_OK;
}

static wn_status copy_either(wn_copying outer, const wn_node *node, bool taken, wn_value *condition,
                             wn_value ***out_results) {
    wn_value *active = condition;
    if (!taken)
        WN_TRY(wn_copy_part(outer, node, WN_OP_Not, WN_IN(active), WN_ATTRS(), &active, 1));
    if (outer.active)
        WN_TRY(wn_copy_part(outer, node, WN_OP_And, WN_IN(outer.active, active), WN_ATTRS(),
                            &active, 1));
    return copy_branch(outer, node, taken, active, out_results);
}

static wn_status choose(wn_copying outer, const wn_node *node, wn_value *condition, wn_value *first,
                        wn_value *second, wn_value **out_chosen) {
    if (first->type != second->type || !wn_shape_equal(&first->shape, &second->shape))
        return wn_at_node(wn_fail(WAVENN_UNSUPPORTED,
                                  "its condition follows from the inputs, and one branch gives %s "
                                  "%s where the other gives %s %s",
                                  wn_type_name(first->type), wn_shape_text(&first->shape).text,
                                  wn_type_name(second->type), wn_shape_text(&second->shape).text),
                          node);
    return wn_copy_part(outer, node, WN_OP_Where, WN_IN(condition, first, second), WN_ATTRS(),
                        out_chosen, 1);
}

static wn_status copy_both(wn_copying outer, const wn_node *node, wn_value *condition,
                           wn_value ***out_results) {
    wn_value **others = NULL;
    if (condition->shape.rank)
        WN_TRY(
            wn_copy_part(outer, node, WN_OP_Squeeze, WN_IN(condition), WN_ATTRS(), &condition, 1));
    WN_TRY(copy_either(outer, node, true, condition, out_results));
    WN_TRY(copy_either(outer, node, false, condition, &others));
    wn_value **results = *out_results;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses && results[i] != others[i])
            WN_TRY(choose(outer, node, condition, results[i], others[i], &results[i]));
    return WN_OK;
}

wn_status wn_copy_if(wn_copying outer, const wn_node *node) {
    wn_value *condition, **results = NULL;
    WN_NEED(condition = wn_copy_value(outer, node->inputs[0]));
    WN_TRY(wn_at_node(wn_check_condition(condition), node));
    WN_TRY(condition->data
               ? copy_branch(outer, node, *(const uint8_t *)condition->data, outer.active, &results)
               : copy_both(outer, node, condition, &results));
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            outer.copies[node->outputs[i]->id] = results[i];
    return WN_OK;
}
