/* The same as `resize_to_conv`, for chips with depthwise kernels. There one convolution repeats
 * each row, as a channel of its own, where the others need a copy for each repetition.
 *
 * rows: the most that a plane may have. */
#include "compiler/passes/resampling.h"
#include "compiler/passes/rewrite.h"

static bool fits(const wn_node *node, int rows) {
    (void)rows;
    return wn_resizes_plane(node);
}

static void apply(wn_graph *graph, wn_node *node, int rows) {
    wn_graph_note(graph, wn_resize_by_convolving(graph, node, (wn_resize_limits){rows, true}));
}

const wn_rewrite wn_rewrite_resize_by_rows = {"resize_by_rows", fits, apply, .option_name = "rows"};
