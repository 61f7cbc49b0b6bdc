/* The driver refuses most long strides on a sequence, as in a short-time Fourier transform. The
 * sequence is cut into frames of one stride, whose samples become channels, and the convolution
 * then steps from frame to frame. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { SHORTEST_STRIDE = 5 };

static wn_value *frame_weights(wn_graph *graph, const wn_value *weights, int64_t stride,
                               int64_t frames) {
    wn_shape shape = WN_SHAPE(weights->shape.dims[0], weights->shape.dims[1] * stride, frames);
    wn_value *framed = wn_zeros_like(graph, weights, shape, 0);
    int64_t taps = wn_extent(weights, 1);
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&weights->shape); i++) {
        int64_t tap = i % taps, channel = i / taps * stride + tap % stride;
        wn_copy_element(framed, (size_t)(channel * frames + tap / stride), weights, (size_t)i);
    }
    return framed;
}

static wn_value *frame(wn_graph *graph, const wn_node *conv, const wn_window *window) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    int64_t batch = x->shape.dims[0], channels = x->shape.dims[1], length = wn_extent(x, 1);
    int64_t stride = window->stride[1], span = (window->kernel[1] + stride - 1) / stride;
    int64_t frames = wn_extent(y, 1) + span - 1;
    int64_t after = frames * stride - window->before[1] - length;
    x = wn_reshaped(graph, x, WN_SHAPE(batch, channels, length));
    if (window->before[1] || after > 0) {
        int64_t amounts[] = {0, 0, window->before[1], 0, 0, WN_MAX(after, 0)};
        x = WN_EMIT(graph, WN_OP_Pad, WN_IN(x, wn_graph_ints(graph, amounts, WN_COUNT(amounts))));
    }
    x = wn_part_of(graph, x, 2, 0, frames * stride);
    x = wn_reshaped(graph, x, WN_SHAPE(batch, channels, frames, stride));
    x = wn_transposed(graph, x, (const int64_t[]){0, 1, 3, 2});
    x = wn_reshaped(graph, x, WN_SHAPE(batch, channels * stride, frames));
    x = WN_EMIT(
        graph, WN_OP_Conv,
        WN_IN(x, frame_weights(graph, conv->inputs[1], stride, span), wn_node_input(conv, 2)));
    return wn_reshaped(graph, wn_stored_like(x, y), y->shape);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    return wn_is_sequence_conv(node, &window) && window.stride[1] >= SHORTEST_STRIDE &&
           window.rate[1] == 1 && window.stride[1] <= wn_extent(node->inputs[0], 1) &&
           wn_node_int(node, "group", 1) == 1;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_window window;
    wn_window_of(node, &window);
    wn_graph_replace(graph, node->outputs[0], frame(graph, node, &window));
}

const wn_rewrite wn_rewrite_frame_stride = {"frame_stride", fits, apply};
