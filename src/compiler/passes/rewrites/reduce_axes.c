/* A float mean, sum, maximum or minimum over any axes is taken for each run of them in turn: by a
 * 1x1 convolution, or over the plane of a map, which mean_to_conv and plain_max_pool take. */
#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/window.h"

enum { WIDEST_POOL = 32 };

static wn_value *sum_of_channels(wn_graph *graph, wn_value *map, int64_t count, double weight) {
    double *weights = wn_zero_reals(graph, WN_SHAPE(count));
    if (!map || !weights)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        weights[i] = weight;
    wn_shape lane = map->shape;
    lane.dims[1] = 1;
    return wn_emit_mix(graph, lane, WN_IN(map), 1, weights, 0);
}

/* The larger of each two neighbours: one fewer, with the same maximum. */
static wn_value *shortened(wn_graph *graph, wn_value *x, int64_t rows, int64_t length) {
    wn_window window = wn_unit_window();
    window.kernel[1] = 2;
    x = wn_reshaped(graph, x, WN_SHAPE(1, rows, 1, length));
    return wn_emit_window(graph, WN_OP_MaxPool, WN_IN(x), &window, NULL);
}

/* A max pool is square, so a long row is folded, and taken in steps. The driver refuses some pools
 * of a pool's reshaped result, but not of its copy. */
static wn_value *maximum_of_rows(wn_graph *graph, wn_value *x, int64_t rows, int64_t length,
                                 int64_t side) {
    while (length > 1) {
        int64_t width = wn_largest_divisor(length, side);
        if (width == 1 && length > WIDEST_POOL) {
            x = shortened(graph, x, rows, length--);
        } else {
            width = width > 1 ? width : length;
            int64_t height = wn_largest_divisor(length / width, side);
            length /= width * height;
            x = wn_reshaped(graph, x, WN_SHAPE(1, rows * length, height, width));
            x = WN_EMIT(graph, WN_OP_GlobalMaxPool, WN_IN(x));
        }
        if (length > 1)
            x = wn_emit_times(graph, x, 1);
    }
    return x;
}

/* The result may have any shape. */
static wn_value *reduce_run(wn_graph *graph, wn_op op, wn_value *x, wn_run_of_axes run,
                            int64_t side) {
    if (run.length == 1)
        return x;
    bool sums = op == WN_OP_ReduceMean || op == WN_OP_ReduceSum;
    if (sums && run.inner > 1)
        return sum_of_channels(graph, wn_run_as_channels(graph, x, run), run.length,
                               op == WN_OP_ReduceSum ? 1 : 1 / (double)run.length);
    x = wn_reshaped(graph, x, WN_SHAPE(1, run.outer, run.length, run.inner));
    x = wn_transposed(graph, x, (const int64_t[]){0, 1, 3, 2});
    int64_t rows = run.outer * run.inner;
    return sums ? WN_EMIT(graph, op,
                          WN_IN(wn_reshaped(graph, x, WN_SHAPE(1, rows, run.length)),
                                wn_graph_ints(graph, (const int64_t[]){2}, 1)))
                : maximum_of_rows(graph, x, rows, run.length, side);
}

static bool fits(const wn_node *node, int side) {
    bool sums = node->op == WN_OP_ReduceMean || node->op == WN_OP_ReduceSum;
    if ((!sums && node->op != WN_OP_ReduceMax && node->op != WN_OP_ReduceMin) ||
        !wn_is_float_activation(node->inputs[0]) || !wn_is_float_activation(node->outputs[0]))
        return false;
    wn_value *x = node->inputs[0];
    unsigned axes = wn_reduced_axes(node, &x), plane = x->shape.rank == 3 ? 4 : 12;
    bool is_taken =
        wn_is_map(x) && x->shape.dims[0] == 1 && sums && (axes == plane || axes == 2 || axes == 8);
    return side > 1 &&
           (!is_taken || wn_shape_count(&x->shape) == wn_shape_count(&node->outputs[0]->shape));
}

/* A minimum is the maximum of the negatives. */
static wn_value *signed_for(wn_graph *graph, const wn_node *node, wn_value *x) {
    return node->op == WN_OP_ReduceMin ? wn_emit_times(graph, x, -1) : x;
}

static void apply(wn_graph *graph, wn_node *node, int side) {
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    unsigned axes = wn_reduced_axes(node, &x);
    wn_shape now = x->shape;
    x = signed_for(graph, node, x);
    for (int end = now.rank, first; end > 0; end = WN_MIN(first, end - 1)) {
        for (first = end; first > 0 && (axes >> (first - 1) & 1 || now.dims[first - 1] == 1);)
            first--;
        x = reduce_run(graph, node->op, x, wn_axes_run(&now, first, end), side);
        for (int axis = first; axis < end; axis++)
            now.dims[axis] = 1;
    }
    wn_graph_replace(graph, y, wn_reshaped(graph, signed_for(graph, node, x), y->shape));
}

const wn_rewrite wn_rewrite_reduce_axes = {"reduce_axes", fits, apply, .option_name = "kernel"};
