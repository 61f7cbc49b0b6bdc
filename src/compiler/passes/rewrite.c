#include "compiler/passes/rewrite.h"

#include "graph/verify.h"

wn_status wn_rewrite_fits(const wn_rewrite *rewrite, const wn_node *node, int option,
                          bool *out_fits) {
    *out_fits = rewrite->fits(node, option);
    return *out_fits && rewrite->confirm ? rewrite->confirm(node, out_fits) : WN_OK;
}

/* It does not visit the nodes that it makes. */
static wn_status walk(wn_graph *graph, const wn_rewrite *rewrite, int option, bool *out_touched) {
    wn_node *next = rewrite->backwards ? graph->last : graph->first;
    for (wn_node *node; (node = next) && !graph->failure;) {
        bool fits;
        next = rewrite->backwards ? node->previous : node->next;
        WN_TRY(wn_rewrite_fits(rewrite, node, option, &fits));
        if (!fits)
            continue;
        *out_touched = true;
        wn_graph_edit_at(graph, node);
        rewrite->apply(graph, node, option);
    }
    return WN_OK;
}

static wn_status apply(wn_graph *graph, const wn_rewrite *rewrite,
                       const wn_parameters *parameters) {
    bool touched = rewrite->apply_to_all;
    WN_TRY(touched ? rewrite->apply_to_all(graph, parameters)
                   : walk(graph, rewrite, parameters->option, &touched));
    if (!touched)
        return WN_OK;
    WN_TRY(wn_graph_tidy(graph));
    return wn_graph_verify(graph);
}

wn_status wn_apply_rewrite(wn_graph *graph, const wn_rewrite *rewrite,
                           const wn_parameters *parameters) {
    return wn_context(apply(graph, rewrite, parameters), "rewrite '%s'", rewrite->name);
}

wn_status wn_record_value(json_t *list, const wn_value *value, json_t **out_item) {
    *out_item =
        json_pack("{sI so}", "value", (json_int_t)value->id, "name", wn_json_text(value->name));
    return wn_json_append(list, *out_item);
}

wn_status wn_record_numbers(json_t *object, const char *key, const double *numbers, size_t count) {
    json_t *list = json_array();
    WN_TRY(wn_json_set(object, key, list));
    for (size_t i = 0; i < count; i++)
        WN_TRY(wn_json_append(list, wn_json_number(numbers[i])));
    return WN_OK;
}
