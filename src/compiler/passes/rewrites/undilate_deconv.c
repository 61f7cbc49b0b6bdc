/* The NPU's transposed convolution has no dilation, so its gaps become taps of zero. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { MOST_TAPS = 256 };

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    return node->op == WN_OP_ConvTranspose && node->inputs[1]->data &&
           wn_window_of(node, &window) && window.rate[0] * window.rate[1] > 1 &&
           wn_window_span(&window, 0) <= MOST_TAPS / wn_window_span(&window, 1);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    const wn_value *old = node->inputs[1];
    wn_window given;
    wn_window_of(node, &given);
    wn_window filled = given;
    wn_shape shape = old->shape;
    for (int axis = 0; axis < 2; axis++) {
        filled.kernel[axis] = wn_window_span(&given, axis);
        filled.rate[axis] = 1;
        if (shape.rank + axis > 3)
            shape.dims[shape.rank - 2 + axis] = filled.kernel[axis];
    }
    wn_value *weights = wn_zeros_like(graph, old, shape, old->quant.axis);
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&old->shape); i++) {
        int64_t line = i / given.kernel[1], pair = line / given.kernel[0];
        int64_t row = pair * filled.kernel[0] + line % given.kernel[0] * given.rate[0];
        wn_copy_element(weights,
                        (size_t)(row * filled.kernel[1] + i % given.kernel[1] * given.rate[1]), old,
                        (size_t)i);
    }
    wn_node_set_input(graph, node, 1, weights);
    wn_window_set(graph, node, &filled);
}

const wn_rewrite wn_rewrite_undilate_deconv = {"undilate_deconv", fits, apply};
