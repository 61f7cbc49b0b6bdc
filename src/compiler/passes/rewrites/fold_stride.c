/* A strided convolution of a sequence becomes an unstrided one of a plane. The sequence is viewed
 * as rows of `stride` elements, which moves nothing, and the kernel likewise. The NN engine has no
 * stride of its own, so the driver would otherwise shuffle the input or discard results. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { LONGEST_STRIDE = 4, MOST_ROWS = 15 };

static void fold(wn_graph *graph, wn_node *conv, const wn_window *window) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    int64_t stride = window->stride[1], rows = wn_extent(x, 1) / stride;
    wn_window folded = wn_unit_window();
    folded.before[0] = (window->before[1] + stride - 1) / stride;
    int64_t lead = folded.before[0] * stride - window->before[1];
    folded.kernel[0] = (lead + window->kernel[1] + stride - 1) / stride;
    folded.kernel[1] = stride;
    folded.after[0] = wn_extent(y, 1) + folded.kernel[0] - 1 - folded.before[0] - rows;
    if (folded.after[0] < 0 || folded.kernel[0] > MOST_ROWS)
        return;
    wn_value *plane =
        wn_reshaped(graph, x, WN_SHAPE(x->shape.dims[0], x->shape.dims[1], rows, stride));
    wn_value *weights = wn_wrapped_weights(graph, conv->inputs[1], &folded, lead);
    wn_value *column =
        wn_emit_window(graph, WN_OP_Conv, WN_IN(plane, weights, wn_node_input(conv, 2)), &folded,
                       WN_ATTRS(WN_INTS("group", wn_node_int(conv, "group", 1))));
    wn_graph_replace(graph, y, wn_reshaped(graph, wn_stored_like(column, y), y->shape));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    if (!wn_is_sequence_conv(node, &window))
        return false;
    int64_t stride = window.stride[1];
    return stride > 1 && stride <= LONGEST_STRIDE && window.rate[1] == 1 &&
           wn_extent(node->inputs[0], 1) % stride == 0;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_window window;
    wn_window_of(node, &window);
    fold(graph, node, &window);
}

const wn_rewrite wn_rewrite_fold_stride = {"fold_stride", fits, apply};
