/* A convolution with more padding than the chip makes becomes a Pad, and a convolution with none.
 * This is the plain answer; spread_pad is the fast one.
 *
 * limit: the most zeros that the chip makes on one side. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

static void pad_first(wn_graph *graph, wn_node *conv, wn_window window) {
    wn_value *x = conv->inputs[0];
    int rank = x->shape.rank;
    int64_t amounts[8] = {0};
    for (int axis = 4 - rank; axis < 2; axis++) {
        amounts[rank - 2 + axis] = window.before[axis];
        amounts[2 * rank - 2 + axis] = window.after[axis];
        window.before[axis] = window.after[axis] = 0;
    }
    wn_node_set_input(
        graph, conv, 0,
        WN_EMIT(graph, WN_OP_Pad, WN_IN(x, wn_graph_ints(graph, amounts, 2 * (size_t)rank))));
    wn_window_set(graph, conv, &window);
}

static bool fits(const wn_node *node, int limit) {
    wn_window window;
    return wn_is_plain_conv(node) && wn_window_of(node, &window) &&
           wn_window_most_padding(&window) > limit;
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    (void)limit;
    wn_window window;
    wn_window_of(node, &window);
    pad_first(graph, node, window);
}

const wn_rewrite wn_rewrite_explicit_pad = {"explicit_pad", fits, apply, .option_name = "limit"};
