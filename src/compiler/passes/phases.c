#include "compiler/passes/phases.h"

#include "compiler/passes/forms/forms.h"

wn_value *wn_split_phases(wn_graph *graph, wn_value *x, int axis, int64_t n) {
    static const int64_t perms[][4] = {{0, 2, 1, 3}, {0, 3, 1, 2}};
    if (!x || n == 1)
        return x;
    wn_shape shape = x->shape;
    int64_t planes = shape.dims[0] * shape.dims[1], *plane = shape.dims + 2;
    shape.dims[1] *= n;
    plane[axis] /= n;
    x = wn_reshaped(graph, x,
                    axis ? WN_SHAPE(planes, plane[0], plane[1], n)
                         : WN_SHAPE(planes, plane[0], n, plane[1]));
    return wn_reshaped(graph, wn_transposed(graph, x, perms[axis]), shape);
}

wn_value *wn_merge_phases(wn_graph *graph, wn_value *x, int axis, int64_t n) {
    static const int64_t perms[][4] = {{0, 2, 1, 3}, {0, 2, 3, 1}};
    if (!x || n == 1)
        return x;
    wn_shape shape = x->shape;
    shape.dims[1] /= n;
    x = wn_reshaped(graph, x,
                    WN_SHAPE(shape.dims[0] * shape.dims[1], n, shape.dims[2], shape.dims[3]));
    shape.dims[2 + axis] *= n;
    return wn_reshaped(graph, wn_transposed(graph, x, perms[axis]), shape);
}

wn_value *wn_weights_by_phase(wn_graph *graph, const wn_value *weights, const int64_t *phases) {
    int64_t height = wn_extent(weights, 0), width = wn_extent(weights, 1);
    int64_t rows = wn_ceil_div(height, phases[0]), columns = wn_ceil_div(width, phases[1]);
    const int64_t *dims = weights->shape.dims;
    wn_value *split = wn_zeros_like(
        graph, weights, WN_SHAPE(dims[0], dims[1] * phases[0] * phases[1], rows, columns), 0);
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&weights->shape); i++) {
        int64_t column = i % width, row = i / width % height;
        int64_t kernel =
            (i / width / height * phases[0] + row % phases[0]) * phases[1] + column % phases[1];
        int64_t place = (kernel * rows + row / phases[0]) * columns + column / phases[1];
        wn_copy_element(split, (size_t)place, weights, (size_t)i);
    }
    return split;
}

bool wn_is_strided_conv(const wn_node *node, wn_window *out_window) {
    if (!wn_is_plain_conv(node) || !wn_is_map(node->inputs[0]) || !wn_is_map(node->outputs[0]))
        return false;
    *out_window = wn_window_strided_evenly(node);
    return out_window->stride[0] * out_window->stride[1] > 1;
}

static wn_value *convolve_phases(wn_graph *graph, const wn_node *conv, const wn_window *given) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    wn_window rest = wn_unit_window();
    int64_t phases[2], lengths[2];
    for (int axis = 0; axis < 2; axis++) {
        phases[axis] =
            wn_extent(y, axis) == 1 && given->kernel[axis] == 1 ? 1 : given->stride[axis];
        rest.kernel[axis] = wn_ceil_div(given->kernel[axis], phases[axis]);
        lengths[axis] = (wn_extent(y, axis) + rest.kernel[axis] - 1) * phases[axis];
    }
    x = wn_padded_plane(graph, x, given->before, lengths);
    x = wn_split_phases(graph, wn_split_phases(graph, x, 0, phases[0]), 1, phases[1]);
    wn_value *weights = wn_weights_by_phase(graph, conv->inputs[1], phases);
    x = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, wn_node_input(conv, 2)), &rest, NULL);
    return wn_reshaped(graph, wn_stored_like(x, y), y->shape);
}

/* Phases would give a depthwise convolution groups, and a dilated one a long kernel. */
void wn_remove_stride(wn_graph *graph, wn_node *conv, int64_t longest) {
    wn_window window;
    wn_window_of(conv, &window);
    if (wn_node_int(conv, "group", 1) == 1 && !wn_window_is_dilated(&window))
        wn_graph_replace(graph, conv->outputs[0], convolve_phases(graph, conv, &window));
    else if (WN_MAX(window.stride[0], window.stride[1]) <= longest)
        wn_rewrite_subsample.apply(graph, conv, 1);
}
