#include "compiler/passes/strands.h"

#include "compiler/passes/edit.h"
#include "compiler/passes/regions.h"
#include "compiler/passes/window.h"

enum { LONGEST_STRAND = 32, DEEPEST_TAIL = 8 };

static size_t count_own_inputs(const wn_strand *strand, const wn_node *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++)
        for (size_t k = 0; k < strand->node_count; k++)
            count += node->inputs[i] == strand->nodes[k]->outputs[0];
    return count;
}

/* Its other inputs are single numbers. */
static bool is_function_of(const wn_node *node, size_t variables) {
    size_t others = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        others +=
            input && !(input->data && wn_shape_count(&input->shape) == 1 && input->shape.rank <= 1);
    }
    return wn_is_pointwise(node) && !wn_is_cast(node) && others == variables &&
           wn_type_is_float(node->outputs[0]->type);
}

static bool can_join(const wn_strand *strand, const wn_node *node, size_t own_inputs) {
    return is_function_of(node, own_inputs) ||
           (wn_is_plain_conv(node) && wn_is_depthwise(node) &&
            (size_t)node->outputs[0]->shape.dims[1] == strand->channels);
}

/* As far as the last value that all the earlier ones lead to. */
static wn_status follow(wn_arena *arena, wn_node *start, wn_strand *strand) {
    size_t unread = start->outputs[0]->uses, length = 0;
    WN_APPEND(arena, strand->nodes, strand->node_count, start);
    bool leaves = !start->outputs[0]->consumer;
    for (wn_node *node = start->next; node && !leaves && strand->node_count < LONGEST_STRAND;
         node = node->next) {
        size_t own_inputs = count_own_inputs(strand, node);
        if (!own_inputs)
            continue;
        if (!can_join(strand, node, own_inputs))
            break;
        WN_APPEND(arena, strand->nodes, strand->node_count, node);
        unread -= own_inputs;
        length = unread ? length : strand->node_count;
        unread += node->outputs[0]->uses;
        leaves = !node->outputs[0]->consumer;
    }
    strand->node_count = length;
    return WN_OK;
}

/* The dense convolution of whose result a gate is a function, if nothing else reads either. */
static wn_node *conv_behind(const wn_value *gate, size_t channels) {
    for (wn_node *node; gate->uses == 1 && (node = gate->producer);) {
        if (wn_is_dense_conv(node))
            return gate->shape.dims[1] == (int64_t)channels ? node : NULL;
        if (!is_function_of(node, 1))
            break;
        gate = node->inputs[node->inputs[0]->data != NULL];
    }
    return NULL;
}

typedef struct {
    wn_arena *arena;
    wn_strand *strand;
    bool is_sound;
} tail;

static wn_status enter(tail *self, const wn_value *value, size_t offset, int depth);

static wn_status enter_reader(tail *self, wn_node *node, size_t input, size_t offset, int depth) {
    wn_strand *strand = self->strand;
    /* A MaxPool's places count the channels in their order. */
    for (size_t i = 1; i < node->output_count; i++)
        self->is_sound &= !node->outputs[i] || !node->outputs[i]->uses;
    if (wn_is_dense_conv(node)) {
        WN_APPEND(self->arena, strand->readers, strand->reader_count,
                  ((wn_strand_reader){node, offset}));
        return WN_OK;
    }
    if (node->op == WN_OP_Concat && wn_node_int(node, "axis", 0) == 1) {
        for (size_t i = 0; i < input; i++)
            offset += (size_t)node->inputs[i]->shape.dims[1];
    } else if (node->op == WN_OP_Mul && wn_passes_factors(node) && !wn_is_gate(node, input)) {
        wn_node *gate = conv_behind(node->inputs[!input], strand->channels);
        self->is_sound &= gate && node->inputs[0]->shape.rank == node->inputs[1]->shape.rank &&
                          (size_t)node->outputs[0]->shape.dims[1] == strand->channels;
        WN_APPEND(self->arena, strand->gates, strand->gate_count, gate);
    } else {
        self->is_sound &= input == 0 && !wn_is_pointwise(node) && wn_passes_factors(node);
    }
    return enter(self, node->outputs[0], offset, depth + 1);
}

static wn_status enter(tail *self, const wn_value *value, size_t offset, int depth) {
    size_t reads = 0;
    self->is_sound &= depth < DEEPEST_TAIL && value->consumer;
    for (wn_node *node = value->producer->next;
         self->is_sound && node && node->previous != value->consumer; node = node->next)
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] == value) {
                reads++;
                WN_TRY(enter_reader(self, node, i, offset, depth));
            }
    self->is_sound &= reads == value->uses;
    return WN_OK;
}

wn_status wn_strand_from(wn_arena *arena, wn_node *start, wn_strand *out_strand) {
    *out_strand = (wn_strand){0};
    if (!wn_is_dense_conv(start) || !wn_is_layer(start))
        return WN_OK;
    out_strand->channels = (size_t)start->outputs[0]->shape.dims[1];
    WN_TRY(follow(arena, start, out_strand));
    tail rest = {arena, out_strand, out_strand->node_count > 0};
    if (rest.is_sound)
        WN_TRY(enter(&rest, out_strand->nodes[out_strand->node_count - 1]->outputs[0], 0, 0));
    if (!rest.is_sound)
        *out_strand = (wn_strand){0};
    return WN_OK;
}
