#include "compiler/tune/choice.h"

wn_status wn_choice_apply(wn_graph *graph, wn_choice choice, wn_effect *out_effect) {
    const wn_value *value = wn_graph_find(graph, choice.at);
    wn_node *node = value ? value->producer : NULL;
    *out_effect = (wn_effect){0};
    bool fits = false;
    if (node && node->outputs[0] == value)
        WN_TRY(wn_rewrite_fits(choice.form, node, choice.option, &fits));
    if (!fits)
        return WN_OK;
    size_t old_values = graph->value_count;
    wn_graph_edit_at(graph, node);
    choice.form->apply(graph, node, choice.option);
    *out_effect = (wn_effect){true, SIZE_MAX};
    for (size_t i = old_values; i < graph->value_count; i++) {
        const wn_node *made = graph->values[i]->producer;
        for (size_t j = 0; made && j < made->origin_count; j++) {
            out_effect->first = WN_MIN(out_effect->first, made->origins[j]);
            out_effect->last = WN_MAX(out_effect->last, made->origins[j]);
        }
    }
    return wn_graph_tidy(graph);
}
