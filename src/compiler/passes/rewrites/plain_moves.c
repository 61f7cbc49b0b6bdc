/* Floats that are moved between two pieces of arithmetic are moved in ways that the NPU has: by
 * Slices and Concats of four axes, or by a convolution of zeros and ones where there would be many.
 * Moves at the graph's ends are left to the CPU, which copies those elements anyway. Not so those
 * of a state, which need not leave the NPU's side at all. */
#include <string.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/standing.h"

enum { MOST_SLICES = 6, MOST_WEIGHTS = 1 << 22 };

static wn_value *pick_by_conv(wn_graph *graph, wn_value *x, int axis, const int64_t *indices,
                              int64_t count) {
    wn_run_of_axes run = wn_axes_run(&x->shape, axis, axis + 1);
    wn_value *map = wn_run_as_channels(graph, x, run);
    wn_shape kernel = WN_SHAPE(count, run.length, 1, 1), shape = x->shape;
    double *ones = wn_zero_reals(graph, kernel);
    if (!map || !ones)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        ones[i * run.length + indices[i]] = 1;
    kernel.rank = map->shape.rank;
    shape.dims[axis] = count;
    map = WN_EMIT(graph, WN_OP_Conv, WN_IN(map, wn_weights_for(graph, x, kernel, ones)));
    return wn_channels_as_run(graph, map, run, shape);
}

/* Those indices of an axis. NULL if there are too many. */
static wn_value *pick(wn_graph *graph, wn_value *x, int axis, const int64_t *indices,
                      int64_t count) {
    if (!x || !indices)
        return NULL;
    size_t runs = 1;
    for (int64_t i = 1; i < count; i++)
        runs += indices[i] != indices[i - 1] + 1;
    bool has_singles = (int64_t)wn_shape_count(&x->shape) == x->shape.dims[axis] &&
                       (runs > 1 || (count == 1 && x->shape.dims[axis] > 1));
    if (runs > MOST_SLICES || has_singles)
        return count * x->shape.dims[axis] <= MOST_WEIGHTS
                   ? pick_by_conv(graph, x, axis, indices, count)
                   : NULL;
    wn_value *parts[MOST_SLICES];
    runs = 0;
    for (int64_t first = 0, end = 1; end <= count; end++)
        if (end == count || indices[end] != indices[end - 1] + 1) {
            parts[runs++] = wn_cut_along(graph, x, axis, indices[first], end - first);
            first = end;
        }
    return wn_joined_along(graph, (wn_operands){parts, runs}, axis);
}

static int64_t int_at(const wn_value *constant, size_t index) {
    return (int64_t)wn_element_load(constant->type, constant->data, index);
}

static int64_t from_front(int64_t index, int64_t length) {
    return index < 0 ? index + length : index;
}

static wn_value *gather(wn_graph *graph, const wn_node *node) {
    const wn_value *given = node->inputs[1];
    int axis = (int)wn_node_int(node, "axis", 0);
    int64_t count = (int64_t)wn_shape_count(&given->shape);
    int64_t length = node->inputs[0]->shape.dims[axis];
    int64_t *indices = wn_graph_alloc(graph, (size_t)count, sizeof *indices);
    for (int64_t i = 0; indices && i < count; i++) {
        indices[i] = from_front(int_at(given, (size_t)i), length);
        if (indices[i] < 0 || indices[i] >= length)
            return NULL;
    }
    return pick(graph, node->inputs[0], axis, indices, count);
}

/* Where a Slice, a Tile or a Pad with no constant takes an index of an axis from. */
static int64_t source_of(const wn_node *node, int axis, int64_t index) {
    int64_t length = node->inputs[0]->shape.dims[axis];
    if (node->op == WN_OP_Slice)
        return int_at(node->inputs[1], (size_t)axis) +
               index * int_at(node->inputs[4], (size_t)axis);
    if (node->op == WN_OP_Pad)
        index -= int_at(node->inputs[1], (size_t)axis);
    const char *mode = wn_node_text(node, "mode", "wrap");
    if (strcmp(mode, "edge") == 0 || length == 1)
        return WN_MIN(WN_MAX(index, 0), length - 1);
    int64_t period = strcmp(mode, "wrap") == 0 ? length : 2 * length - 2;
    index = (index % period + period) % period;
    return index < length ? index : period - index;
}

static wn_value *pick_each_axis(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    const wn_shape *shape = &node->outputs[0]->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t *indices = wn_graph_alloc(graph, (size_t)shape->dims[axis], sizeof *indices);
        for (int64_t i = 0; indices && i < shape->dims[axis]; i++)
            indices[i] = source_of(node, axis, i);
        x = pick(graph, x, axis, indices, shape->dims[axis]);
    }
    return x;
}

/* `x` with `box` in the place of its elements from `start` on. Both have one rank. */
static wn_value *paste(wn_graph *graph, wn_value *x, wn_value *box, const int64_t *start,
                       int axis) {
    if (!x || !box || axis == x->shape.rank)
        return box;
    int64_t end = start[axis] + box->shape.dims[axis], length = x->shape.dims[axis];
    wn_value *parts[3];
    size_t count = 0;
    if (start[axis])
        parts[count++] = wn_cut_along(graph, x, axis, 0, start[axis]);
    wn_value *middle = wn_cut_along(graph, x, axis, start[axis], box->shape.dims[axis]);
    parts[count++] = paste(graph, middle, box, start, axis + 1);
    if (end < length)
        parts[count++] = wn_cut_along(graph, x, axis, end, length - end);
    return wn_joined_along(graph, (wn_operands){parts, count}, axis);
}

/* Exporters write `x[a:b, c:d] = y` so. NULL unless the places are a box, in their order. */
static wn_value *scatter(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    const wn_value *places = node->inputs[1];
    size_t depth = (size_t)places->shape.dims[places->shape.rank - 1];
    size_t count = depth ? wn_shape_count(&places->shape) / depth : 0, size = 1;
    int64_t start[WAVENN_MAX_RANK] = {0};
    wn_shape box = x->shape;
    for (size_t axis = 0; count && axis < depth; axis++) {
        int64_t length = x->shape.dims[axis];
        int64_t last = from_front(int_at(places, (count - 1) * depth + axis), length);
        start[axis] = from_front(int_at(places, axis), length);
        if (start[axis] < 0 || last < start[axis] || last >= length)
            return NULL;
        box.dims[axis] = last - start[axis] + 1;
        size *= (size_t)box.dims[axis];
    }
    if (size != count)
        return NULL;
    for (size_t i = 0; i < count; i++)
        for (size_t axis = depth, rest = i; axis-- > 0; rest /= (size_t)box.dims[axis])
            if (from_front(int_at(places, i * depth + axis), x->shape.dims[axis]) !=
                start[axis] + (int64_t)rest % box.dims[axis])
                return NULL;
    return paste(graph, x, wn_reshaped(graph, node->inputs[2], box), start, 0);
}

static void split(wn_graph *graph, const wn_node *node) {
    int axis = (int)wn_node_int(node, "axis", 0);
    int64_t start = 0;
    for (size_t i = 0; i < node->output_count; i++) {
        wn_value *part = node->outputs[i];
        int64_t count = part->shape.dims[axis];
        int64_t *indices = wn_graph_alloc(graph, (size_t)count, sizeof *indices);
        for (int64_t k = 0; indices && k < count; k++)
            indices[k] = start++;
        wn_graph_replace(graph, part, pick(graph, node->inputs[0], axis, indices, count));
    }
}

/* The NPU holds a single row as channels and a matrix as a plane, and has four axes. */
static bool has_odd_shapes(const wn_node *node) {
    const wn_shape *x = &node->inputs[0]->shape, *y = &node->outputs[0]->shape;
    bool odd = x->rank > 4 || (x->rank == 2 && x->dims[0] != y->dims[0]);
    for (size_t i = 0; node->op != WN_OP_Concat && i < node->output_count; i++)
        odd |= wn_shape_count(&node->outputs[i]->shape) == 1;
    return odd;
}

static bool takes_steps(const wn_node *slice) {
    for (int axis = 0; axis < slice->inputs[0]->shape.rank; axis++)
        if (int_at(slice->inputs[4], (size_t)axis) != 1 && slice->outputs[0]->shape.dims[axis] > 1)
            return true;
    return false;
}

static bool repeats_edges(const wn_node *pad) {
    for (size_t i = 0; i < wn_shape_count(&pad->inputs[1]->shape); i++)
        if (int_at(pad->inputs[1], i) < 0)
            return false;
    return strcmp(wn_node_text(pad, "mode", "constant"), "constant") != 0;
}

static wn_value *moved_plainly(wn_graph *graph, const wn_node *node) {
    switch (node->op) {
    case WN_OP_Gather: return node->inputs[1]->data ? gather(graph, node) : NULL;
    case WN_OP_Tile: return pick_each_axis(graph, node);
    case WN_OP_Pad: return repeats_edges(node) ? pick_each_axis(graph, node) : NULL;
    case WN_OP_Slice:
        return has_odd_shapes(node) || takes_steps(node) ? pick_each_axis(graph, node) : NULL;
    case WN_OP_Concat:
        return has_odd_shapes(node)
                   ? wn_joined_along(graph, (wn_operands){node->inputs, node->input_count},
                                     (int)wn_node_int(node, "axis", 0))
                   : NULL;
    case WN_OP_ScatterND:
        return node->inputs[1]->data && strcmp(wn_node_text(node, "reduction", "none"), "none") == 0
                   ? scatter(graph, node)
                   : NULL;
    default: return NULL;
    }
}

static bool is_wanted(const wn_node *node, const wn_standing *standings) {
    const wn_value *first = wn_node_input(node, 0);
    bool is_inner = node->op == WN_OP_ScatterND || (first && !first->producer && !first->data &&
                                                    standings[first->id].may_be_state);
    bool has_floats = true;
    for (size_t i = 0; i < node->output_count; i++) {
        const wn_value *y = node->outputs[i];
        has_floats &= wn_is_float_activation(y);
        is_inner |= y && standings[y->id].is_computed &&
                    (standings[y->id].feeds || standings[y->id].may_be_state);
    }
    for (size_t i = 0; i < (node->op == WN_OP_Concat ? node->input_count : 1); i++) {
        const wn_value *x = wn_node_input(node, i);
        has_floats &= x && wn_type_is_float(x->type) && wn_shape_count(&x->shape);
    }
    return is_inner && has_floats;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    wn_standing *standings;
    WN_TRY(wn_standings_find(&scratch, graph, &standings));
    WN_EACH_NODE (node, graph) {
        if (graph->failure || !is_wanted(node, standings))
            continue;
        wn_value *y = node->outputs[0];
        wn_graph_edit_at(graph, node);
        if (node->op == WN_OP_Split && has_odd_shapes(node))
            split(graph, node);
        else
            wn_graph_replace(graph, y, wn_reshaped(graph, moved_plainly(graph, node), y->shape));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_plain_moves = {"plain_moves", .apply_to_all = apply};
