#include "compiler/passes/axes.h"

#include "compiler/passes/edit.h"

enum { GOOD_WIDTH = 256, LEAST_GOOD_WIDTH = 8 };

wn_run_of_axes wn_axes_run(const wn_shape *shape, int first, int end) {
    wn_run_of_axes run = {1, 1, 1};
    for (int axis = 0; axis < shape->rank; axis++)
        *(axis < first ? &run.outer : axis < end ? &run.length : &run.inner) *= shape->dims[axis];
    return run;
}

int64_t wn_largest_divisor(int64_t number, int64_t limit) {
    while (number % limit)
        limit--;
    return limit;
}

wn_shape wn_plane_for(int64_t channels, int64_t count) {
    int64_t width = wn_largest_divisor(count, GOOD_WIDTH);
    if (width < LEAST_GOOD_WIDTH || count / width > WN_LONGEST_SIDE)
        width = wn_largest_divisor(count, WN_LONGEST_SIDE);
    return WN_SHAPE(1, channels, count / width, width);
}

static wn_value *swapped(wn_graph *graph, wn_value *x, int64_t first, int64_t second,
                         int64_t inner) {
    if (inner == 1)
        return wn_transposed(graph, wn_reshaped(graph, x, WN_SHAPE(1, first, second)),
                             (const int64_t[]){0, 2, 1});
    return wn_transposed(graph, wn_reshaped(graph, x, WN_SHAPE(1, first, second, inner)),
                         (const int64_t[]){0, 2, 1, 3});
}

wn_value *wn_run_as_channels(wn_graph *graph, wn_value *x, wn_run_of_axes run) {
    if (x && run.outer == 1) {
        bool is_one = (x->shape.rank == 3 || x->shape.rank == 4) && x->shape.dims[0] == 1 &&
                      x->shape.dims[1] == run.length;
        return is_one ? x : wn_reshaped(graph, x, wn_plane_for(run.length, run.inner));
    }
    return swapped(graph, x, run.outer, run.length, run.inner);
}

wn_value *wn_channels_as_run(wn_graph *graph, wn_value *map, wn_run_of_axes run, wn_shape shape) {
    if (map && run.outer > 1)
        map = swapped(graph, map, map->shape.dims[1], run.outer, run.inner);
    return wn_reshaped(graph, map, shape);
}

/* Whole planes need no copy, so the axis becomes the channels where it can. */
static int folded_axis(wn_run_of_axes run) {
    return run.outer == 1 ? 1 : run.inner == 1 ? 3 : 2;
}

static wn_value *folded(wn_graph *graph, wn_value *x, int axis) {
    wn_run_of_axes run = wn_axes_run(&x->shape, axis, axis + 1);
    switch (folded_axis(run)) {
    case 1: return wn_reshaped(graph, x, wn_plane_for(run.length, run.inner));
    case 2: return wn_reshaped(graph, x, WN_SHAPE(1, run.outer, run.length, run.inner));
    default: return wn_reshaped(graph, x, WN_SHAPE(1, 1, run.outer, run.length));
    }
}

wn_value *wn_cut_along(wn_graph *graph, wn_value *x, int axis, int64_t start, int64_t count) {
    if (!x || count == x->shape.dims[axis])
        return x;
    wn_shape shape = x->shape;
    int along = folded_axis(wn_axes_run(&shape, axis, axis + 1));
    shape.dims[axis] = count;
    return wn_reshaped(graph, wn_part_of(graph, folded(graph, x, axis), along, start, count),
                       shape);
}

wn_value *wn_joined_along(wn_graph *graph, wn_operands parts, int axis) {
    wn_value **maps = wn_graph_alloc(graph, parts.count, sizeof(wn_value *));
    if (!maps || graph->failure)
        return NULL;
    if (parts.count == 1)
        return parts.items[0];
    wn_shape shape = parts.items[0]->shape;
    int along = folded_axis(wn_axes_run(&shape, axis, axis + 1));
    shape.dims[axis] = 0;
    for (size_t i = 0; i < parts.count; i++) {
        shape.dims[axis] += parts.items[i]->shape.dims[axis];
        maps[i] = folded(graph, parts.items[i], axis);
    }
    return wn_reshaped(graph, wn_joined(graph, (wn_operands){maps, parts.count}, along), shape);
}

wn_value *wn_expanded(wn_graph *graph, wn_value *x, wn_shape shape) {
    if (!x || wn_shape_count(&x->shape) == wn_shape_count(&shape))
        return wn_reshaped(graph, x, shape);
    return WN_EMIT(graph, WN_OP_Expand,
                   WN_IN(x, wn_graph_ints(graph, shape.dims, (size_t)shape.rank)));
}
