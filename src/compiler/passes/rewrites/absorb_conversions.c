/* Lets a float operator between conversions work on the quantised values themselves.
 *
 * It does so if all its activations come from quantised values, and if its result is rounded to one
 * scale, at once or after operators that commute with rounding, or needs no rounding.
 *
 * The option keeps a bias as it is, where it is no whole number of steps. */
#include "compiler/passes/conversions.h"
#include "compiler/passes/rewrite.h"

/* Any integers may meet in a node, but signed and unsigned bytes. */
static bool can_meet(wn_type a, wn_type b) {
    return a == b || wn_type_size(a) > 1 || wn_type_size(b) > 1;
}

/* The storage of the node's first activation, if all are quantised. */
static wn_storage input_storage(const wn_node *node) {
    wn_storage first = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        if (!wn_is_activation(node->inputs[i]) || wn_constant_form(node->inputs[i]))
            continue;
        const wn_value *quantised = wn_quantised_form(node->inputs[i]);
        if (!quantised || (first.type && !can_meet(quantised->type, first.type)))
            return (wn_storage){0};
        first = first.type ? first : wn_storage_of(quantised);
    }
    return first;
}

static bool has_weights(const wn_node *node) {
    return (node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose || node->op == WN_OP_Gemm ||
            node->op == WN_OP_MatMul) &&
           wn_constant_form(node->inputs[1]);
}

static bool weights_suit(const wn_node *node) {
    wn_value *operands[3];
    wn_node view = wn_layer_view(node, operands);
    return view.inputs && wn_has_layer_scales(&view);
}

/* Ten steps of 0.1 are 1 as a float, but a little more in exact arithmetic. These would show it. */
static bool jumps(wn_op op) {
    return op == WN_OP_Floor || op == WN_OP_Ceil || op == WN_OP_Round || op == WN_OP_Mod ||
           op == WN_OP_ThresholdedRelu || op == WN_OP_Shrink;
}

/* No scales if the node stays float. */
static wn_storage result_storage(const wn_node *node, const wn_storage *roundings) {
    const wn_storage none = {0}, input = input_storage(node);
    const wn_value *result = node->outputs[0];
    if (!input.quant.count || !result || !wn_type_is_float(result->type) ||
        wn_op_info(node->op)->family == WN_FAMILY_QUANTISED)
        return none;
    if (wn_selects(node))
        return wn_constant_form(node->inputs[0]) ? none : input;
    wn_storage wanted = roundings[result->id];
    if (!wanted.quant.count || !can_meet(wanted.type, input.type))
        return node->op == WN_OP_Relu ? input : none;
    if (node->output_count > 1 || node->op == WN_OP_Cast || jumps(node->op) ||
        (has_weights(node) && !weights_suit(node)))
        return none;
    return wanted;
}

static void absorb(wn_graph *graph, wn_node *node, wn_storage storage, bool keeps_bias) {
    for (size_t i = 0; i < node->input_count; i++) {
        wn_value *quantised = wn_quantised_form(node->inputs[i]);
        if (!quantised || (quantised->quant.count > 1 && !has_weights(node)))
            continue;
        wn_node_absorb(graph, node, node->inputs[i]->producer);
        wn_node_set_input(graph, node, i, quantised);
    }
    if (!keeps_bias || !wn_bias_would_move(graph, node))
        wn_quantise_bias(graph, node, NULL);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            wn_store_output_as(graph, node, i, storage);
}

/* A conversion of a converted value reads the first one, or is dropped. */
static void shorten(wn_graph *graph, wn_node *node) {
    wn_value *source = wn_quantised_form(node->inputs[0]), *result = node->outputs[0];
    if (!source || !result->quant.count)
        return;
    wn_node_set_input(graph, node, 0, source);
    if (source->producer && wn_storage_equal(wn_storage_of(source), wn_storage_of(result))) {
        wn_node_absorb(graph, source->producer, node);
        wn_graph_replace(graph, result, source);
    }
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    wn_storage *roundings;
    WN_TRY(wn_roundings_find(&scratch, graph, &roundings));
    WN_EACH_NODE (node, graph) {
        if (wn_is_conversion(node)) {
            shorten(graph, node);
            continue;
        }
        wn_storage storage = result_storage(node, roundings);
        if (storage.quant.count)
            absorb(graph, node, storage, parameters->option);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_absorb_conversions = {"absorb_conversions", .apply_to_all = apply};
