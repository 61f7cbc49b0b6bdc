/* A run of nodes that repeats each pixel a whole number of times becomes a nearest Resize.
 * Exporters spell that with stacks, Tile, Expand, Gather or a product with ones, in up to six axes,
 * which the NPU does not have. The channels may be first or last at either end. */
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/tracing.h"

enum { LONGEST_RUN = 24 };

/* Where an end of the run has the axes of [N,C,H,W] or [N,C,T]. */
typedef struct {
    const wn_value *value;
    int64_t axes[4];
} layout;

static layout layout_of(const wn_value *value, bool channels_last) {
    layout found = {value, {0, 1, 2, 3}};
    for (int i = 1; channels_last && i < value->shape.rank; i++)
        found.axes[i] = i == 1 ? value->shape.rank - 1 : i - 1;
    return found;
}

static int64_t length_of(const layout *end, int axis) {
    return end->value->shape.dims[end->axes[axis]];
}

static bool enlarges_plane(const layout *x, const layout *y) {
    for (int axis = 0; axis < y->value->shape.rank; axis++)
        if (axis < 2 ? length_of(y, axis) != length_of(x, axis)
                     : length_of(y, axis) % length_of(x, axis))
            return false;
    return true;
}

/* The run may change the storage once, from that of `x` to that of `y`. `checked` is by id, and
 * spares asking each node for each element. */
static bool repeats_element(const layout *x, const layout *y, int64_t index, bool *checked) {
    wn_element to = wn_element_at(y->value, index), from = to;
    for (int steps = 0; from.value != x->value; steps++) {
        const wn_value *value = from.value;
        if (steps == LONGEST_RUN || !(checked[value->id] || wn_can_trace(value->producer)))
            return false;
        checked[value->id] = true;
        from = wn_trace(&from);
        if (!wn_same_storage(from.value, x->value) &&
            !(wn_same_storage(from.value, y->value) && wn_same_storage(value, y->value)))
            return false;
    }
    for (int axis = 0; axis < y->value->shape.rank; axis++)
        if (from.at[x->axes[axis]] !=
            to.at[y->axes[axis]] / (length_of(y, axis) / length_of(x, axis)))
            return false;
    return true;
}

static bool repeats(wn_graph *graph, const layout *x, const layout *y) {
    WN_SCRATCH(scratch);
    if (!enlarges_plane(x, y))
        return false;
    bool *checked = wn_arena_alloc(&scratch, graph->value_count, sizeof *checked);
    if (!wn_graph_note(graph, checked ? WN_OK : wn_no_memory()) || !checked)
        return false;
    for (int64_t i = 0, count = (int64_t)wn_shape_count(&y->value->shape); i < count; i++)
        if (!repeats_element(x, y, i, checked))
            return false;
    return true;
}

static wn_value *resized(wn_graph *graph, wn_value *source, const layout *x, const layout *y) {
    int rank = source->shape.rank;
    int64_t sizes[4], back[4];
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = length_of(y, axis);
        back[y->axes[axis]] = axis;
    }
    wn_value *large = WN_EMIT(graph, WN_OP_Resize,
                              WN_IN(wn_transposed(graph, source, x->axes), NULL, NULL,
                                    wn_graph_ints(graph, sizes, (size_t)rank)),
                              WN_TEXT("mode", "nearest"));
    large = wn_transposed(graph, large, back);
    return wn_same_storage(source, y->value)
               ? large
               : wn_emit_conversion(graph, large, wn_storage_of(y->value));
}

/* NULL unless `y` is an enlarged `x`. */
static wn_value *as_resize(wn_graph *graph, wn_value *x, const wn_value *y) {
    if (x->data || x->shape.rank != y->shape.rank || x->quant.count > 1 || !wn_is_real(x) ||
        wn_shape_count(&x->shape) >= wn_shape_count(&y->shape))
        return NULL;
    for (int form = 0; form < 4; form++) {
        layout from = layout_of(x, form & 1), to = layout_of(y, form & 2);
        if (repeats(graph, &from, &to))
            return resized(graph, x, &from, &to);
    }
    return NULL;
}

/* A broadcast alone repeats no pixel of several. */
static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_value *y = node->outputs[0];
    return node->output_count == 1 && y && wn_is_real(y) && wn_shape_count(&y->shape) &&
           (y->shape.rank == 3 || y->shape.rank == 4) && !wn_is_pointwise(node) &&
           node->op != WN_OP_Expand && node->op != WN_OP_Tile && wn_can_trace(node);
}

/* The first element's way back passes all the values that the run may start from. */
static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *y = node->outputs[0], *way[LONGEST_RUN + 1] = {y};
    size_t length = 0;
    for (wn_element first = {y}; length < LONGEST_RUN && wn_can_trace(way[length]->producer);) {
        first = wn_trace(&first);
        way[++length] = (wn_value *)first.value;
    }
    for (; length > 0; length--) {
        wn_node *before = node->previous;
        wn_value *result = as_resize(graph, way[length], y);
        if (!result)
            continue;
        for (wn_node *made = node->previous; made != before; made = made->previous)
            for (size_t i = 1; made->op == WN_OP_Resize && i < length; i++)
                wn_node_absorb(graph, made, way[i]->producer);
        wn_graph_replace(graph, y, result);
        return;
    }
}

const wn_rewrite wn_rewrite_repeat_to_resize = {"repeat_to_resize", fits, apply, .backwards = true};
