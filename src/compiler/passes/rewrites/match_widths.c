/* Gives a node that changes the width of its integers a form that the NPU has. A convolution of
 * int16 gets int16 weights. What cannot change the width by itself works in int16, beside a
 * conversion.
 *
 * mixes: whether the chip's convolutions can read one width and write the other. */
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"

static bool is_layer(const wn_node *node) {
    return (node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose) &&
           wn_weights_axis(node) >= 0 && node->inputs[1]->quant.count;
}

static bool has_narrow_weights(const wn_node *node) {
    return is_layer(node) && wn_is_fixed_point(node->inputs[0]) &&
           !wn_is_fixed_point(node->inputs[1]);
}

/* Copies and tables change the width on every chip. */
static bool must_keep_width(const wn_node *node, bool mixes) {
    if (is_layer(node))
        return !mixes || node->op == WN_OP_ConvTranspose;
    return node->op == WN_OP_MaxPool || node->op == WN_OP_Pad || node->op == WN_OP_Transpose;
}

static bool changes_width(const wn_node *node, bool mixes) {
    if (!must_keep_width(node, mixes))
        return false;
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    return wn_widths_differ(x, y) && (wn_is_fixed_point(x) || wn_is_fixed_point(y));
}

static bool fits(const wn_node *node, int mixes) {
    return has_narrow_weights(node) || changes_width(node, mixes);
}

static void widen(wn_graph *graph, wn_node *node) {
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    bool computes = is_layer(node) || node->op == WN_OP_Pad;
    if (wn_is_fixed_point(x))
        wn_store_output_as(graph, node, 0,
                           computes ? wn_fixed_point_for(graph, y) : wn_storage_of(x));
    else
        wn_node_set_input(
            graph, node, 0,
            wn_emit_conversion(graph, x,
                               is_layer(node) ? wn_fixed_point_for(graph, x) : wn_storage_of(y)));
}

static void apply(wn_graph *graph, wn_node *node, int mixes) {
    if (changes_width(node, mixes))
        widen(graph, node);
    if (!graph->failure && has_narrow_weights(node))
        wn_quantise_layer(graph, node, WAVENN_I16, false, NULL);
}

const wn_rewrite wn_rewrite_match_widths = {"match_widths", fits, apply, .option_name = "mixes"};
