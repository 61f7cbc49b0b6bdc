/* Lets a float operator between conversions work on the quantised values themselves.
 *
 * It does so if all its activations come from quantised values, and if its result is rounded to one
 * scale, at once or after operators that commute with rounding, or needs no rounding. */
#include "compiler/passes/rewrite.h"
#include "compiler/passes/scales.h"
#include "oracle/oracle.h"

/* What the readers of a float value do with it. */
typedef struct {
    wn_storage rounded_to;
    bool needs_float;
} demand;

static bool is_conversion(const wn_node *node) {
    return node && node->op == WN_OP_Identity &&
           (node->inputs[0]->quant.count || node->outputs[0]->quant.count);
}

/* The quantised value that `value` is, or is an exact copy of. NULL if there is none. */
static wn_value *quantised_form(wn_value *value) {
    if (!value || value->quant.count)
        return value;
    return is_conversion(value->producer) ? value->producer->inputs[0] : NULL;
}

static void merge(demand *total, demand part) {
    total->needs_float |=
        part.needs_float ||
        (total->rounded_to.quant.count && !wn_storage_equal(total->rounded_to, part.rounded_to));
    total->rounded_to = part.rounded_to;
}

static void gather_demands(const wn_graph *graph, demand *demands) {
    for (size_t i = 0; i < graph->output_count; i++)
        demands[graph->outputs[i]->id].needs_float = true;
    for (const wn_node *node = graph->last; node; node = node->previous) {
        const wn_value *result = node->outputs[0];
        demand passed = {.needs_float = true};
        if (node->op == WN_OP_Identity && result->quant.count)
            passed = (demand){wn_storage_of(result)};
        else if (node->output_count == 1 && wn_commutes_with_rounding(node))
            passed = demands[result->id];
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                merge(&demands[node->inputs[i]->id], passed);
    }
}

static bool is_constant(wn_value *value) {
    const wn_value *quantised = quantised_form(value);
    return value->data || (quantised && quantised->data);
}

/* Whether a node that moves a quantised constant can keep its scales, and on which axis. */
static bool keeps_scales(const wn_node *node, wn_quant *quant) {
    if (!wn_selects(node) || node->op == WN_OP_Identity)
        return false;
    for (int i = 0; node->op == WN_OP_Transpose && i < node->inputs[0]->shape.rank; i++)
        if (wn_node_int_at(node, "perm", (size_t)i, i) == quant->axis) {
            quant->axis = i;
            return true;
        }
    return quant->count == 1;
}

/* Evaluates a node whose inputs are all constants; a moved quantised constant stays quantised. */
static wn_status fold(wn_graph *graph, wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (quantised_form(node->inputs[i]))
            wn_node_set_input(graph, node, i, quantised_form(node->inputs[i]));
    wn_storage storage = wn_storage_of(node->inputs[0]);
    if (storage.quant.count && keeps_scales(node, &storage.quant))
        WN_NEED(wn_store_output_as(graph, node, 0, storage));
    return wn_oracle_fold(graph, node);
}

static bool can_fold(const wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !is_constant(node->inputs[i]))
            return false;
    return node->output_count == 1 && node->outputs[0] && node->input_count;
}

/* The storage of the node's first activation, if all are quantised to one type. */
static wn_storage input_storage(const wn_node *node) {
    wn_storage first = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        if (!wn_is_activation(node->inputs[i]) || is_constant(node->inputs[i]))
            continue;
        const wn_value *quantised = quantised_form(node->inputs[i]);
        if (!quantised || (first.type && quantised->type != first.type))
            return (wn_storage){0};
        first = first.type ? first : wn_storage_of(quantised);
    }
    return first;
}

static bool has_weights(const wn_node *node) {
    return (node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose || node->op == WN_OP_Gemm ||
            node->op == WN_OP_MatMul) &&
           is_constant(node->inputs[1]);
}

static bool weights_suit(const wn_node *node) {
    wn_node trial = *node;
    trial.inputs = (wn_value *[]){node->inputs[0], quantised_form(node->inputs[1])};
    const wn_value *weights = trial.inputs[1];
    return weights && (weights->quant.count == 1 || weights->quant.axis == wn_weights_axis(&trial));
}

/* No scales if the node stays float. */
static wn_storage result_storage(const wn_node *node, const demand *demands) {
    const wn_storage none = {0}, input = input_storage(node);
    const wn_value *result = node->outputs[0];
    if (!input.quant.count || !result || !wn_type_is_float(result->type) ||
        wn_op_info(node->op)->family == WN_FAMILY_QUANTISED)
        return none;
    if (wn_selects(node))
        return is_constant(node->inputs[0]) ? none : input;
    const demand *wanted = &demands[result->id];
    if (wanted->needs_float || wanted->rounded_to.type != input.type)
        return node->op == WN_OP_Relu ? input : none;
    if (node->output_count > 1 || node->op == WN_OP_Cast ||
        (has_weights(node) && !weights_suit(node)))
        return none;
    return wanted->rounded_to;
}

static void absorb(wn_graph *graph, wn_node *node, wn_storage storage) {
    for (size_t i = 0; i < node->input_count; i++) {
        wn_value *quantised = quantised_form(node->inputs[i]);
        if (!quantised || (quantised->quant.count > 1 && !has_weights(node)))
            continue;
        wn_node_absorb(graph, node, node->inputs[i]->producer);
        wn_node_set_input(graph, node, i, quantised);
    }
    wn_quantise_bias(graph, node, NULL);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            wn_store_output_as(graph, node, i, storage);
}

/* A conversion of a converted value reads the first one, or is dropped. */
static void shorten(wn_graph *graph, wn_node *node) {
    wn_value *source = quantised_form(node->inputs[0]), *result = node->outputs[0];
    if (!source || !result->quant.count)
        return;
    wn_node_set_input(graph, node, 0, source);
    if (source->producer && wn_storage_equal(wn_storage_of(source), wn_storage_of(result))) {
        wn_node_absorb(graph, source->producer, node);
        wn_graph_replace(graph, result, source);
    }
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    demand *demands;
    WN_NEW(&scratch, demands, graph->value_count);
    gather_demands(graph, demands);
    WN_EACH_NODE (node, graph) {
        if (is_conversion(node)) {
            shorten(graph, node);
        } else if (can_fold(node)) {
            WN_TRY(fold(graph, node));
        } else {
            wn_storage storage = result_storage(node, demands);
            if (storage.quant.count)
                absorb(graph, node, storage);
        }
    }
    /* Quantised constants that a float operator reads. */
    WN_TRY(wn_graph_tidy(graph));
    WN_EACH_NODE (node, graph)
        if (can_fold(node))
            WN_TRY(fold(graph, node));
    return WN_OK;
}

const wn_rewrite wn_rewrite_absorb_conversions = {"absorb_conversions", .apply_to_all = apply};
