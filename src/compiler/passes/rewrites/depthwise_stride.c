/* For a strided convolution, some chips first shuffle the input on the shader core. Their NN engine
 * strides a depthwise convolution by 2 itself, if the width is even. So one of those gathers each
 * block of pixels into channels, and a dense convolution runs on that with no stride. Other strides
 * are removed.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/phases.h"

/* Adds a column of the window's padding to an odd width, or else drops the one that is not read. */
static wn_value *of_even_width(wn_graph *graph, wn_value *x, wn_window *window) {
    int64_t width = wn_extent(x, 1);
    x = wn_as_plane(graph, x);
    if (width % 2 == 0)
        return x;
    if (!window->after[1] && (window->before[1] + width - window->kernel[1]) % 2)
        return wn_part_of(graph, x, 3, 0, width - 1);
    wn_window wider = wn_unit_window(); /* The driver would take a Pad back into the window. */
    wider.after[1] = 1;
    window->after[1] = WN_MAX(window->after[1] - 1, 0);
    return wn_emit_depthwise(graph, x, &wider, 1);
}

static wn_value *gather_blocks(wn_graph *graph, wn_value *x, const wn_window *blocks) {
    if (!x)
        return NULL;
    int64_t channels = x->shape.dims[1], size = blocks->kernel[0] * blocks->kernel[1];
    wn_shape shape = WN_SHAPE(channels * size, 1, blocks->kernel[0], blocks->kernel[1]);
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < channels * size; i++)
        ones[i * size + i % size] = 1;
    return wn_emit_window(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, ones)),
                          blocks, WN_ATTRS(WN_INTS("group", channels)));
}

static wn_value *convolve_blocks(wn_graph *graph, const wn_node *conv, const wn_window *given) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    wn_window blocks = *given, rest = wn_unit_window();
    for (int axis = 0; axis < 2; axis++) {
        blocks.kernel[axis] = WN_MIN(given->kernel[axis], 2);
        blocks.rate[axis] = 1;
        rest.kernel[axis] = (given->kernel[axis] + 1) / 2;
        int64_t reach = 2 * (wn_extent(y, axis) + rest.kernel[axis] - 2) + blocks.kernel[axis];
        blocks.after[axis] = WN_MAX(0, reach - given->before[axis] - wn_extent(x, axis));
    }
    wn_value *weights = wn_weights_by_phase(graph, conv->inputs[1], blocks.kernel);
    x = gather_blocks(graph, of_even_width(graph, x, &blocks), &blocks);
    return wn_stored_like(
        wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, wn_node_input(conv, 2)), &rest, NULL),
        y);
}

static wn_value *convolve_even(wn_graph *graph, const wn_node *conv, wn_window window) {
    wn_value *y = conv->outputs[0], *weights = conv->inputs[1];
    wn_value *x = of_even_width(graph, conv->inputs[0], &window);
    weights = wn_constant_part(graph, weights, 0,
                               WN_SHAPE(y->shape.dims[1], 1, window.kernel[0], window.kernel[1]));
    x = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, wn_node_input(conv, 2)), &window,
                       WN_ATTRS(WN_INTS("group", wn_node_int(conv, "group", 1))));
    return wn_reshaped(graph, wn_stored_like(x, y), y->shape);
}

static bool halves(const wn_window *window) {
    return window->stride[0] == 2 && window->stride[1] == 2 && !wn_window_is_dilated(window);
}

/* Even a depthwise convolution is shuffled if its kernel is oblong, or large for its few channels.
 */
static bool has_awkward_kernel(const wn_node *node, const wn_window *window) {
    int64_t least = WN_MIN(window->kernel[0], window->kernel[1]);
    int64_t most = WN_MAX(window->kernel[0], window->kernel[1]);
    return wn_is_depthwise(node) && least > 1 &&
           (least != most || (most > 3 && node->inputs[0]->shape.dims[1] <= most));
}

static bool fits(const wn_node *node, int limit) {
    (void)limit;
    wn_window window;
    if (!wn_is_strided_conv(node, &window))
        return false;
    const wn_value *x = node->inputs[0];
    if (!halves(&window))
        return true;
    /* In int16 the depthwise convolution would need the shader too. */
    return wn_type_size(x->type) == 1 &&
           (!wn_is_depthwise(node) || wn_extent(x, 1) % 2 || has_awkward_kernel(node, &window));
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_window given, even = wn_window_strided_evenly(node);
    wn_window_of(node, &given);
    if (halves(&given) && wn_node_int(node, "group", 1) == 1)
        wn_graph_replace(graph, node->outputs[0], convolve_blocks(graph, node, &given));
    else if (halves(&even) && wn_is_depthwise(node) && !has_awkward_kernel(node, &even))
        wn_graph_replace(graph, node->outputs[0], convolve_even(graph, node, even));
    else
        wn_remove_stride(graph, node, limit);
}

const wn_rewrite wn_rewrite_depthwise_stride = {"depthwise_stride", fits, apply,
                                                .option_name = "kernel"};
