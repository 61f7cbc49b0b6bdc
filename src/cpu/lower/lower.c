/* The order of the passes. */
#include "cpu/lower/lower.h"

#include "cpu/lower/edit.h"

static bool is_alias(const wn_value *value) {
    const wn_node *node = wn_made_by(value, WN_OP_Identity);
    /* A pass may yet have to convert between the two ends of an Identity. */
    return node && !wn_cpu_stages(node).count && !value->quant.count &&
           (node->inputs[0]->data || !node->inputs[0]->quant.count);
}

static void skip_aliases(wn_graph *graph, wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        while (is_alias(node->inputs[i]))
            wn_node_set_input(graph, node, i, node->inputs[i]->producer->inputs[0]);
}

static wn_status apply(wn_graph *graph, wn_cpu_pass *pass) {
    WN_EACH_NODE (node, graph) {
        if (graph->failure)
            break;
        skip_aliases(graph, node);
        wn_graph_edit_at(graph, node);
        pass(graph, node);
    }
    for (wn_node *node = graph->first; node && !graph->failure; node = node->next)
        skip_aliases(graph, node);
    return wn_graph_tidy(graph);
}

/* What follows a change of layout, or of operator, is seen only by the next pass; so some repeat.
 */
wn_status wn_cpu_lower(wn_graph *graph) {
    static wn_cpu_pass *const passes[] = {
        wn_cpu_lower_value_types, wn_cpu_lower_quantisers, wn_cpu_lower_operators,
        wn_cpu_lower_operators,   wn_cpu_lower_patterns,   wn_cpu_lower_patterns,
        wn_cpu_lower_attention,   wn_cpu_lower_resizes,    wn_cpu_lower_layouts,
        wn_cpu_lower_moves,       wn_cpu_lower_fusions,    wn_cpu_lower_fusions};
    WN_TRY(wn_cpu_mark_plain_sums(graph));
    WN_TRY(apply(graph, wn_cpu_lower_integer_operators));
    wn_cpu_lower_ports(graph);
    WN_TRY(wn_graph_tidy(graph));
    for (size_t i = 0; i < WN_COUNT(passes); i++)
        WN_TRY(apply(graph, passes[i]));
    return WN_OK;
}
