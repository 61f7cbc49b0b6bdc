/* Channels that are different quantities, such as a detector's boxes and scores, get convolutions
 * of their own, and so scales of their own. They are known by the Split or the Slices that part
 * them later on; or, where they leave the model together, by the size of their weights. */
#include <math.h>
#include <stdlib.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

/* Filters differ in kind if no filter's size lies in a gap of this ratio. */
#define GAP 4.0

enum { MOST_RUNS = 24 /* two for each of a dozen anchors */, DEEPEST = 16 };

/* `count` indices of one axis of a value. */
typedef struct {
    wn_value *value;
    int axis;
    int64_t start, count;
} part;

/* The axis of a reshape's or a Transpose's input that became this one, or -1. */
static int axis_before(const wn_node *node, int axis) {
    if (node->op == WN_OP_Transpose)
        return (int)wn_node_int_at(node, "perm", (size_t)axis, 0);
    const wn_shape *from = &node->inputs[0]->shape, *to = &node->outputs[0]->shape;
    int64_t outer = 1, passed = 1;
    for (int i = 0; i < axis; i++)
        outer *= to->dims[i];
    for (int i = 0; wn_is_reshape(node) && i < from->rank; passed *= from->dims[i++])
        if (passed == outer && from->dims[i] == to->dims[axis])
            return i;
    return -1;
}

/* What one of a node's inputs gives to a part of its result; it may be nothing. */
static part part_before(const wn_node *node, size_t input, part whole) {
    part from = {node->inputs[input], whole.axis, whole.start, whole.count};
    if (node->op != WN_OP_Concat) {
        from.axis = axis_before(node, whole.axis);
    } else if (wn_node_int(node, "axis", 0) == whole.axis) {
        for (size_t i = 0; i < input; i++)
            from.start -= node->inputs[i]->shape.dims[whole.axis];
        int64_t end = WN_MIN(from.start + from.count, from.value->shape.dims[whole.axis]);
        from.start = WN_MAX(from.start, 0);
        from.count = WN_MAX(end - from.start, 0);
    }
    return from;
}

static size_t moved_inputs(const wn_node *node) {
    return node->op == WN_OP_Concat ? node->input_count : 1;
}

static bool is_whole(part wanted) {
    return wanted.count == wanted.value->shape.dims[wanted.axis];
}

/* Whether only movements lie between the part and whole values or convolutions. */
static bool can_compute_alone(part wanted, int depth) {
    const wn_node *node = wanted.value->producer;
    if (wanted.axis < 0 || is_whole(wanted) || !wanted.count)
        return wanted.axis >= 0;
    if (!node || depth == DEEPEST || (depth && wanted.value->uses != 1))
        return false;
    if (node->op == WN_OP_Conv)
        return wanted.axis == 1 && wn_is_dense_conv(node);
    if (node->op != WN_OP_Concat && node->op != WN_OP_Transpose && !wn_is_reshape(node))
        return false;
    for (size_t i = 0; i < moved_inputs(node); i++)
        if (!can_compute_alone(part_before(node, i, wanted), depth + 1))
            return false;
    return true;
}

static wn_value *some_filters(wn_graph *graph, const wn_node *conv, int64_t start, int64_t count) {
    const wn_value *bias = wn_node_input(conv, 2);
    size_t *rows = wn_graph_alloc(graph, (size_t)count, sizeof *rows);
    if (!rows)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        rows[i] = (size_t)(start + i);
    wn_value *inputs[] = {conv->inputs[0], wn_rows_of(graph, conv->inputs[1], rows, (size_t)count),
                          bias ? wn_rows_of(graph, bias, rows, (size_t)count) : NULL};
    return wn_emit_like(graph, conv, (wn_operands){inputs, bias ? 3 : 2});
}

static wn_value *compute_alone(wn_graph *graph, part wanted);

static wn_value *move_again(wn_graph *graph, const wn_node *node, part wanted) {
    wn_value **inputs = wn_graph_alloc(graph, moved_inputs(node), sizeof(wn_value *));
    size_t count = 0;
    for (size_t i = 0; inputs && i < moved_inputs(node); i++)
        if (part_before(node, i, wanted).count)
            inputs[count++] = compute_alone(graph, part_before(node, i, wanted));
    if (!inputs || graph->failure)
        return NULL;
    if (node->op == WN_OP_Concat)
        return wn_joined(graph, (wn_operands){inputs, count}, (int)wn_node_int(node, "axis", 0));
    wn_shape shape = wanted.value->shape;
    shape.dims[wanted.axis] = wanted.count;
    return wn_is_reshape(node) ? wn_reshaped(graph, inputs[0], shape)
                               : wn_emit_like(graph, node, WN_IN(inputs[0]));
}

static wn_value *compute_alone(wn_graph *graph, part wanted) {
    const wn_node *node = wanted.value->producer;
    if (is_whole(wanted))
        return wanted.value;
    wn_value *result = node->op == WN_OP_Conv
                           ? some_filters(graph, node, wanted.start, wanted.count)
                           : move_again(graph, node, wanted);
    if (result && node->op == WN_OP_Conv)
        result->producer->origin_count = 0; /* so that reports name the convolution */
    if (result && result->producer)
        wn_node_absorb(graph, result->producer, node);
    return result;
}

/* The axis is -1 unless a Split or a Slice takes one run of one axis for that output. */
static part part_taken(const wn_node *node, size_t output) {
    part taken = {node->inputs[0], -1};
    const wn_value *result = node->outputs[output];
    for (int axis = 0; result && axis < result->shape.rank; axis++) {
        bool is_cut = result->shape.dims[axis] != taken.value->shape.dims[axis];
        if ((is_cut && taken.axis >= 0) ||
            (node->op == WN_OP_Slice && ((const int64_t *)node->inputs[4]->data)[axis] != 1))
            return (part){taken.value, -1};
        taken.axis = is_cut ? axis : taken.axis;
    }
    if (taken.axis < 0 || !wn_shape_count(&result->shape))
        return (part){taken.value, -1};
    taken.count = result->shape.dims[taken.axis];
    if (node->op == WN_OP_Slice)
        taken.start = ((const int64_t *)node->inputs[1]->data)[taken.axis];
    for (size_t i = 0; i < output && node->outputs[i]; i++)
        taken.start += node->outputs[i]->shape.dims[taken.axis];
    return taken;
}

/* If anything else read the value, its convolutions would be done twice. */
static bool is_only_sliced(const wn_node *slice) {
    const wn_value *x = slice->inputs[0];
    size_t slices = 0;
    for (const wn_node *node = x->producer; node && node->previous != x->consumer;
         node = node->next)
        slices += node->op == WN_OP_Slice && node->inputs[0] == x;
    return slices == x->uses;
}

static bool parts_heads(const wn_node *node) {
    if ((node->op != WN_OP_Split && node->op != WN_OP_Slice) ||
        !wn_type_is_float(node->inputs[0]->type))
        return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (!can_compute_alone(part_taken(node, i), 0))
            return false;
    return node->inputs[0]->uses == 1 || is_only_sliced(node);
}

static bool is_only_moved_out(const wn_value *value) {
    for (const wn_node *node; value->uses == 1 && (node = value->consumer); value = *node->outputs)
        if (node->op != WN_OP_Concat && node->op != WN_OP_Transpose && !wn_is_reshape(node))
            return false;
    return value->uses == 1;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The size that the large filters have at least, or 0 if all are of a kind. It sorts them. */
static double border_between(double *sizes, size_t count) {
    double widest = GAP, border = 0;
    qsort(sizes, count, sizeof *sizes, ascending);
    for (size_t i = 1; i < count; i++)
        if (sizes[i - 1] > 0 && sizes[i] > widest * sizes[i - 1]) {
            widest = sizes[i] / sizes[i - 1];
            border = sizes[i];
        }
    return border;
}

static void part_by_size(wn_graph *graph, const wn_node *conv) {
    const wn_value *weights = conv->inputs[1];
    int64_t filters = weights->shape.dims[0], starts[MOST_RUNS + 1] = {0};
    size_t taps = wn_shape_count(&weights->shape) / (size_t)filters, runs = 1;
    double *sizes = wn_zero_reals(graph, WN_SHAPE(2, filters));
    if (!sizes)
        return;
    for (size_t i = 0; i < (size_t)filters * taps; i++)
        sizes[i / taps + (size_t)filters] = sizes[i / taps] += fabs(wn_real_at(weights, i));
    double border = border_between(sizes + filters, (size_t)filters);
    for (int64_t i = 1; border > 0 && i < filters && runs <= MOST_RUNS; i++)
        if ((sizes[i] < border) != (sizes[i - 1] < border))
            starts[runs++] = i;
    if (runs == 1 || runs > MOST_RUNS)
        return;
    wn_value *parts[MOST_RUNS];
    starts[runs] = filters;
    for (size_t i = 0; i < runs; i++)
        parts[i] = some_filters(graph, conv, starts[i], starts[i + 1] - starts[i]);
    wn_graph_replace(graph, conv->outputs[0], wn_joined(graph, (wn_operands){parts, runs}, 1));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return parts_heads(node) || (wn_is_dense_conv(node) && is_only_moved_out(node->outputs[0]));
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    if (node->op == WN_OP_Conv) {
        part_by_size(graph, node);
        return;
    }
    for (size_t i = 0; i < node->output_count; i++)
        wn_graph_replace(graph, node->outputs[i], compute_alone(graph, part_taken(node, i)));
}

const wn_rewrite wn_rewrite_separate_heads = {"separate_heads", fits, apply};
