/* A picture that a quantised model first convolves with a stride of 2 reaches the NPU with each 2x2
 * block of pixels as channels. The host copies it to the port anyway, and the NPU would need a pass
 * through the DDR to do the same. The convolution then steps by one. */
#include "compiler/passes/edit.h"
#include "compiler/passes/phases.h"

enum { MOST_CHANNELS = 4, FEWEST_PIXELS = 64 * 64 };

static bool comes_from_the_host(const wn_value *x) {
    while (x->producer && !wn_does_arithmetic(x->producer) && x->producer->input_count &&
           x->producer->op != WN_OP_Concat && x->uses == 1)
        x = x->producer->inputs[0];
    return !x->producer && !x->data;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    if (!wn_is_strided_conv(node, &window) || wn_node_int(node, "group", 1) > 1)
        return false;
    const wn_value *x = node->inputs[0];
    wn_window_of(node, &window);
    for (int axis = 0; axis < 2; axis++)
        if (window.stride[axis] != 2 || window.rate[axis] != 1 || window.kernel[axis] < 2 ||
            wn_extent(x, axis) % 2)
            return false;
    return x->quant.count && x->shape.dims[1] <= MOST_CHANNELS &&
           wn_extent(x, 0) * wn_extent(x, 1) >= FEWEST_PIXELS && comes_from_the_host(x);
}

static wn_value *blocks_as_channels(wn_graph *graph, wn_value *x) {
    const int64_t *dims = x->shape.dims;
    int64_t height = dims[2] / 2, width = dims[3] / 2;
    wn_value *split = wn_reshaped(graph, x, WN_SHAPE(dims[0] * dims[1], height, 2, width, 2));
    return wn_reshaped(graph, wn_transposed(graph, split, (const int64_t[]){0, 2, 4, 1, 3}),
                       WN_SHAPE(dims[0], 4 * dims[1], height, width));
}

static void apply(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    wn_window given, rest = wn_unit_window();
    int64_t leads[2];
    wn_window_of(conv, &given);
    for (int axis = 0; axis < 2; axis++) {
        leads[axis] = given.before[axis] % 2;
        rest.kernel[axis] = wn_ceil_div(leads[axis] + given.kernel[axis], 2);
        rest.before[axis] = wn_ceil_div(given.before[axis], 2);
        rest.after[axis] =
            wn_extent(y, axis) + rest.kernel[axis] - 1 - rest.before[axis] - wn_extent(x, axis) / 2;
        if (rest.after[axis] < 0)
            return;
    }
    wn_value *weights = wn_weights_by_phase(graph, conv->inputs[1], given.stride, leads);
    wn_value *result = wn_emit_window(
        graph, WN_OP_Conv, WN_IN(blocks_as_channels(graph, x), weights, wn_node_input(conv, 2)),
        &rest, NULL);
    wn_graph_replace(graph, y, wn_stored_like(result, y));
}

const wn_rewrite wn_rewrite_blocks_at_port = {"blocks_at_port", fits, apply};
