/* Evaluates the nodes that read only constants, some of them quantised. A quantised constant that
 * is only moved stays quantised.
 *
 * all: whether the conversions go too, which leaves the constants that are still read as floats. */
#include "compiler/passes/conversions.h"
#include "compiler/passes/rewrite.h"
#include "oracle/oracle.h"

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

static bool fits(const wn_node *node, int all) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !wn_constant_form(node->inputs[i]))
            return false;
    return node->output_count == 1 && node->outputs[0] && node->input_count &&
           (all || !wn_is_conversion(node) || node->outputs[0]->quant.count);
}

static void apply(wn_graph *graph, wn_node *node, int all) {
    (void)all;
    for (size_t i = 0; i < node->input_count; i++)
        wn_node_set_input(graph, node, i, wn_constant_form(node->inputs[i]));
    wn_storage storage = wn_storage_of(node->inputs[0]);
    if (storage.quant.count && !node->outputs[0]->quant.count && keeps_scales(node, &storage.quant))
        wn_store_output_as(graph, node, 0, storage);
    if (!graph->failure)
        wn_graph_note(graph, wn_oracle_fold(graph, node));
}

const wn_rewrite wn_rewrite_fold_dequantised = {"fold_dequantised", fits, apply};
