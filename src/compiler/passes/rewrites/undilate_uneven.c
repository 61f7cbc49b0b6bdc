/* Where the driver shuffles for a wide dilation on the TP engine, that is the faster way, but right
 * only for one image that is alike on all sides. The others are left to undilate.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

static bool fits(const wn_node *node, int limit) {
    return wn_rewrite_undilate.fits(node, limit) && !wn_dilates_evenly(node);
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_rewrite_undilate.apply(graph, node, limit);
}

const wn_rewrite wn_rewrite_undilate_uneven = {"undilate_uneven", fits, apply,
                                               .option_name = "kernel"};
