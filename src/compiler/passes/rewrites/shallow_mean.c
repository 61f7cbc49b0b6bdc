/* Some chips have only dense kernels. A mean over the plane then costs the square of its channels,
 * and from about a thousand on the driver wants a shader for it. So the pixels become the channels,
 * which a 1x1 convolution sums. */
#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { MOST_DENSE_CHANNELS = 8, GOOD_WIDTH = 8 };

/* NULL unless the node is a mean or sum of all of a map's plane. */
static wn_value *summed_map(const wn_node *node) {
    wn_value *x = node->inputs[0];
    wn_window window;
    if (node->op == WN_OP_AveragePool)
        return wn_is_map(x) && wn_window_of(node, &window) && !wn_window_most_padding(&window) &&
                       window.kernel[0] == wn_extent(x, 0) && window.kernel[1] == wn_extent(x, 1)
                   ? x
                   : NULL;
    if ((node->op != WN_OP_GlobalAveragePool && node->op != WN_OP_ReduceMean &&
         node->op != WN_OP_ReduceSum) ||
        !wn_is_map(x))
        return NULL;
    unsigned axes = wn_reduced_axes(node, &x);
    return axes == (x->shape.rank == 3 ? 4u : 12u) ? x : NULL;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_value *x = node->input_count ? summed_map(node) : NULL;
    if (!x || !x->quant.count || x->shape.dims[0] != 1 || x->shape.dims[1] <= MOST_DENSE_CHANNELS)
        return false;
    wn_run_of_axes run = wn_axes_run(&x->shape, 2, x->shape.rank);
    return run.length > 1 && run.length <= WN_LONGEST_SIDE && run.outer <= WN_LONGEST_SIDE;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *x = summed_map(node), *y = node->outputs[0];
    wn_run_of_axes run = wn_axes_run(&x->shape, 2, x->shape.rank);
    wn_shape shape = WN_SHAPE(1, run.length, 1, 1);
    double *shares = wn_zero_reals(graph, shape);
    for (int64_t i = 0; shares && i < run.length; i++)
        shares[i] = node->op == WN_OP_ReduceSum ? 1 : 1 / (double)run.length;
    /* A Reshape ahead of the Transpose may take a copy, and a plane of one row is slow. */
    const int64_t *perm =
        x->shape.rank == 3 ? (const int64_t[]){0, 2, 1} : (const int64_t[]){0, 2, 3, 1};
    int64_t width = wn_largest_divisor(run.outer, GOOD_WIDTH);
    wn_value *pixels = wn_reshaped(graph, wn_transposed(graph, x, perm),
                                   WN_SHAPE(1, run.length, run.outer / width, width));
    wn_value *mean =
        WN_EMIT(graph, WN_OP_Conv, WN_IN(pixels, wn_weights_for(graph, x, shape, shares)));
    wn_graph_replace(graph, y, wn_reshaped(graph, wn_stored_like(mean, y), y->shape));
}

const wn_rewrite wn_rewrite_shallow_mean = {"shallow_mean", fits, apply};
