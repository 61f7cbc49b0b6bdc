/* The driver fills a dilated kernel with zeros while that fits the NN engine. Past that it shuffles
 * the plane, which is often wrong. Here the phases of the padded plane
 * lie side by side in long rows instead, where the taps are neighbours. What the kernel computes
 * across their seams is cut off afterwards.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/forms/run.h"

/* Each row is read as `rows` of `columns`, and written column by column. */
static wn_value *transpose_rows(wn_graph *graph, wn_value *x, int64_t height, int64_t rows,
                                int64_t columns) {
    if (!x || rows == 1 || columns == 1)
        return x;
    x = wn_reshaped(graph, x, WN_SHAPE(x->shape.dims[0] * x->shape.dims[1], height, rows, columns));
    return wn_transposed(graph, x, (const int64_t[]){0, 1, 3, 2});
}

static wn_shape plane_of(const wn_value *value, int64_t height, int64_t width) {
    return WN_SHAPE(value->shape.dims[0], value->shape.dims[1], height, width);
}

static wn_value *convolve(wn_graph *graph, const wn_node *conv, wn_value *x,
                          const wn_window *window) {
    wn_value *weights = conv->inputs[1];
    weights = wn_constant_part(graph, weights, 0,
                               plane_of(weights, window->kernel[0], window->kernel[1]));
    x = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, wn_node_input(conv, 2)), window,
                       WN_ATTRS(WN_INTS("group", wn_node_int(conv, "group", 1))));
    return wn_stored_like(x, conv->outputs[0]);
}

/* In rows as long as the rate, the taps are above each other, and nothing need be moved. */
static wn_value *down_rows(wn_graph *graph, const wn_node *conv, const wn_window *given) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    wn_window column = wn_unit_window();
    column.kernel[0] = given->kernel[1];
    int64_t rate = given->rate[1], height = wn_ceil_div(wn_extent(y, 1), rate);
    int64_t rows = height + column.kernel[0] - 1;
    wn_value *all = wn_padded_plane(graph, x, given->before, (const int64_t[]){1, rows * rate});
    all = convolve(graph, conv, wn_reshaped(graph, all, plane_of(x, rows, rate)), &column);
    all = wn_part_of(graph, wn_reshaped(graph, all, plane_of(y, 1, height * rate)), 3, 0,
                     wn_extent(y, 1));
    return wn_reshaped(graph, all, y->shape);
}

static wn_value *along_rows(wn_graph *graph, const wn_node *conv, int limit) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    wn_window given, near = wn_unit_window();
    wn_window_of(conv, &given);
    int64_t phases[2], lengths[2], origin[2] = {0}, wanted[2] = {wn_extent(y, 0), wn_extent(y, 1)};
    for (int axis = 0; axis < 2; axis++) {
        int64_t span = wn_window_span(&given, axis);
        phases[axis] = span > limit ? given.rate[axis] : 1;
        near.kernel[axis] = given.kernel[axis];
        near.rate[axis] = given.rate[axis] / phases[axis];
        lengths[axis] = wn_ceil_div(wanted[axis] + span - 1, phases[axis]) * phases[axis];
    }
    near.after[1] = wn_window_span(&near, 1) - 1;
    int64_t rows = lengths[0] / phases[0], columns = lengths[1] / phases[1];
    wn_value *all = wn_padded_plane(graph, x, given.before, lengths);
    all = transpose_rows(graph, all, lengths[0], columns, phases[1]);
    all = wn_reshaped(graph, all, plane_of(x, rows, phases[0] * lengths[1]));
    all = convolve(graph, conv, all, &near);
    int64_t height = (rows - wn_window_span(&near, 0) + 1) * phases[0];
    all = transpose_rows(graph, all, height, phases[1], columns);
    all = wn_reshaped(graph, all, plane_of(y, height, lengths[1]));
    return wn_padded_plane(graph, all, origin, wanted);
}

static void apply(wn_graph *graph, wn_node *conv, int limit) {
    wn_window window;
    wn_graph_replace(graph, conv->outputs[0],
                     wn_is_sequence_conv(conv, &window) ? down_rows(graph, conv, &window)
                                                        : along_rows(graph, conv, limit));
}

static bool fits(const wn_node *node, int limit) {
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_is_map(node->inputs[0]) || !wn_is_map(node->outputs[0]))
        return false;
    window = wn_window_strided_evenly(node);
    return window.stride[0] * window.stride[1] == 1 && wn_dilates_too_far(node, limit);
}

const wn_rewrite wn_rewrite_undilate = {"undilate", fits, apply, .option_name = "kernel"};
