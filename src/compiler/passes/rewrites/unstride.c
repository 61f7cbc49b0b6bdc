/* The NN engine steps by one or two. For anything else the driver shuffles the input, and it goes
 * wrong where a whole step is padding, or the kernel is dilated or one long row. It refuses one tap
 * on one channel. Such a convolution loses its stride here.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/edit.h"
#include "compiler/passes/phases.h"

static bool is_shuffled_badly(const wn_node *conv, const wn_window *window) {
    const int64_t *dims = conv->inputs[1]->shape.dims;
    for (int axis = 0; axis < 2; axis++)
        if (WN_MAX(window->before[axis], window->after[axis]) >= window->stride[axis])
            return true;
    bool is_thin = window->kernel[0] * window->kernel[1] == 1 && WN_MIN(dims[0], dims[1]) == 1;
    return is_thin || wn_window_is_dilated(window);
}

static bool fits(const wn_node *node, int limit) {
    wn_window window;
    if (!wn_is_strided_conv(node, &window))
        return false;
    bool is_shuffled = window.stride[0] != 2 || window.stride[1] != 2;
    return (is_shuffled && is_shuffled_badly(node, &window)) ||
           wn_window_strides_too_far(&window, limit);
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_remove_stride(graph, node, limit);
}

const wn_rewrite wn_rewrite_unstride = {"unstride", fits, apply, .option_name = "kernel"};
