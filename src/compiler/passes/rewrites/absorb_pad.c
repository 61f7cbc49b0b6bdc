/* A Pad with zeros becomes the padding of the convolutions and average pools that read it. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

static bool reads_padding_as_zeros(const wn_node *node, const wn_window *window) {
    return node->op == WN_OP_Conv ||
           (node->op == WN_OP_AveragePool && !wn_node_int(node, "ceil_mode", 0) &&
            (wn_node_int(node, "count_include_pad", 0) || !wn_window_most_padding(window)));
}

static void absorb(wn_graph *graph, wn_node *node, wn_window window, const wn_node *pad) {
    wn_window_add_padding(&window, pad);
    for (int axis = 0; axis < 2; axis++) {
        if (node->op == WN_OP_AveragePool &&
            WN_MAX(window.before[axis], window.after[axis]) >= window.kernel[axis])
            return;
    }
    wn_node_set_input(graph, node, 0, pad->inputs[0]);
    wn_window_set(graph, node, &window);
    if (node->op == WN_OP_AveragePool)
        wn_node_set(graph, node, WN_INTS("count_include_pad", 1));
    wn_node_absorb(graph, node, pad);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    return wn_window_of(node, &window) && reads_padding_as_zeros(node, &window) &&
           wn_pads_plane_with_zeros(node->inputs[0]->producer);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_window window;
    wn_window_of(node, &window);
    absorb(graph, node, window, node->inputs[0]->producer);
}

const wn_rewrite wn_rewrite_absorb_pad = {"absorb_pad", fits, apply};
