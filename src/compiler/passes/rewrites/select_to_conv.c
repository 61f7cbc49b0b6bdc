/* A run of nodes that only picks channels, and pixels at a fixed step, becomes one convolution with
 * a single 1 for each output channel. That covers channel shuffles, Gathers of channels, strided
 * Slices and SpaceToDepth, however the exporter spelled them. The run is recognised by what it
 * does: each element of its result is traced back to where it came from. */
#include "compiler/passes/edit.h"
#include "compiler/passes/tracing.h"
#include "compiler/passes/window.h"

enum { LONGEST_RUN = 8, LONGEST_STEP = 4, MOST_CHANNELS = 2048 };

static bool can_trace(const wn_node *node) {
    if (!node ||
        !wn_same_storage(node->inputs[0], node->outputs[0] ? node->outputs[0] : node->inputs[0]))
        return false;
    return wn_can_trace(node) &&
           (wn_is_reshape(node) || node->op == WN_OP_Transpose || node->op == WN_OP_Slice ||
            node->op == WN_OP_Concat || node->op == WN_OP_Gather || node->op == WN_OP_SpaceToDepth);
}

/* Whether the NPU cannot do the node through a view. */
static bool is_dear(const wn_node *node) {
    for (int axis = 0; node->op == WN_OP_Slice && axis < node->inputs[0]->shape.rank; axis++)
        if (((const int64_t *)node->inputs[4]->data)[axis] != 1)
            return true;
    return node->op == WN_OP_Transpose || node->op == WN_OP_Gather ||
           node->op == WN_OP_SpaceToDepth;
}

/* An element of a map as batch, channel, row and column. */
typedef struct {
    int64_t batch, channel, pixel[2];
} place;

static place place_of(const wn_element *e) {
    int rank = e->value->shape.rank;
    return (place){e->at[0], e->at[1], {rank == 4 ? e->at[2] : 0, e->at[rank - 1]}};
}

/* False if element `index` of `y` does not come from `x`. */
static bool find_source(const wn_value *x, const wn_value *y, int64_t index, place *out_to,
                        place *out_from) {
    wn_element at = wn_element_at(y, index);
    *out_to = place_of(&at);
    for (int steps = 0; at.value != x; steps++) {
        if (steps == LONGEST_RUN || !can_trace(at.value->producer))
            return false;
        at = wn_trace(&at);
    }
    *out_from = place_of(&at);
    return out_from->batch == out_to->batch && out_from->channel >= 0 &&
           out_from->channel < x->shape.dims[1];
}

/* Finds the step, and for each output channel the source of its first pixel. */
static bool is_selection(const wn_value *x, const wn_value *y, wn_window *window, place *firsts) {
    int64_t width = wn_extent(y, 1), plane = wn_extent(y, 0) * width;
    place to, from;
    for (int64_t channel = 0; channel < y->shape.dims[1]; channel++)
        if (!find_source(x, y, channel * plane, &to, &firsts[channel]))
            return false;
    for (int axis = 0; axis < 2; axis++) {
        if (wn_extent(y, axis) > 1 && find_source(x, y, axis ? 1 : width, &to, &from))
            window->stride[axis] = from.pixel[axis] - firsts[0].pixel[axis];
        for (int64_t channel = 0; channel < y->shape.dims[1]; channel++)
            window->kernel[axis] = WN_MAX(window->kernel[axis], firsts[channel].pixel[axis] + 1);
        if (window->stride[axis] < 1 ||
            WN_MAX(window->stride[axis], window->kernel[axis]) > LONGEST_STEP ||
            (wn_extent(x, axis) - window->kernel[axis]) / window->stride[axis] + 1 !=
                wn_extent(y, axis))
            return false;
    }
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&y->shape); i++) {
        if (!find_source(x, y, i, &to, &from) || from.channel != firsts[to.channel].channel)
            return false;
        for (int axis = 0; axis < 2; axis++)
            if (from.pixel[axis] !=
                firsts[to.channel].pixel[axis] + to.pixel[axis] * window->stride[axis])
                return false;
    }
    return true;
}

static wn_value *as_conv(wn_graph *graph, wn_value *x, const wn_value *y) {
    if (!wn_is_map(x) || x->data || x->shape.rank != y->shape.rank ||
        x->shape.dims[0] != y->shape.dims[0] ||
        WN_MAX(x->shape.dims[1], y->shape.dims[1]) > MOST_CHANNELS)
        return NULL;
    wn_window window = wn_unit_window();
    place *firsts = wn_graph_alloc(graph, (size_t)y->shape.dims[1], sizeof *firsts);
    if (!firsts || !is_selection(x, y, &window, firsts))
        return NULL;
    wn_shape shape =
        WN_SHAPE(y->shape.dims[1], x->shape.dims[1], window.kernel[0], window.kernel[1]);
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < shape.dims[0]; i++)
        ones[wn_flat_index(
            (int64_t[]){i, firsts[i].channel, firsts[i].pixel[0], firsts[i].pixel[1]}, shape.dims,
            4)] = 1;
    if (x->shape.rank == 3)
        shape = WN_SHAPE(shape.dims[0], shape.dims[1], shape.dims[3]);
    return wn_emit_window(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, ones)),
                          &window, NULL);
}

/* Tries the longest run first. It stops at a Concat other than its last node, whose parts are
 * better written in place. */
static void replace_run(wn_graph *graph, wn_node *last) {
    wn_node *run[LONGEST_RUN];
    size_t length = 0, least = LONGEST_RUN;
    for (wn_node *node = last;
         length < LONGEST_RUN && can_trace(node) && (!length || node->op != WN_OP_Concat);
         node = node->inputs[0]->producer) {
        least = is_dear(node) ? WN_MIN(least, length) : least;
        run[length++] = node;
    }
    for (; length > least; length--) {
        wn_value *y = as_conv(graph, run[length - 1]->inputs[0], last->outputs[0]);
        for (size_t i = 0; y && i < length; i++)
            wn_node_absorb(graph, y->producer, run[i]);
        wn_graph_replace(graph, last->outputs[0], y);
        if (y)
            return;
    }
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return can_trace(node) && wn_is_map(node->outputs[0]);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    replace_run(graph, node);
}

const wn_rewrite wn_rewrite_select_to_conv = {"select_to_conv", fits, apply, .backwards = true};
