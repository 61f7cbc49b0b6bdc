#include "compiler/passes/window.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/edit.h"
#include "graph/infer.h"

wn_window wn_unit_window(void) {
    return (wn_window){.kernel = {1, 1}, .stride = {1, 1}, .rate = {1, 1}};
}

bool wn_window_of(const wn_node *node, wn_window *out_window) {
    const wn_attr *kernel = wn_node_attr(node, "kernel_shape", WN_ATTR_INTS);
    *out_window = wn_unit_window();
    if (!kernel || kernel->count < 1 || kernel->count > 2)
        return false;
    for (size_t i = 0, axis = 2 - kernel->count; i < kernel->count; i++, axis++) {
        out_window->kernel[axis] = kernel->ints[i];
        out_window->stride[axis] = wn_node_int_at(node, "strides", i, 1);
        out_window->rate[axis] = wn_node_int_at(node, "dilations", i, 1);
        out_window->before[axis] = wn_node_int_at(node, "pads", i, 0);
        out_window->after[axis] = wn_node_int_at(node, "pads", kernel->count + i, 0);
    }
    return true;
}

int64_t wn_window_span(const wn_window *window, int axis) {
    return (window->kernel[axis] - 1) * window->rate[axis] + 1;
}

int64_t wn_window_most_padding(const wn_window *window) {
    return WN_MAX(WN_MAX(window->before[0], window->after[0]),
                  WN_MAX(window->before[1], window->after[1]));
}

wn_window wn_window_strided_evenly(const wn_node *node) {
    wn_window window;
    wn_window_of(node, &window);
    bool single[2] = {wn_extent(node->outputs[0], 0) == 1, wn_extent(node->outputs[0], 1) == 1};
    for (int axis = 0; axis < 2; axis++) {
        if (!single[axis])
            continue;
        window.stride[axis] = single[!axis] ? 1 : window.stride[!axis];
        window.after[axis] = WN_MAX(0, wn_window_span(&window, axis) - window.before[axis] -
                                           wn_extent(node->inputs[0], axis));
        if (wn_extent(node->inputs[0], axis) + window.before[axis] + window.after[axis] >=
            wn_window_span(&window, axis) + window.stride[axis])
            wn_window_of(node, &window); /* A second window would fit. */
    }
    return window;
}

bool wn_window_is_dilated(const wn_window *window) {
    return wn_window_span(window, 0) > window->kernel[0] ||
           wn_window_span(window, 1) > window->kernel[1];
}

bool wn_window_strides_too_far(const wn_window *window, int64_t limit) {
    if (wn_window_is_dilated(window))
        return window->stride[0] * window->stride[1] > 1 &&
               WN_MAX(wn_window_span(window, 0), wn_window_span(window, 1)) > limit;
    return window->stride[1] == 2 && window->kernel[0] == 1 && window->kernel[1] > limit;
}

bool wn_dilates_too_far(const wn_node *conv, int64_t limit) {
    wn_window window;
    if (wn_is_sequence_conv(conv, &window))
        limit *= limit; /* The driver wraps one row into a square. */
    wn_window_of(conv, &window);
    for (int axis = 0; axis < 2; axis++)
        if (window.rate[axis] > 1 && wn_window_span(&window, axis) > limit)
            return true;
    return false;
}

bool wn_dilates_evenly(const wn_node *conv) {
    enum { HIGHEST_RATE = 18 }; /* The driver takes half a MiB for each pair of phases. */
    wn_window window;
    wn_window_of(conv, &window);
    const wn_value *x = conv->inputs[0];
    if (window.rate[0] > HIGHEST_RATE || (x->type == WAVENN_I16 && wn_is_depthwise(conv)))
        return false;
    int64_t padding = window.before[0];
    return x->shape.dims[0] == 1 && window.kernel[0] == window.kernel[1] &&
           window.rate[0] == window.rate[1] && window.before[1] == padding &&
           window.after[0] == padding && window.after[1] == padding;
}

void wn_window_set(wn_graph *graph, wn_node *node, const wn_window *window) {
    if (!node || !node->inputs[0])
        return;
    size_t count = node->inputs[0]->shape.rank == 3 ? 1 : 2, first = 2 - count;
    int64_t pads[4];
    for (size_t i = 0; i < count; i++) {
        pads[i] = window->before[first + i];
        pads[count + i] = window->after[first + i];
    }
    wn_node_set(graph, node, WN_INT_ARRAY("kernel_shape", window->kernel + first, count));
    wn_node_set(graph, node, WN_INT_ARRAY("strides", window->stride + first, count));
    wn_node_set(graph, node, WN_INT_ARRAY("dilations", window->rate + first, count));
    wn_node_set(graph, node, WN_INT_ARRAY("pads", pads, 2 * count));
}

wn_value *wn_emit_window(wn_graph *graph, wn_op op, wn_operands inputs, const wn_window *window,
                         const wn_attr *attrs) {
    wn_node *node = wn_graph_node(graph, op, inputs.items, inputs.count, 1);
    wn_window_set(graph, node, window);
    for (; attrs && attrs->name; attrs++)
        wn_node_set(graph, node, *attrs);
    return !graph->failure && wn_graph_note(graph, wn_infer(graph, node)) ? node->outputs[0] : NULL;
}

wn_value *wn_emit_depthwise(wn_graph *graph, wn_value *x, const wn_window *window, double weight) {
    if (!x)
        return NULL;
    int64_t channels = x->shape.dims[1];
    wn_shape shape = x->shape.rank == 3
                         ? WN_SHAPE(channels, 1, window->kernel[1])
                         : WN_SHAPE(channels, 1, window->kernel[0], window->kernel[1]);
    double *taps = wn_zero_reals(graph, shape);
    for (size_t i = 0; taps && i < wn_shape_count(&shape); i++)
        taps[i] = weight;
    return wn_emit_window(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, taps)),
                          window, WN_ATTRS(WN_INTS("group", channels)));
}

bool wn_is_map(const wn_value *value) {
    return (value->shape.rank == 3 || value->shape.rank == 4) && wn_is_real(value) &&
           value->quant.count <= 1 && wn_shape_count(&value->shape);
}

unsigned wn_reduced_axes(const wn_node *node, wn_value **x) {
    int rank = (*x)->shape.rank;
    unsigned axes = 0, before = 0;
    if (wn_op_info(node->op)->family == WN_FAMILY_WINDOW)
        return (1u << rank) - 4;
    const wn_value *list = node->inputs[1];
    for (size_t i = 0; i < wn_shape_count(&list->shape); i++)
        axes |= 1u << ((const int64_t *)list->data)[i];
    const wn_node *transpose = (*x)->producer;
    if (!transpose || transpose->op != WN_OP_Transpose)
        return axes;
    for (int64_t axis = 0, last = -1; axis < rank; axis++) {
        int64_t from = wn_node_int_at(transpose, "perm", (size_t)axis, 0);
        if (axes >> axis & 1)
            before |= 1u << from;
        else if (from < last)
            return axes;
        else
            last = from;
    }
    *x = transpose->inputs[0];
    return before;
}

int64_t wn_extent(const wn_value *value, int axis) {
    return value->shape.rank == 3 && axis == 0 ? 1
                                               : value->shape.dims[value->shape.rank - 2 + axis];
}

wn_value *wn_as_plane(wn_graph *graph, wn_value *x) {
    if (!x)
        return NULL;
    const int64_t *dims = x->shape.dims;
    return wn_reshaped(graph, x, WN_SHAPE(dims[0], dims[1], wn_extent(x, 0), wn_extent(x, 1)));
}

wn_value *wn_padded_plane(wn_graph *graph, wn_value *x, const int64_t *before,
                          const int64_t *lengths) {
    int64_t amounts[8] = {0}, total = 0;
    x = wn_as_plane(graph, x);
    for (int axis = 0; x && axis < 2; axis++) {
        total += amounts[2 + axis] = before[axis];
        total += amounts[6 + axis] = WN_MAX(0, lengths[axis] - before[axis] - wn_extent(x, axis));
    }
    if (total)
        x = WN_EMIT(graph, WN_OP_Pad, WN_IN(x, wn_graph_ints(graph, amounts, WN_COUNT(amounts))));
    return wn_part_of(graph, wn_part_of(graph, x, 2, 0, lengths[0]), 3, 0, lengths[1]);
}

bool wn_is_plain_conv(const wn_node *node) {
    if (!node || node->op != WN_OP_Conv)
        return false;
    const wn_value *bias = wn_node_input(node, 2);
    return node->inputs[0]->shape.rank <= 4 && node->inputs[1]->data && (!bias || bias->data);
}

bool wn_is_dense_conv(const wn_node *node) {
    return wn_is_plain_conv(node) && wn_node_int(node, "group", 1) == 1 &&
           wn_type_is_float(node->inputs[1]->type) && wn_shape_count(&node->inputs[1]->shape);
}

bool wn_is_depthwise(const wn_node *node) {
    int64_t groups = wn_node_int(node, "group", 1);
    return node->op == WN_OP_Conv && groups > 1 && groups == node->inputs[0]->shape.dims[1];
}

double wn_pad_constant(const wn_node *pad) {
    const wn_value *fill = wn_node_input(pad, 2);
    if (strcmp(wn_node_text(pad, "mode", "constant"), "constant") != 0 || (fill && !fill->data))
        return NAN;
    return fill && wn_shape_count(&fill->shape) ? wn_real_at(fill, 0) : 0;
}

bool wn_pads_plane_with_zeros(const wn_node *pad) {
    if (!pad || pad->op != WN_OP_Pad || !wn_is_map(pad->inputs[0]))
        return false;
    const int64_t *amounts = pad->inputs[1]->data;
    int rank = pad->inputs[0]->shape.rank;
    for (int i = 0; i < 2 * rank; i++)
        if (amounts[i] < 0 || (amounts[i] && i % rank < 2))
            return false;
    return wn_pad_constant(pad) == 0 && wn_same_storage(pad->inputs[0], pad->outputs[0]);
}

void wn_window_add_padding(wn_window *window, const wn_node *pad) {
    const int64_t *amounts = pad->inputs[1]->data;
    int rank = pad->inputs[0]->shape.rank;
    for (int axis = 4 - rank; axis < 2; axis++) {
        window->before[axis] += amounts[rank - 2 + axis];
        window->after[axis] += amounts[2 * rank - 2 + axis];
    }
}

bool wn_is_sequence_conv(const wn_node *node, wn_window *out_window) {
    return wn_is_plain_conv(node) && wn_is_map(node->inputs[0]) && wn_window_of(node, out_window) &&
           wn_extent(node->inputs[0], 0) == 1 && !out_window->before[0] && !out_window->after[0];
}

wn_value *wn_wrapped_weights(wn_graph *graph, const wn_value *weights, const wn_window *window,
                             int64_t lead) {
    wn_shape shape = WN_SHAPE(weights->shape.dims[0], weights->shape.dims[1], window->kernel[0],
                              window->kernel[1]);
    wn_value *plane = wn_zeros_like(graph, weights, shape, 0);
    size_t taps = (size_t)wn_extent(weights, 1), places = (size_t)(shape.dims[2] * shape.dims[3]);
    for (size_t i = 0; i < wn_shape_count(&weights->shape); i++)
        wn_copy_element(plane, i / taps * places + (size_t)lead + i % taps, weights, i);
    return plane;
}
