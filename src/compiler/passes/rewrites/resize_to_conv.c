/* Resize becomes convolutions.
 *
 * rows: the most that a plane may have. */
#include "compiler/passes/resampling.h"
#include "compiler/passes/rewrite.h"

static bool fits(const wn_node *node, int rows) {
    (void)rows;
    return wn_resizes_plane(node);
}

static void apply(wn_graph *graph, wn_node *node, int rows) {
    wn_graph_note(graph, wn_resize_by_convolving(graph, node, (wn_resize_limits){rows, false}));
}

const wn_rewrite wn_rewrite_resize_to_conv = {"resize_to_conv", fits, apply, .option_name = "rows"};
