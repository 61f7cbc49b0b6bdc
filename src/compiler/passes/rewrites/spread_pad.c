/* Padding that is more than the chip makes is spread over one-tap identity convolutions in front.
 * They run on the NN engine, many times faster than a Pad on the TP engine, so a Pad of the plane
 * with zeros becomes such convolutions too.
 *
 * limit: the most zeros that the chip makes on one side. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

/* Past this many convolutions, explicit_pad is the cheaper answer. */
enum { MOST_WAYS = 40 };

/* Takes an equal share of `*padding` for one of `ways` convolutions. */
static int64_t take_share(int64_t *padding, int64_t ways, int64_t limit) {
    int64_t share = *padding > limit ? WN_MAX(*padding / ways, *padding - (ways - 1) * limit) : 0;
    *padding -= share;
    return share;
}

static void spread(wn_graph *graph, wn_node *conv, wn_window window, int64_t limit) {
    wn_graph_edit_at(graph, conv);
    for (int64_t ways = (wn_window_most_padding(&window) + limit - 1) / limit; ways > 1; ways--) {
        wn_window share = wn_unit_window();
        for (int axis = 0; axis < 2; axis++) {
            share.before[axis] = take_share(&window.before[axis], ways, limit);
            share.after[axis] = take_share(&window.after[axis], ways, limit);
        }
        wn_node_set_input(graph, conv, 0, wn_emit_depthwise(graph, conv->inputs[0], &share, 1));
    }
    wn_window_set(graph, conv, &window);
}

static wn_node *pad_as_conv(wn_graph *graph, wn_node *pad) {
    wn_window window = wn_unit_window();
    wn_window_add_padding(&window, pad);
    wn_value *padded = wn_emit_depthwise(graph, pad->inputs[0], &window, 1);
    wn_graph_replace(graph, pad->outputs[0], padded);
    return padded ? padded->producer : NULL;
}

static bool is_spread(const wn_node *conv, int limit, wn_window *out_window) {
    if (!wn_is_plain_conv(conv) || !wn_window_of(conv, out_window))
        return false;
    int64_t padding = wn_window_most_padding(out_window);
    return padding > limit && padding <= (int64_t)MOST_WAYS * limit;
}

static bool fits(const wn_node *node, int limit) {
    wn_window window;
    return wn_pads_plane_with_zeros(node) || is_spread(node, limit, &window);
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_node *conv = node->op == WN_OP_Pad ? pad_as_conv(graph, node) : node;
    wn_window window;
    if (!graph->failure && is_spread(conv, limit, &window))
        spread(graph, conv, window, limit);
}

const wn_rewrite wn_rewrite_spread_pad = {"spread_pad", fits, apply, .option_name = "limit"};
