/* For a dense convolution with a stride of 2, some chips first shuffle the input on the shader
 * core. Their NN engine strides a depthwise convolution by itself. So one of those gathers each
 * block of pixels into channels, and the dense convolution runs on that with no stride. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

static wn_value *gather_blocks(wn_graph *graph, wn_value *x, const wn_window *blocks) {
    int64_t channels = x->shape.dims[1], size = blocks->kernel[0] * blocks->kernel[1];
    wn_shape shape = WN_SHAPE(channels * size, 1, blocks->kernel[0], blocks->kernel[1]);
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < channels * size; i++)
        ones[i * size + i % size] = 1;
    return wn_emit_window(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, ones)),
                          blocks, WN_ATTRS(WN_INTS("group", channels)));
}

static wn_value *block_weights(wn_graph *graph, const wn_value *old, const wn_window *blocks,
                               const wn_window *rest) {
    const int64_t *dims = old->shape.dims, *sides = blocks->kernel, *taps = rest->kernel;
    wn_shape shape = WN_SHAPE(dims[0], dims[1] * sides[0] * sides[1], taps[0], taps[1]);
    wn_value *weights = wn_zeros_like(graph, old, shape, 0);
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&old->shape); i++) {
        int64_t column = i % dims[3], row = i / dims[3] % dims[2];
        int64_t kernel = (i / dims[3] / dims[2] * sides[0] + row % 2) * sides[1] + column % 2;
        wn_copy_element(weights, (size_t)((kernel * taps[0] + row / 2) * taps[1] + column / 2), old,
                        (size_t)i);
    }
    return weights;
}

static wn_value *unstrided(wn_graph *graph, const wn_node *conv, const wn_window *given) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    wn_window blocks = *given, rest = wn_unit_window();
    for (int axis = 0; axis < 2; axis++) {
        blocks.kernel[axis] = WN_MIN(given->kernel[axis], 2);
        rest.kernel[axis] = (given->kernel[axis] + 1) / 2;
        int64_t reach = 2 * (wn_extent(y, axis) + rest.kernel[axis] - 2) + blocks.kernel[axis];
        blocks.after[axis] = WN_MAX(0, reach - given->before[axis] - wn_extent(x, axis));
    }
    wn_value *weights = block_weights(graph, conv->inputs[1], &blocks, &rest);
    x = gather_blocks(graph, x, &blocks);
    return wn_stored_like(
        wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, wn_node_input(conv, 2)), &rest, NULL),
        y);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_is_map(node->inputs[0]) ||
        node->inputs[0]->shape.rank != 4 || wn_node_int(node, "group", 1) > 1 ||
        !wn_window_of(node, &window))
        return false;
    return window.stride[0] == 2 && window.stride[1] == 2 && window.rate[0] == 1 &&
           window.rate[1] == 1;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_window window;
    wn_window_of(node, &window);
    wn_graph_replace(graph, node->outputs[0], unstrided(graph, node, &window));
}

const wn_rewrite wn_rewrite_depthwise_stride = {"depthwise_stride", fits, apply};
