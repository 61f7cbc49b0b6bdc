/* Moves Transposes and Reshapes down through the operators that do not care about layout, until
 * they cancel or reach an output. That clears the pairs that NHWC exports put around each
 * convolution, and leaves arithmetic next to the convolution that it can join. */
#include "compiler/passes/edit.h"

/* Movers that do not cancel pile up, and each later node would rise above the whole pile. */
enum { MOST_MOVERS_PASSED = 16 };

static const int64_t *perm_of(const wn_node *transpose) {
    return wn_node_attr(transpose, "perm", WN_ATTR_INTS)->ints;
}

static const wn_node *mover_of(const wn_value *value) {
    const wn_node *node = value->producer;
    if (!node || (node->op != WN_OP_Transpose && !wn_is_reshape(node)))
        return NULL;
    return wn_same_storage(node->inputs[0], value) && value->shape.rank ? node : NULL;
}

static bool move_alike(const wn_node *a, const wn_node *b) {
    if (!b || (a->op == WN_OP_Transpose) != (b->op == WN_OP_Transpose) ||
        a->inputs[0]->shape.rank != b->inputs[0]->shape.rank)
        return false;
    if (a->op != WN_OP_Transpose)
        return wn_shape_equal(&a->inputs[0]->shape, &b->inputs[0]->shape) &&
               wn_shape_equal(&a->outputs[0]->shape, &b->outputs[0]->shape);
    for (int axis = 0; axis < a->inputs[0]->shape.rank; axis++)
        if (perm_of(a)[axis] != perm_of(b)[axis])
            return false;
    return true;
}

/* A broadcast constant's length along an axis of a result of `rank`. */
static int64_t length_at(const wn_value *constant, int rank, int axis) {
    int own = axis - rank + constant->shape.rank;
    return own < 0 ? 1 : constant->shape.dims[own];
}

static size_t count_before(const wn_shape *shape, int axis) {
    wn_shape leading = *shape;
    leading.rank = axis;
    return wn_shape_count(&leading);
}

/* The shape that a constant needs before `mover`. It may vary along one axis, which must survive.
 * One that varies along the channels is where a convolution can take it already.
 */
static bool shape_before(const wn_node *mover, const wn_value *constant, wn_shape *out_shape) {
    const wn_shape *before = &mover->inputs[0]->shape, *after = &mover->outputs[0]->shape;
    int64_t count = (int64_t)wn_shape_count(&constant->shape);
    *out_shape = (wn_shape){0};
    if (constant->shape.rank > after->rank || constant->quant.count > 1)
        return false;
    int varying = 0;
    while (varying < after->rank && length_at(constant, after->rank, varying) != count)
        varying++;
    if (count == 1 || varying == after->rank || (varying == 1 && after->rank > 2) ||
        after->dims[varying] != count)
        return count == 1;
    bool found = false;
    out_shape->rank = before->rank;
    for (int axis = 0; axis < before->rank; axis++) {
        bool same = mover->op == WN_OP_Transpose
                        ? perm_of(mover)[varying] == axis
                        : before->dims[axis] == count &&
                              count_before(before, axis) == count_before(after, varying);
        out_shape->dims[axis] = same ? count : 1;
        found |= same;
    }
    return found;
}

/* The mover that all variable inputs came through, if its work can as well be done after `node`. */
static const wn_node *common_mover(const wn_node *node) {
    const wn_node *mover = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!input || input->data)
            continue;
        mover = mover ? mover : mover_of(input);
        if (!mover || !move_alike(mover, mover_of(input)))
            return NULL;
    }
    wn_shape unused;
    for (size_t i = 0; mover && node->op != WN_OP_Pad && i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && input->data &&
            (node->op == WN_OP_Concat || !shape_before(mover, input, &unused)))
            return NULL;
    }
    return mover;
}

static wn_value *operand_before(wn_graph *graph, const wn_node *mover, wn_value *input) {
    if (!input || !input->data)
        return input ? input->producer->inputs[0] : NULL;
    wn_shape shape;
    shape_before(mover, input, &shape);
    return wn_stored_like(wn_graph_constant(graph, input->type, shape, input->data), input);
}

static wn_value *emit_before(wn_graph *graph, const wn_node *node, const wn_node *mover) {
    wn_value **inputs = wn_graph_alloc(graph, node->input_count, sizeof(wn_value *));
    for (size_t i = 0; inputs && i < node->input_count; i++)
        inputs[i] = node->op == WN_OP_Pad && i ? node->inputs[i]
                                               : operand_before(graph, mover, node->inputs[i]);
    if (!inputs || graph->failure)
        return NULL;
    wn_operands operands = {inputs, node->input_count};
    if (node->op == WN_OP_Concat)
        return wn_stored_like(
            WN_EMIT(graph, WN_OP_Concat, operands,
                    WN_INTS("axis", perm_of(mover)[wn_node_int(node, "axis", 0)])),
            node->outputs[0]);
    if (node->op == WN_OP_Pad) {
        int64_t rank = inputs[0]->shape.rank, amounts[2 * WAVENN_MAX_RANK];
        for (int64_t i = 0; i < 2 * rank; i++)
            amounts[i / rank * rank + perm_of(mover)[i % rank]] =
                ((const int64_t *)inputs[1]->data)[i];
        inputs[1] = wn_graph_ints(graph, amounts, 2 * (size_t)rank);
    }
    return wn_emit_like(graph, node, operands);
}

static wn_value *sunk(wn_graph *graph, wn_node *node, int passed);

/* A new node may follow another mover, and then it rises above that too. */
static wn_value *settled(wn_graph *graph, wn_value *value, int passed) {
    wn_node *cursor = graph->cursor;
    wn_value *better = value && value->producer ? sunk(graph, value->producer, passed) : NULL;
    graph->cursor = cursor;
    return better ? better : value;
}

static bool turns_channels_last(const wn_node *mover) {
    return mover->op == WN_OP_Transpose && perm_of(mover)[mover->inputs[0]->shape.rank - 1] == 1;
}

static wn_value *through_mover(wn_graph *graph, wn_node *node, int passed) {
    const wn_value *y = node->outputs[0];
    bool needs_axes = node->op == WN_OP_Concat || node->op == WN_OP_Pad;
    /* A conversion stays outside, so that the CPU can do it together with a move at the edge. */
    const wn_node *mover =
        needs_axes || (wn_is_pointwise(node) && !wn_is_cast(node)) ? common_mover(node) : NULL;
    if (!mover || (needs_axes && mover->op != WN_OP_Transpose) ||
        (node->op == WN_OP_Pad && wn_node_input(node, 2) && !node->inputs[2]->data))
        return NULL;
    /* An input that is not yet channels first is turned by the CPU as it hands it over. */
    if (!mover->inputs[0]->producer && !turns_channels_last(mover))
        return NULL;
    wn_value *result = settled(graph, emit_before(graph, node, mover), passed + 1);
    wn_value *moved = mover->op == WN_OP_Transpose ? wn_transposed(graph, result, perm_of(mover))
                                                   : wn_reshaped(graph, result, y->shape);
    if (moved && moved != result) {
        moved->producer->origin_count = 0;
        wn_node_absorb(graph, moved->producer, mover);
    }
    return moved;
}

static wn_value *joined(wn_graph *graph, wn_node *node) {
    wn_value *x = node->inputs[0];
    const wn_node *first = mover_of(x);
    if (node->op != WN_OP_Transpose) {
        if (first && wn_is_reshape(first))
            return wn_reshaped(graph, first->inputs[0], node->outputs[0]->shape);
        return wn_shape_equal(&x->shape, &node->outputs[0]->shape) ? x : NULL;
    }
    if (!first || first->op != WN_OP_Transpose) {
        wn_value *same = wn_transposed(graph, x, perm_of(node));
        return same == x || (same && same->producer->op != WN_OP_Transpose) ? same : NULL;
    }
    int64_t perm[WAVENN_MAX_RANK];
    for (int axis = 0; axis < x->shape.rank; axis++)
        perm[axis] = perm_of(first)[perm_of(node)[axis]];
    return wn_transposed(graph, first->inputs[0], perm);
}

/* A value that equals the node's output and is moved later, or less; NULL if there is none. */
static wn_value *sunk(wn_graph *graph, wn_node *node, int passed) {
    if (node->output_count != 1 || graph->failure || passed == MOST_MOVERS_PASSED)
        return NULL;
    wn_graph_edit_at(graph, node);
    return mover_of(node->outputs[0]) ? joined(graph, node) : through_mover(graph, node, passed);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    bool follows_mover = false;
    for (size_t i = 0; i < node->input_count; i++)
        follows_mover |= node->inputs[i] && mover_of(node->inputs[i]);
    return node->output_count == 1 && node->outputs[0] &&
           (follows_mover || mover_of(node->outputs[0]));
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0], sunk(graph, node, 0));
}

const wn_rewrite wn_rewrite_sink_transposes = {"sink_transposes", fits, apply};
