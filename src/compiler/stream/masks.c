/* An additive mask is 0 inside the sequence and WN_MASKED outside, so a ReLU after it gives zero.
 */
#include "compiler/stream/masks.h"

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

/* How far to look among the terms of a sum, such as a residual and a bias. */
enum { DEEPEST_SUM = 3 };

wn_value *wn_mask_input(wn_graph *graph, wn_stream_mask mask, wn_type type, wn_shape shape) {
    wn_value *input = wn_graph_input(graph, mask.name, type, shape);
    wn_stream_describe(graph, input, false, mask.port);
    return input;
}

wn_value *wn_mask_by_selecting(wn_graph *graph, wn_stream_mask mask, wn_value *value) {
    wn_shape shape = value->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == mask.port.timing.axis ? shape.dims[axis] : 1;
    wn_value *inside = wn_mask_input(graph, mask, WAVENN_BOOL, shape);
    wn_value *zero = wn_graph_constant(graph, value->type, (wn_shape){0}, NULL);
    return WN_EMIT(graph, WN_OP_Where, WN_IN(inside, value, zero));
}

static bool is_pointwise_conv(const wn_node *node) {
    wn_window window;
    if (!wn_is_plain_conv(node) || wn_node_int(node, "group", 1) != 1 ||
        !wn_window_of(node, &window))
        return false;
    return window.kernel[0] * window.kernel[1] * window.stride[0] * window.stride[1] == 1 &&
           !wn_window_most_padding(&window);
}

/* A 1x1 convolution that is a term of `sum`, and that nothing else reads. */
static wn_node *pointwise_term(const wn_value *sum, int depth) {
    wn_node *conv = wn_sole_producer(sum, WN_OP_Conv), *add = wn_sole_producer(sum, WN_OP_Add);
    if (conv)
        return is_pointwise_conv(conv) ? conv : NULL;
    for (size_t i = 0; add && depth && !conv && i < add->input_count; i++)
        if (wn_shape_equal(&add->inputs[i]->shape, &sum->shape))
            conv = pointwise_term(add->inputs[i], depth - 1);
    return conv;
}

/* The mask becomes one more input channel, with a weight of 1. That costs an NPU next to nothing,
 * where an Add would take a mask as large as the value. */
static void add_as_channel(wn_graph *graph, wn_stream_mask mask, wn_node *conv) {
    wn_value *x = conv->inputs[0], *weights = conv->inputs[1];
    wn_shape one_channel = x->shape, wider = weights->shape;
    size_t channels = (size_t)wider.dims[1]++;
    one_channel.dims[1] = 1;
    wn_value *extended = wn_graph_constant(graph, weights->type, wider, NULL);
    for (size_t i = 0; extended && i < wn_shape_count(&wider); i++) {
        size_t filter = i / (channels + 1), channel = i % (channels + 1);
        wn_element_store(weights->type, (void *)extended->data, i,
                         channel < channels ? wn_real_at(weights, filter * channels + channel) : 1);
    }
    wn_graph_edit_at(graph, conv);
    wn_value *input = wn_mask_input(graph, mask, x->type, one_channel);
    wn_node_set_input(graph, conv, 0,
                      WN_EMIT(graph, WN_OP_Concat, WN_IN(x, input), WN_INTS("axis", 1)));
    wn_node_set_input(graph, conv, 1, extended);
}

static void add_before_relu(wn_graph *graph, wn_stream_mask mask, wn_node *relu) {
    wn_value *sum = relu->inputs[0];
    wn_node *conv = pointwise_term(sum, DEEPEST_SUM), *cursor = graph->cursor;
    if (conv) {
        add_as_channel(graph, mask, conv);
    } else {
        wn_graph_edit_at(graph, relu);
        wn_value *input = wn_mask_input(graph, mask, sum->type, sum->shape);
        wn_node_set_input(graph, relu, 0, WN_EMIT(graph, WN_OP_Add, WN_IN(sum, input)));
    }
    wn_graph_edit_at(graph, cursor);
}

static wn_value *relu_of(wn_graph *graph, wn_op op, wn_value *a, wn_value *b) {
    return WN_EMIT(graph, WN_OP_Relu, WN_IN(WN_EMIT(graph, op, WN_IN(a, b))));
}

wn_value *wn_mask_by_adding(wn_graph *graph, wn_stream_mask mask, wn_value *value) {
    if (value->producer && value->producer->op == WN_OP_Relu) {
        add_before_relu(graph, mask, value->producer);
        return value;
    }
    wn_value *input = wn_mask_input(graph, mask, value->type, value->shape);
    wn_value *positive = relu_of(graph, WN_OP_Add, value, input);
    wn_value *negative = relu_of(graph, WN_OP_Sub, input, value);
    return WN_EMIT(graph, WN_OP_Sub, WN_IN(positive, negative));
}
