/* Average pools, and means and sums over the plane or the channels, become convolutions with fixed
 * weights. The Wave's driver refuses a 13x13 average pool, and makes a convolution of smaller ones
 * itself, so no average pool is ever sent to it.
 *
 * kernel: the most taps along a side of a kernel. */
#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

/* The NN engine takes five times as long for a whole plane at once. Integers would round twice. */
static bool sums_columns_first(const wn_value *x) {
    enum { FEWEST_ELEMENTS = 8192 };
    return !x->quant.count && WN_MIN(wn_extent(x, 0), wn_extent(x, 1)) > 2 &&
           wn_shape_count(&x->shape) >= FEWEST_ELEMENTS;
}

/* The sum over the plane times `factor`. Order does not matter to a sum, so a large plane is viewed
 * as a few long rows, again and again. Partial results are means, which stay in the input's range.
 */
static wn_value *reduce_plane(wn_graph *graph, wn_value *x, double factor, int64_t limit) {
    int64_t batch = x->shape.dims[0], channels = x->shape.dims[1];
    while (x) {
        wn_window window = wn_unit_window();
        int64_t count = wn_extent(x, 0) * wn_extent(x, 1);
        if (wn_extent(x, 0) <= limit && wn_extent(x, 1) <= limit) {
            if (sums_columns_first(x)) {
                wn_window column = window;
                column.kernel[0] = wn_extent(x, 0);
                factor *= (double)column.kernel[0];
                if (!(x = wn_emit_depthwise(graph, x, &column, 1.0 / (double)column.kernel[0])))
                    return NULL;
            }
            window.kernel[0] = wn_extent(x, 0);
            window.kernel[1] = wn_extent(x, 1);
            return wn_emit_depthwise(graph, x, &window, factor);
        }
        int64_t rows = wn_largest_divisor(count, limit);
        if (rows == 1)
            window.after[1] = limit - count % limit;
        window.kernel[0] = rows;
        x = wn_reshaped(graph, x, WN_SHAPE(batch, channels, rows, count / rows));
        x = wn_emit_depthwise(graph, x, &window, 1.0 / (double)rows);
        factor *= (double)rows;
    }
    return NULL;
}

/* What the window at `index` of the output is divided by, along one axis. */
static int64_t divisor_at(const wn_node *pool, const wn_window *window, int axis, int64_t index) {
    int64_t low = 0, high = wn_extent(pool->inputs[0], axis), count = 0;
    if (wn_node_int(pool, "count_include_pad", 0)) {
        low -= window->before[axis];
        high += window->after[axis];
    }
    for (int64_t tap = 0; tap < window->kernel[axis]; tap++) {
        int64_t at = index * window->stride[axis] - window->before[axis] + tap * window->rate[axis];
        count += at >= low && at < high;
    }
    return count;
}

/* How many windows from `first` on have the same divisor. */
static int64_t run_at(const wn_node *pool, const wn_window *window, int axis, int64_t first) {
    int64_t end = first + 1, divisor = divisor_at(pool, window, axis, first);
    while (end < wn_extent(pool->outputs[0], axis) &&
           divisor_at(pool, window, axis, end) == divisor)
        end++;
    return end - first;
}

/* The part of `x` that some windows see along an axis. Sets the padding that they need. */
static wn_value *seen_by(wn_graph *graph, wn_value *x, wn_window *window, int axis, int64_t first,
                         int64_t count) {
    if (!x || (x->shape.rank == 3 && axis == 0))
        return x;
    int64_t extent = wn_extent(x, axis), low = first * window->stride[axis] - window->before[axis];
    int64_t high = low + (count - 1) * window->stride[axis] + wn_window_span(window, axis);
    window->before[axis] = WN_MAX(0, -low);
    window->after[axis] = WN_MAX(0, high - extent);
    low = WN_MAX(low, 0);
    high = high > extent - window->stride[axis] ? extent : high;
    return wn_part_of(graph, x, x->shape.rank - 2 + axis, low, high - low);
}

/* One convolution for each box of windows that share a divisor: just one, unless padding is left
 * out of the count. */
static wn_value *pool_in_boxes(wn_graph *graph, const wn_node *pool, const wn_window *window) {
    const wn_value *y = pool->outputs[0];
    int64_t height = wn_extent(y, 0), width = wn_extent(y, 1);
    wn_value **bands = wn_graph_alloc(graph, (size_t)(height + width), sizeof(wn_value *));
    size_t band_count = 0;
    for (int64_t top = 0, rows; bands && top < height; top += rows) {
        wn_value **boxes = bands + height;
        size_t box_count = 0;
        rows = run_at(pool, window, 0, top);
        for (int64_t left = 0, columns; left < width; left += columns) {
            columns = run_at(pool, window, 1, left);
            wn_window part = *window;
            wn_value *seen = seen_by(graph, pool->inputs[0], &part, 0, top, rows);
            seen = seen_by(graph, seen, &part, 1, left, columns);
            int64_t divisor = divisor_at(pool, window, 0, top) * divisor_at(pool, window, 1, left);
            boxes[box_count++] =
                wn_stored_like(wn_emit_depthwise(graph, seen, &part, 1.0 / (double)divisor), y);
        }
        bands[band_count++] = wn_joined(graph, (wn_operands){boxes, box_count}, y->shape.rank - 1);
    }
    return wn_joined(graph, (wn_operands){bands, band_count}, 2);
}

static wn_value *pool(wn_graph *graph, const wn_node *node, int64_t limit) {
    wn_value *x = node->inputs[0];
    wn_window window;
    if (!wn_window_of(node, &window))
        return NULL;
    bool is_global = !wn_window_most_padding(&window);
    for (int axis = 0; axis < 2; axis++) {
        is_global &= window.kernel[axis] == wn_extent(x, axis);
        if (WN_MAX(window.before[axis], window.after[axis]) >= wn_window_span(&window, axis) ||
            window.rate[axis] > wn_extent(x, axis))
            return NULL; /* A window could see padding alone. */
    }
    if (is_global)
        return reduce_plane(graph, x, 1.0 / (double)(window.kernel[0] * window.kernel[1]), limit);
    return pool_in_boxes(graph, node, &window);
}

static wn_value *reduce_channels(wn_graph *graph, wn_value *x, double factor) {
    wn_shape shape = WN_SHAPE(1, x->shape.dims[1], 1, 1);
    shape.rank = x->shape.rank;
    double *weights = wn_zero_reals(graph, shape);
    for (int64_t i = 0; weights && i < shape.dims[1]; i++)
        weights[i] = factor;
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, weights)));
}

static wn_value *reduce(wn_graph *graph, const wn_node *node, int64_t limit) {
    wn_value *x = node->inputs[0];
    unsigned axes = wn_reduced_axes(node, &x);
    unsigned plane = x->shape.rank == 3 ? 4 : 12;
    size_t count = wn_shape_count(&x->shape) / wn_shape_count(&node->outputs[0]->shape);
    double factor = node->op == WN_OP_ReduceSum ? 1 : 1.0 / (double)count;
    if (axes == 2)
        return reduce_channels(graph, x, factor);
    if (axes == 8) { /* the rows of a plane: view each as a channel */
        const int64_t *dims = x->shape.dims;
        x = wn_reshaped(graph, x, WN_SHAPE(dims[0], dims[1] * dims[2], dims[3]));
    } else if (axes != plane) {
        return NULL;
    }
    return x ? reduce_plane(graph, x, factor, limit) : NULL;
}

static bool fits(const wn_node *node, int limit) {
    bool sums = node->op == WN_OP_AveragePool || node->op == WN_OP_GlobalAveragePool ||
                node->op == WN_OP_ReduceMean || node->op == WN_OP_ReduceSum;
    return sums && limit > 1 && wn_is_map(node->inputs[0]) &&
           wn_shape_count(&node->outputs[0]->shape);
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_value *y = node->outputs[0];
    wn_value *mean =
        node->op == WN_OP_AveragePool ? pool(graph, node, limit) : reduce(graph, node, limit);
    wn_graph_replace(graph, y, wn_reshaped(graph, wn_stored_like(mean, y), y->shape));
}

const wn_rewrite wn_rewrite_mean_to_conv = {"mean_to_conv", fits, apply, .option_name = "kernel"};
