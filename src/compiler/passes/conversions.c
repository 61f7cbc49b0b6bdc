#include "compiler/passes/conversions.h"

#include "session/thresholds.h"

wn_value *wn_emit_as(wn_graph *graph, wn_op op, const wn_node *model, wn_operands inputs) {
    wn_attr *attrs = wn_graph_alloc(graph, model->attr_count + 1, sizeof *attrs);
    if (!attrs)
        return NULL;
    for (size_t i = 0; i < model->attr_count; i++)
        attrs[i] = model->attrs[i];
    return wn_emit(graph, op, inputs, attrs);
}

bool wn_is_conversion(const wn_node *node) {
    return node && node->op == WN_OP_Identity &&
           (node->inputs[0]->quant.count || node->outputs[0]->quant.count);
}

wn_value *wn_quantised_form(wn_value *value) {
    if (!value || value->quant.count)
        return value;
    return wn_is_conversion(value->producer) ? value->producer->inputs[0] : NULL;
}

static wn_value *plainest_form(wn_value *value) {
    wn_value *quantised = wn_quantised_form(value);
    return quantised ? quantised : value;
}

wn_value *wn_constant_form(wn_value *value) {
    value = plainest_form(value);
    return value && value->data ? value : NULL;
}

wn_node wn_layer_view(const wn_node *node, wn_value *inputs[3]) {
    wn_node view = *node;
    view.inputs = inputs;
    view.input_count = WN_MIN(node->input_count, 3);
    for (size_t i = 0; i < view.input_count; i++)
        inputs[i] = plainest_form(node->inputs[i]);
    return wn_weights_axis(&view) >= 0 ? view : (wn_node){0};
}

bool wn_has_layer_scales(const wn_node *view) {
    const wn_quant *quant = &view->inputs[1]->quant;
    return quant->count == 1 || (quant->count && quant->axis == wn_weights_axis(view));
}

bool wn_scales_are_uneven(const wn_quant *quant) {
    float largest = 0;
    for (size_t c = 0; c < quant->count; c++)
        largest = WN_MAX(largest, quant->scales[c]);
    for (size_t c = 0; c < quant->count; c++)
        if (quant->scales[c] * WN_GROUP_SPAN < largest &&
            quant->scales[c] * WN_SWITCHED_OFF > largest)
            return true;
    return false;
}

/* A storage with no type stands for no reader so far. */
static void merge(wn_storage *total, wn_storage part) {
    *total = !total->type || wn_storage_equal(*total, part) ? part : (wn_storage){WAVENN_F32};
}

wn_status wn_roundings_find(wn_arena *arena, const wn_graph *graph, wn_storage **out_roundings) {
    const wn_storage unrounded = {WAVENN_F32};
    wn_storage *roundings;
    WN_NEW(arena, roundings, graph->value_count);
    for (size_t i = 0; i < graph->output_count; i++)
        roundings[graph->outputs[i]->id] = unrounded;
    for (const wn_node *node = graph->last; node; node = node->previous) {
        const wn_value *result = node->outputs[0];
        wn_storage passed = unrounded;
        if (node->op == WN_OP_Identity && result->quant.count)
            passed = wn_storage_of(result);
        else if (node->output_count == 1 && wn_commutes_with_rounding(node))
            passed = roundings[result->id];
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                merge(&roundings[node->inputs[i]->id], passed);
    }
    *out_roundings = roundings;
    return WN_OK;
}
