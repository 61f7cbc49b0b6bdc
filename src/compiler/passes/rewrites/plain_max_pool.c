/* Every maximum over a plane becomes a MaxPool that steps by one or two, as the NN engine's does.
 * Any other stride is taken afterwards, by a one-tap convolution. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

static wn_value *global_maximum(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    if (wn_reduced_axes(node, &x) != (x->shape.rank == 3 ? 4u : 12u))
        return NULL;
    wn_window window = wn_unit_window();
    for (int axis = 0; axis < 2; axis++)
        window.kernel[axis] = wn_extent(x, axis);
    wn_value *maximum = wn_emit_window(graph, WN_OP_MaxPool, WN_IN(x), &window, NULL);
    return wn_reshaped(graph, wn_stored_like(maximum, node->outputs[0]), node->outputs[0]->shape);
}

/* Where the last window ends along an axis of the input. */
static int64_t reach_of(const wn_node *pool, int axis) {
    wn_window window;
    wn_window_of(pool, &window);
    return (wn_extent(pool->outputs[0], axis) - 1) * window.stride[axis] +
           wn_window_span(&window, axis) - window.before[axis];
}

/* Whether rows after the last window must go. With padding before them the driver allocates without
 * end, and after a single window they keep its stride from being one that the driver takes. */
static bool leaves_rows(const wn_node *pool, const wn_window *window, int axis) {
    return (window->before[axis] || wn_extent(pool->outputs[0], axis) == 1) &&
           reach_of(pool, axis) < wn_extent(pool->inputs[0], axis);
}

static wn_value *emit_pool(wn_graph *graph, const wn_node *node, const wn_window *window) {
    wn_value *x = node->inputs[0];
    for (int rank = x->shape.rank, axis = 4 - rank; axis < 2; axis++)
        if (leaves_rows(node, window, axis))
            x = wn_part_of(graph, x, rank - 2 + axis, 0, reach_of(node, axis));
    return wn_emit_window(graph, WN_OP_MaxPool, WN_IN(x), window, NULL);
}

static wn_value *pool_then_step(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    wn_window window, step = wn_unit_window();
    wn_window_of(node, &window);
    int64_t strides[2];
    for (int axis = 0; axis < 2; axis++) {
        strides[axis] = window.stride[wn_extent(y, axis) == 1 ? !axis : axis];
        window.after[axis] = WN_MAX(0, reach_of(node, axis) - wn_extent(x, axis));
        if (reach_of(node, axis) < 1)
            return NULL;
    }
    if (window.kernel[0] * window.kernel[1] == 1 && !wn_window_most_padding(&window))
        return wn_stored_like(wn_emit_depthwise(graph, x, &window, 1), y);
    /* The driver refuses to stride most larger windows. */
    int64_t longest = WN_MAX(window.kernel[0], window.kernel[1]) > 3 ? 1 : 2;
    if ((strides[0] == strides[1] && strides[0] <= longest) ||
        wn_extent(y, 0) * wn_extent(y, 1) == 1 ||
        (window.kernel[0] != window.kernel[1] && wn_extent(x, 0) > 1))
        return leaves_rows(node, &window, 0) || leaves_rows(node, &window, 1)
                   ? wn_stored_like(emit_pool(graph, node, &window), y)
                   : NULL;
    int64_t own = strides[0] % 2 || strides[1] % 2 ? 1 : longest;
    for (int axis = 0; axis < 2; axis++)
        if (window.stride[axis] % own == 0) {
            step.stride[axis] = window.stride[axis] / own;
            window.stride[axis] = own;
        }
    wn_value *dense = emit_pool(graph, node, &window);
    for (int axis = 4 - y->shape.rank; axis < 2; axis++)
        dense = wn_part_of(graph, dense, y->shape.rank - 2 + axis, 0,
                           (wn_extent(y, axis) - 1) * step.stride[axis] + 1);
    return wn_stored_like(wn_emit_depthwise(graph, dense, &step, 1), y);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    bool reduces = node->op == WN_OP_GlobalMaxPool || node->op == WN_OP_ReduceMax;
    return (reduces || (node->op == WN_OP_MaxPool && wn_selects(node))) &&
           wn_is_map(node->inputs[0]);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0],
                     node->op == WN_OP_MaxPool ? pool_then_step(graph, node)
                                               : global_maximum(graph, node));
}

const wn_rewrite wn_rewrite_plain_max_pool = {"plain_max_pool", fits, apply};
