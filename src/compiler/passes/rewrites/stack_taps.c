/* Some chips give a convolution to the shader core if its kernel reaches far along a sequence.
 * Shifted copies of the sequence are stacked as rows instead, and the kernel is wrapped to match,
 * so the sum is still rounded only once.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { MOST_ROWS = 255 };

/* The taps with zeros between them, in place of a dilation. */
static const wn_value *spaced(wn_graph *graph, const wn_value *weights, const wn_window *window) {
    size_t taps = (size_t)window->kernel[1], span = (size_t)wn_window_span(window, 1);
    wn_shape shape = WN_SHAPE(weights->shape.dims[0], weights->shape.dims[1], (int64_t)span);
    wn_value *wide = wn_zeros_like(graph, weights, shape, 0);
    for (size_t i = 0; i < wn_shape_count(&weights->shape); i++)
        wn_copy_element(wide, i / taps * span + i % taps * (size_t)window->rate[1], weights, i);
    return wide;
}

/* Row r of `wrapped` reads the sequence r * `shift` elements on. */
static wn_value *stack(wn_graph *graph, const wn_node *conv, const wn_window *window,
                       const wn_value *weights, const wn_window *wrapped, int64_t shift) {
    wn_value *x = conv->inputs[0], *y = conv->outputs[0], *shifted[MOST_ROWS];
    int64_t rows = wrapped->kernel[0], last = (rows - 1) * shift;
    int64_t after = window->after[1] + last + wrapped->kernel[1] - wn_window_span(window, 1);
    int64_t length = window->before[1] + wn_extent(x, 1) + after - last;
    if (!weights)
        return NULL;
    x = wn_padded_plane(graph, x, window->before, (const int64_t[]){1, length + last});
    for (int64_t row = 0; row < rows; row++)
        shifted[row] = wn_part_of(graph, x, 3, row * shift, length);
    x = wn_joined(graph, (wn_operands){shifted, (size_t)rows}, 2);
    x = wn_emit_window(
        graph, WN_OP_Conv,
        WN_IN(x, wn_wrapped_weights(graph, weights, wrapped, 0), wn_node_input(conv, 2)), wrapped,
        WN_ATTRS(WN_INTS("group", wn_node_int(conv, "group", 1))));
    return wn_reshaped(graph, wn_stored_like(x, y), y->shape);
}

static wn_value *shortened(wn_graph *graph, const wn_node *conv, const wn_window *window,
                           int64_t limit) {
    int64_t span = wn_window_span(window, 1), rows = (span + limit - 1) / limit;
    wn_window wrapped = {{window->kernel[1], 1}, {1, window->stride[1]}, {1, 1}};
    if (window->kernel[1] <= WN_MIN(rows, limit))
        return stack(graph, conv, window, conv->inputs[1], &wrapped, window->rate[1]);
    wrapped.kernel[0] = rows;
    wrapped.kernel[1] = (span + rows - 1) / rows;
    return rows > limit ? NULL
                        : stack(graph, conv, window, spaced(graph, conv->inputs[1], window),
                                &wrapped, wrapped.kernel[1]);
}

static bool fits(const wn_node *node, int limit) {
    wn_window window;
    return wn_is_sequence_conv(node, &window) && wn_window_span(&window, 1) > limit;
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_window window;
    wn_window_of(node, &window);
    wn_graph_replace(graph, node->outputs[0],
                     shortened(graph, node, &window, WN_MIN(limit, MOST_ROWS)));
}

const wn_rewrite wn_rewrite_stack_taps = {"stack_taps", fits, apply, .option_name = "kernel"};
