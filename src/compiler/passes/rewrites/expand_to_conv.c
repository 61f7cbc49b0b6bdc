/* An Expand becomes convolutions of ones. A kernel of k taps, padded by k - 1 on both sides,
 * repeats a single row k times, and several in turn reach any count.
 *
 * taps: the most that such a kernel may have. */
#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { MOST_CHANNELS = 2048 };

static wn_value *repeat_as_channels(wn_graph *graph, wn_value *x, wn_run_of_axes run) {
    wn_shape shape = WN_SHAPE(run.length, 1, 1, 1);
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < run.length; i++)
        ones[i] = 1;
    wn_value *plane = wn_reshaped(graph, x, wn_plane_for(1, run.inner));
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(plane, wn_weights_for(graph, x, shape, ones)));
}

static wn_value *repeat_by_kernel(wn_graph *graph, wn_value *x, wn_run_of_axes run) {
    int axis = run.inner == 1;
    wn_window window = wn_unit_window();
    window.kernel[axis] = run.length;
    window.before[axis] = window.after[axis] = run.length - 1;
    wn_shape shape = axis ? WN_SHAPE(1, 1, run.outer, 1) : WN_SHAPE(1, run.outer, 1, run.inner);
    return wn_emit_depthwise(graph, wn_reshaped(graph, x, shape), &window, 1);
}

/* `x` has the run's outer and inner elements. The result may have any shape. */
static wn_value *repeat(wn_graph *graph, wn_value *x, wn_run_of_axes run, int64_t taps) {
    if (run.length == 1 || !x)
        return x;
    if (run.outer == 1 && run.inner > 1 && run.length <= MOST_CHANNELS)
        return wn_stored_like(repeat_as_channels(graph, x, run), x);
    int64_t rows = wn_largest_divisor(run.length, taps), each = run.length / rows;
    if (rows == 1) {
        wn_value *more =
            repeat(graph, x, (wn_run_of_axes){run.outer, run.length + 1, run.inner}, taps);
        more = wn_reshaped(graph, more, WN_SHAPE(run.outer, run.length + 1, run.inner));
        return wn_cut_along(graph, more, 1, 0, run.length);
    }
    wn_value *row = repeat(graph, x, (wn_run_of_axes){run.outer, each, run.inner}, taps);
    return wn_stored_like(
        repeat_by_kernel(graph, row, (wn_run_of_axes){run.outer, rows, each * run.inner}), x);
}

static bool fits(const wn_node *node, int taps) {
    if (node->op != WN_OP_Expand)
        return false;
    const wn_value *x = node->inputs[0];
    return taps > 2 && !x->data && wn_is_real(x) && x->quant.count <= 1 &&
           wn_same_storage(x, node->outputs[0]) && wn_shape_count(&node->outputs[0]->shape);
}

static void apply(wn_graph *graph, wn_node *node, int taps) {
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    wn_shape now = y->shape;
    for (int axis = 0, own = x->shape.rank - now.rank; axis < now.rank; axis++, own++)
        now.dims[axis] = own < 0 ? 1 : x->shape.dims[own];
    for (int end = now.rank, first; end > 0; end = WN_MIN(first, end - 1)) {
        for (first = end; first > 0 && now.dims[first - 1] == 1; first--)
            now.dims[first - 1] = y->shape.dims[first - 1];
        x = repeat(graph, x, wn_axes_run(&now, first, end), taps);
    }
    wn_graph_replace(graph, y, wn_reshaped(graph, x, y->shape));
}

const wn_rewrite wn_rewrite_expand_to_conv = {"expand_to_conv", fits, apply, .option_name = "taps"};
