/* A recurrent layer over a short sequence, or a stream's single step, is written out as
 * convolutions, activations and products. */
#include <string.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/recurrence.h"

/* A step is some twenty operations, and the driver's time goes with the square of their number. */
enum { MOST_STEPS = 64, MOST_STEPS_IN_ALL = 128, MOST_WEIGHTS = 1 << 25, FARTHEST_SIBLING = 32 };

static bool is_batch_first(const wn_node *node) {
    return wn_node_int(node, "layout", 0);
}

static int64_t steps_of(const wn_node *node) {
    return node->inputs[WN_RNN_X]->shape.dims[is_batch_first(node)];
}

static int64_t batch_of(const wn_node *node) {
    return node->inputs[WN_RNN_X]->shape.dims[!is_batch_first(node)];
}

static bool can_unroll(const wn_node *node) {
    if (!wn_recurrence_is_plain(node))
        return false;
    size_t weights = wn_shape_count(&node->inputs[WN_RNN_WEIGHTS]->shape) +
                     wn_shape_count(&node->inputs[WN_RNN_RECURRENCE]->shape);
    return steps_of(node) <= MOST_STEPS && weights * (size_t)steps_of(node) <= MOST_WEIGHTS;
}

/* `x` has time as its first axis. The same call turns it back. */
static wn_value *in_own_time(wn_graph *graph, const wn_bank_member *member, wn_value *x) {
    int64_t steps = steps_of(member->node), order[MOST_STEPS];
    bool backwards =
        member->way || strcmp(wn_node_text(member->node, "direction", ""), "reverse") == 0;
    if (!backwards || steps == 1)
        return x;
    for (int64_t t = 0; t < steps; t++)
        order[t] = steps - 1 - t;
    return WN_EMIT(graph, WN_OP_Gather, WN_IN(x, wn_graph_ints(graph, order, (size_t)steps)));
}

/* Whether the value is there before `first` runs, or only moves such values. */
static bool is_ready(const wn_value *value, const wn_node *first, int steps) {
    const wn_node *later = first, *node = value ? value->producer : NULL;
    for (int i = 0; node && later && later != node && i <= FARTHEST_SIBLING; i++)
        later = later->next;
    if (!node || later != node)
        return true;
    bool is_move = steps && node->output_count == 1 && !wn_does_arithmetic(node);
    for (size_t i = 0; is_move && i < node->input_count; i++)
        is_move = is_ready(node->inputs[i], first, steps - 1);
    return is_move;
}

/* Such a value, with its moves done again at the cursor where they come later. */
static wn_value *made_ready(wn_graph *graph, wn_value *value, const wn_node *first) {
    if (is_ready(value, first, 0))
        return value;
    const wn_node *node = value->producer;
    wn_value **inputs = wn_graph_alloc(graph, node->input_count, sizeof(wn_value *));
    for (size_t i = 0; inputs && i < node->input_count; i++)
        inputs[i] = made_ready(graph, node->inputs[i], first);
    return inputs ? wn_emit_like(graph, node, (wn_operands){inputs, node->input_count}) : NULL;
}

/* Narrow layers that do not wait for each other take no more operations together than one alone. */
static void add_siblings(wn_bank *bank, const wn_node *first) {
    enum { MOST_MOVES = 4 };
    const wn_node *node = first->next;
    for (int i = 0; node && i < FARTHEST_SIBLING; i++, node = node->next) {
        if (!can_unroll(node) || !wn_recurrences_are_alike(first, node))
            continue;
        const int64_t *dims = node->inputs[WN_RNN_RECURRENCE]->shape.dims;
        bool joins = bank->count + (size_t)dims[0] <= WN_MOST_BANKED &&
                     bank->units + dims[0] * dims[2] <= WN_WIDEST_LANE;
        for (size_t k = 0; joins && k < node->input_count; k++)
            joins = is_ready(node->inputs[k], first, MOST_MOVES);
        if (joins)
            wn_bank_add(bank, node);
    }
}

/* [steps, features, batch]. */
static wn_value *features_of(wn_graph *graph, const wn_bank_member *member, const wn_node *first) {
    wn_value *x = made_ready(graph, member->node->inputs[WN_RNN_X], first);
    x = wn_transposed(
        graph, x, is_batch_first(first) ? (const int64_t[]){1, 2, 0} : (const int64_t[]){0, 2, 1});
    return in_own_time(graph, member, x);
}

/* [1, units, batch]. */
static wn_value *state_of(wn_graph *graph, const wn_bank_member *member, size_t input,
                          const wn_node *first) {
    wn_value *given = wn_node_input(member->node, input);
    if (!given)
        return wn_graph_constant(
            graph, first->inputs[WN_RNN_X]->type,
            WN_SHAPE(1, wn_node_int(member->node, "hidden_size", 0), batch_of(first)), NULL);
    wn_value *own =
        wn_cut_along(graph, made_ready(graph, given, first), is_batch_first(first), member->way, 1);
    return wn_transposed(graph, own,
                         is_batch_first(first) ? (const int64_t[]){1, 2, 0}
                                               : (const int64_t[]){0, 2, 1});
}

/* One output of the layer whose members start at `members`, from the bank's [steps, units, batch].
 */
static void deliver(wn_graph *graph, const wn_bank_member *members, size_t output, wn_value *all) {
    const wn_node *node = members->node;
    wn_value *y = output < node->output_count ? node->outputs[output] : NULL, *ways[2];
    if (!y || !y->uses)
        return;
    int64_t count = node->inputs[WN_RNN_WEIGHTS]->shape.dims[0];
    int64_t units = wn_node_int(node, "hidden_size", 0);
    for (int64_t way = 0; way < count; way++) {
        ways[way] = wn_cut_along(graph, all, 1, members[way].first_unit, units);
        ways[way] = output ? ways[way] : in_own_time(graph, &members[way], ways[way]);
    }
    wn_value *joined =
        wn_reshaped(graph, wn_joined_along(graph, (wn_operands){ways, (size_t)count}, 1),
                    WN_SHAPE(output ? 1 : steps_of(node), count, units, batch_of(node)));
    joined = wn_transposed(graph, joined,
                           is_batch_first(node) ? (const int64_t[]){3, 0, 1, 2}
                                                : (const int64_t[]){0, 1, 3, 2});
    wn_graph_replace(graph, y, wn_reshaped(graph, joined, y->shape));
}

static void unroll(wn_graph *graph, const wn_bank *bank) {
    const wn_node *first = bank->members[0].node;
    wn_value *parts[WN_MOST_BANKED], *states[2] = {0};
    wn_operands members = {parts, bank->count};
    int64_t steps = steps_of(first), batch = batch_of(first);
    for (size_t k = 0; k <= (first->op == WN_OP_LSTM); k++) {
        for (size_t i = 0; i < bank->count; i++)
            parts[i] = state_of(graph, &bank->members[i], WN_RNN_HIDDEN + k, first);
        states[k] = wn_joined(graph, members, 1);
    }
    for (size_t i = 0; i < bank->count; i++)
        parts[i] = features_of(graph, &bank->members[i], first);
    wn_value *x = wn_reshaped(graph, wn_joined_along(graph, members, 1),
                              WN_SHAPE(1, steps * bank->features, batch));
    wn_value *all = wn_reshaped(graph, wn_bank_run(graph, bank, x, states),
                                WN_SHAPE(steps, bank->units, batch));
    for (size_t i = 0; i < bank->count; i++)
        for (size_t output = 0; !bank->members[i].way && output < 3; output++)
            deliver(graph, &bank->members[i], output, output ? states[output - 1] : all);
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    int64_t steps = 0;
    for (wn_node *node = graph->first; node && !graph->failure; node = node->next) {
        if (!can_unroll(node) || steps + steps_of(node) > MOST_STEPS_IN_ALL)
            continue;
        steps += steps_of(node);
        wn_bank bank = {0};
        wn_bank_add(&bank, node);
        add_siblings(&bank, node);
        for (size_t i = 0; i < bank.count; i++)
            if (bank.members[i].node != node)
                wn_node_absorb(graph, node, bank.members[i].node);
        wn_graph_edit_at(graph, node);
        unroll(graph, &bank);
        for (size_t i = 0; i < bank.count; i++)
            if (bank.members[i].node != node && !bank.members[i].way)
                wn_graph_remove(graph, (wn_node *)bank.members[i].node);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_unroll = {"unroll", .apply_to_all = apply};
