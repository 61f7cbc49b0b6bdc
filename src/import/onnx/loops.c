#include "import/onnx/loops.h"

#include <string.h>

#include "graph/deciding.h"
#include "graph/tail.h"

/* Of two such attributes the last counts, as it does in the node that is made. */
static size_t scanned_inputs(const wn_node *stated) {
    size_t count = 0;
    for (size_t i = 0; i < stated->attr_count; i++) {
        const wn_attr *attr = &stated->attrs[i];
        if (strcmp(attr->name, "num_scan_inputs") == 0)
            count = attr->kind == WN_ATTR_INTS && attr->count ? (size_t)attr->ints[0] : 0;
    }
    return count;
}

wn_status wn_check_loop(const wn_translation *job, const Onnx__GraphProto *body) {
    const wn_node *node = job->stated;
    bool scans = strcmp(job->op, "Scan") == 0;
    if (scans && job->opset < 9)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn has it from opset 9 on");
    size_t inputs = scans ? node->input_count : WN_MAX(node->input_count, 2);
    size_t others = scans ? scanned_inputs(node) : 2;
    if (!others || others > inputs)
        return wn_fail(WAVENN_INVALID, "its num_scan_inputs is not from 1 to %zu", inputs);
    if (body->n_input != inputs || body->n_output != node->output_count + !scans ||
        node->output_count < inputs - others)
        return wn_fail(WAVENN_INVALID,
                       "its %zu inputs and %zu outputs do not fit its body's %zu and %zu", inputs,
                       node->output_count, body->n_input, body->n_output);
    for (size_t i = scans ? 0 : 2; i < inputs; i++)
        if (!node->inputs[i])
            return wn_fail(WAVENN_INVALID, "input %zu is missing", i);
    return WN_OK;
}

/* `deciding` has no flag set, before and after. */
static wn_status follows_data(const wn_node *node, const bool *varies, bool *deciding,
                              bool *out_follows) {
    WN_TRY(wn_mark_inputs(node, WN_SHAPES_ALONE, deciding));
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i]) {
            *out_follows |= deciding[node->inputs[i]->id] && varies[node->inputs[i]->id];
            deciding[node->inputs[i]->id] = false;
        }
    return WN_OK;
}

static void stand_in(wn_graph *graph, wn_node *node, const char *reason) {
    node->op = WN_OP_Lacking;
    node->attr_count = 0;
    wn_node_set(graph, node, WN_TEXT("reason", reason));
}

wn_status wn_stand_in_for_loops(wn_graph *graph) {
    WN_SCRATCH(scratch);
    bool *varies, *selected, *deciding, *deciding_inputs;
    WN_NEW(&scratch, varies, graph->value_count);
    WN_NEW(&scratch, deciding, graph->value_count);
    WN_NEW(&scratch, deciding_inputs, graph->input_count);
    WN_TRY(wn_mark_selected(&scratch, graph, &selected));
    /* Spreading cannot tell a counter from the other results of an If or a loop. This can. */
    WN_TRY(wn_deciding_inputs(graph, WN_SHAPES_ALONE, deciding_inputs));
    for (size_t i = 0; i < graph->input_count; i++)
        varies[graph->inputs[i]->id] = deciding_inputs[i] && !wn_is_setting(graph->inputs[i]);
    wn_spread_varying(graph, varies);
    WN_EACH_NODE (node, graph) {
        if (!wn_any_within(node, wn_is_loop))
            continue;
        bool is_open = false;
        WN_TRY(follows_data(node, varies, deciding, &is_open));
        if (wn_any_output(node, selected))
            stand_in(graph, node,
                     "wavenn has no loop around or after NonMaxSuppression, NonZero or Compress");
        else if (is_open)
            stand_in(graph, node,
                     "wavenn unrolls loops, but the data decide this one's count or its shapes");
    }
    return WN_OK;
}
