/* Finds attention, from its last product backwards, and makes it one node (cpu/attention.h). */
#include "cpu/attention.h"

#include <math.h>

#include "cpu/lower/stages.h"
#include "cpu/view.h"

typedef struct {
    wn_view views[WN_ATTENTION_VIEWS];
    int64_t keys;
    float scale, fill;
    bool fill_where, fill_first, zero_nans;
} attention;

/* Whether `value` is another times a number. The scale takes that, if it stays so near 1 that
 * applying it at another place cannot overflow. */
static bool take_factor(const wn_value *value, float *scale) {
    const wn_node *node = wn_made_by(value, WN_OP_Identity);
    wn_stages stages = node ? wn_cpu_stages(node) : (wn_stages){0};
    float product = *scale, factor = 0;
    for (size_t i = 0; i < stages.count; i++) {
        if (!wn_stage_factor(stages.items[i], &factor))
            return false;
        product *= factor;
    }
    if (!stages.count || fabsf(product) < 0x1p-10f || fabsf(product) > 0x1p10f)
        return false;
    *scale = product;
    return true;
}

static bool is_unbroken(wn_view_axis axis) {
    return axis.stride == 1 || axis.size == 1;
}

/* Takes the view as far back through moves, and for a factor of the scores through scales, as
 * leaves it readable. A matrix may be turned. False if it is not readable even so. */
static bool set_view(wn_graph *graph, attention *found, wn_attention_view which, wn_view view) {
    float scale = found->scale;
    for (;;) {
        if (is_unbroken(wn_view_back(&view, 1)) ||
            is_unbroken(wn_view_back(&view, wn_attention_inner_axes(which)))) {
            found->views[which] = view;
            found->scale = scale;
        }
        if ((which == WN_QUERIES || which == WN_KEYS) && take_factor(view.source, &scale))
            view.source = view.source->producer->inputs[0];
        else if (!wn_view_step_back(graph, &view))
            return found->views[which].source != NULL;
    }
}

/* A shape counts as having further axes of size 1 before its own. */
static int64_t size_from_end(const wn_shape *shape, int back) {
    return shape->rank < back ? 1 : shape->dims[shape->rank - back];
}

/* An operand of a product whose result is `shape`, with a matrix for each of the result's. */
static wn_view view_stack(wn_value *operand, wn_shape shape, bool turned) {
    for (int back = 1; back <= 2; back++)
        shape.dims[shape.rank - back] = size_from_end(&operand->shape, back);
    wn_view view = wn_view_of(operand, &shape);
    if (turned) {
        wn_view_axis last = wn_view_back(&view, 1);
        view.axes[view.rank - 1] = wn_view_back(&view, 2);
        view.axes[view.rank - 2] = last;
    }
    return view;
}

/* Gives a stack an axis along which each matrix serves so many rows. */
static wn_view for_rows(wn_view stack, int64_t rows) {
    int axis = stack.rank++ - 2;
    stack.axes[axis + 2] = stack.axes[axis + 1];
    stack.axes[axis + 1] = stack.axes[axis];
    stack.axes[axis] = (wn_view_axis){rows, 0};
    return stack;
}

/* Constants are left to the steps that pack them once. */
static bool multiplies_activations(const wn_node *node) {
    if (node->op != WN_OP_MatMul || wn_node_int(node, "exact", 0) || wn_has_empty_operand(node))
        return false;
    for (size_t i = 0; i < 2; i++)
        if (node->inputs[i]->type != WAVENN_F32 || node->inputs[i]->shape.rank < 2)
            return false;
    return !node->inputs[1]->data;
}

static bool find_scores(wn_graph *graph, const wn_value *scores, attention *found);

/* One operand of an Add or a Where is the scores, and `other` says what becomes of them. */
static bool find_masked(wn_graph *graph, const wn_node *node, size_t scores, size_t other,
                        attention *found) {
    wn_attention_view which = node->op == WN_OP_Add ? WN_MASK : WN_FLAGS;
    const wn_shape *shape = &node->outputs[0]->shape;
    attention tried = *found;
    if (which == WN_FLAGS) {
        tried.fill_where = scores == 2;
        tried.fill_first = found->views[WN_MASK].source != NULL;
        if (!wn_is_scalar(node->inputs[3 - scores], &tried.fill))
            return false;
    }
    if (found->scale != 1 || found->views[which].source ||
        wn_shape_count(&node->inputs[scores]->shape) != wn_shape_count(shape) ||
        !set_view(graph, &tried, which, wn_view_of(node->inputs[other], shape)) ||
        !find_scores(graph, node->inputs[scores], &tried))
        return false;
    *found = tried;
    return true;
}

static bool find_scores(wn_graph *graph, const wn_value *scores, attention *found) {
    const wn_shape *shape = &scores->shape;
    const wn_node *node = scores->producer;
    if (scores->uses > 1 || !node || shape->rank < 2 || size_from_end(shape, 1) != found->keys)
        return false;
    if (node->op == WN_OP_Reshape || take_factor(scores, &found->scale))
        return find_scores(graph, node->inputs[0], found);
    if (node->op == WN_OP_Add)
        return find_masked(graph, node, 0, 1, found) || find_masked(graph, node, 1, 0, found);
    if (node->op == WN_OP_Where)
        return find_masked(graph, node, 1, 0, found) || find_masked(graph, node, 2, 0, found);
    if (!multiplies_activations(node))
        return false;
    wn_view keys = view_stack(node->inputs[1], *shape, wn_node_int(node, "transposed", 0));
    return set_view(graph, found, WN_QUERIES, view_stack(node->inputs[0], *shape, false)) &&
           set_view(graph, found, WN_KEYS, for_rows(keys, size_from_end(shape, 2)));
}

/* Where(condition, 0, softmax), for rows that are all masked. Gives the softmax, or NULL. */
static const wn_value *find_guard(wn_graph *graph, const wn_node *where, attention *found) {
    wn_value *condition = where->inputs[0];
    const wn_value *shares = where->inputs[2];
    const wn_node *test = wn_made_by(condition, WN_OP_IsNaN);
    wn_shape rows = shares->shape;
    float number = 0;
    if (!wn_is_scalar(where->inputs[1], &number) || number != 0 || rows.rank < 2 ||
        !wn_shape_equal(&rows, &where->outputs[0]->shape))
        return NULL;
    found->zero_nans = test && test->inputs[0] == shares && condition->uses == 1;
    if (found->zero_nans)
        return shares->uses == 2 ? shares : NULL;
    rows.dims[rows.rank - 1] = 1;
    bool by_rows = size_from_end(&condition->shape, 1) == 1 && shares->uses == 1;
    return by_rows && set_view(graph, found, WN_BLIND, wn_view_of(condition, &rows)) ? shares
                                                                                     : NULL;
}

static bool find_softmax(wn_graph *graph, const wn_value *shares, attention *found) {
    while (shares->uses == 1 && wn_made_by(shares, WN_OP_Reshape))
        shares = shares->producer->inputs[0];
    if (shares->uses > 1)
        return false;
    if (wn_made_by(shares, WN_OP_Where))
        shares = find_guard(graph, shares->producer, found);
    const wn_node *softmax = wn_made_by(shares, WN_OP_Softmax);
    return softmax && wn_node_int(softmax, "axis", 0) == shares->shape.rank - 1 &&
           find_scores(graph, softmax->inputs[0], found);
}

/* The order of axes that swaps the one that is `back` from the end with the one before it. */
static wn_shape swapping(int rank, int back) {
    wn_shape perm = {rank};
    for (int axis = 0; axis < rank; axis++)
        perm.dims[axis] = axis;
    if (rank > back) {
        perm.dims[rank - back]--;
        perm.dims[rank - back - 1]++;
    }
    return perm;
}

/* The heads of a row are written side by side. That is how they are nearly always wanted, and then
 * the Transpose that is made here cancels with the model's own. */
static wn_value *emit(wn_graph *graph, attention *found, wn_shape shape) {
    wn_value *inputs[WN_ATTENDED];
    for (size_t i = 0; i < WN_ATTENDED; i++)
        inputs[i] = found->views[i].source;
    wn_shape perm = swapping(shape.rank, 2), stored = wn_permuted(&shape, perm.dims);
    wn_value *result =
        wn_cpu_emit(graph, WN_OP_Attention, (wn_operands){inputs, WN_ATTENDED}, WAVENN_F32, stored);
    if (!result)
        return NULL;
    wn_view dense = wn_view_of(result, &stored);
    found->views[WN_ATTENDED] = dense;
    for (int axis = 0; axis < shape.rank; axis++)
        found->views[WN_ATTENDED].axes[axis] = dense.axes[perm.dims[axis]];
    for (wn_attention_view i = 0; i < WN_ATTENTION_VIEWS; i++)
        if (found->views[i].source)
            wn_view_store(graph, result->producer, wn_attention_view_name(i), &found->views[i]);
    wn_cpu_set(graph, result, WN_FLOAT("scale", found->scale));
    wn_cpu_set(graph, result, WN_FLOAT("fill", found->fill));
    wn_cpu_set(graph, result, WN_INTS("fill_where", found->fill_where));
    wn_cpu_set(graph, result, WN_INTS("fill_first", found->fill_first));
    wn_cpu_set(graph, result, WN_INTS("zero_nans", found->zero_nans));
    return wn_cpu_transpose(graph, result, perm.dims);
}

/* `shares` times `values`, whose result is `shape`. */
static wn_value *attend(wn_graph *graph, const wn_value *shares, wn_value *values, bool turned,
                        wn_shape shape) {
    attention found = {.keys = size_from_end(&shares->shape, 1), .scale = 1};
    size_t rows = wn_shape_count(&shape) / (size_t)size_from_end(&shape, 1);
    wn_view stack = for_rows(view_stack(values, shape, turned), size_from_end(&shape, 2));
    if (values->data || wn_shape_count(&shares->shape) != rows * (size_t)found.keys ||
        !find_softmax(graph, shares, &found) || !set_view(graph, &found, WN_VALUES, stack))
        return NULL;
    return emit(graph, &found, shape);
}

/* Models with their channels first multiply the values by the transposed softmax. */
static wn_value *attend_turned(wn_graph *graph, const wn_node *product) {
    const wn_value *given = product->inputs[1], *right = given;
    if (given->uses == 1 && wn_made_by(given, WN_OP_Reshape)) /* a stack of one matrix */
        right = given->producer->inputs[0];
    const wn_node *turn = wn_made_by(right, WN_OP_Transpose);
    if (!turn || right->uses > 1 || right->shape.rank < 2 ||
        size_from_end(&right->shape, 1) != size_from_end(&given->shape, 1) ||
        size_from_end(&right->shape, 2) != size_from_end(&given->shape, 2))
        return NULL;
    wn_shape perm = swapping(right->shape.rank, 1);
    for (int axis = 0; axis < perm.rank; axis++)
        if (wn_node_int_at(turn, "perm", (size_t)axis, 0) != perm.dims[axis])
            return NULL;
    const wn_shape *shape = &product->outputs[0]->shape;
    perm = swapping(shape->rank, 1);
    wn_value *result =
        attend(graph, turn->inputs[0], product->inputs[0], true, wn_permuted(shape, perm.dims));
    return wn_cpu_transpose(graph, result, perm.dims);
}

void wn_cpu_lower_attention(wn_graph *graph, wn_node *node) {
    if (!multiplies_activations(node))
        return;
    bool turned = wn_node_int(node, "transposed", 0);
    wn_value *result =
        attend(graph, node->inputs[0], node->inputs[1], turned, node->outputs[0]->shape);
    wn_cpu_replace(graph, node, result || turned ? result : attend_turned(graph, node));
}
