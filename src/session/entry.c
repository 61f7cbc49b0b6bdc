#include "session/entry.h"

#include <string.h>

#include "base/clock.h"
#include "graph/extract.h"
#include "graph/traits.h"
#include "session/inputs.h"
#include "session/state.h"

enum { LONGEST_CHAIN = 8 };

/* Nodes of the first partition, each of which is the only reader of the value before. */
typedef struct {
    const wn_node *nodes[LONGEST_CHAIN];
    size_t count;
    bool is_transposed;
} chain;

static bool is_in_first_partition(const wn_program *program, const wn_node *node) {
    for (size_t i = 0; i < program->placement_count; i++)
        if (program->placements[i].node == node)
            return program->placements[i].partition == 0;
    return false;
}

static bool keeps_numbers(const wn_node *node) {
    const wn_quant *from = &node->inputs[0]->quant, *to = &node->outputs[0]->quant;
    if (node->inputs[0]->type != node->outputs[0]->type || from->count != to->count)
        return false;
    return !from->count || (from->count == 1 && *from->scales == *to->scales &&
                            *from->zero_points == *to->zero_points);
}

static bool brings_channels_first(const wn_node *node) {
    static const int64_t order[] = {0, 3, 1, 2};
    const wn_attr *perm = wn_node_attr(node, "perm", WN_ATTR_INTS);
    return node->op == WN_OP_Transpose && keeps_numbers(node) && perm &&
           perm->count == WN_COUNT(order) && !memcmp(perm->ints, order, sizeof order);
}

/* Whether it does the same to every element of `value`, wherever that lies. */
static bool maps_numbers(const wn_node *node, const wn_value *value) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *other = node->inputs[i];
        if (other && other != value && !(other->data && wn_shape_count(&other->shape) == 1))
            return false;
    }
    const wn_value *result = node->outputs[0];
    return (wn_node_has(node, WN_TRAIT_POINTWISE) || wn_node_has(node, WN_TRAIT_CONVERTS)) &&
           node->output_count == 1 && wn_shape_equal(&value->shape, &result->shape) &&
           value->quant.count <= 1 && result->quant.count <= 1;
}

/* The longest that ends in integers. */
static chain find_chain(const wn_program *program) {
    chain found = {0}, tried = {0};
    const wn_value *value = program->graph->inputs[0];
    while (tried.count < LONGEST_CHAIN && value->uses == 1 && value->consumer &&
           is_in_first_partition(program, value->consumer)) {
        const wn_node *node = tried.nodes[tried.count++] = value->consumer;
        if (!tried.is_transposed && brings_channels_first(node))
            tried.is_transposed = true;
        else if (!maps_numbers(node, value))
            break;
        value = node->outputs[0];
        if (!wn_type_is_float(value->type))
            found = tried;
    }
    return found;
}

/* By the engine that the usual way takes, so that both round alike. */
static wn_status convert(wn_arena *arena, const wn_graph *graph, const wn_node *node,
                         wn_tensor *table) {
    WN_SCRATCH(scratch);
    wn_graph *alone;
    wn_cpu *engine;
    WN_TRY(wn_graph_extract(&scratch, graph, &node, 1, &alone));
    WN_TRY(wn_cpu_create(&scratch, alone, (wn_cpu_options){0}, &engine));
    const wn_tensor *input = wn_cpu_inputs(engine).items, *output = wn_cpu_outputs(engine).items;
    wn_tensor converted = {NULL, output->type, table->shape};
    WN_TRY(wn_tensor_alloc(arena, &converted));
    size_t count = wn_shape_count(&table->shape), room = wn_shape_count(&input->shape);
    size_t from = wn_type_size(input->type), to = wn_type_size(output->type);
    for (size_t at = 0; at < count; at += room) {
        size_t part = WN_MIN(room, count - at);
        memcpy(input->data, (const char *)table->data + at * from, part * from);
        WN_TRY(wn_cpu_run(engine));
        memcpy((char *)converted.data + at * to, output->data, part * to);
    }
    *table = converted;
    return WN_OK;
}

static wn_status open_rest(wn_arena *owner, const wavenn_session *session, const chain *skipped,
                           wn_cpu **out_rest) {
    const wn_program *program = session->npu.program;
    const wn_node **nodes = NULL;
    size_t count = 0;
    for (size_t i = 0, next = 0; i < program->placement_count; i++) {
        const wn_placement *place = &program->placements[i];
        if (next < skipped->count && place->node == skipped->nodes[next])
            next++;
        else if (place->partition == 0)
            WN_APPEND(owner, nodes, count, place->node);
    }
    if (!count)
        return WN_OK;
    wn_graph *rest;
    WN_TRY(wn_graph_extract(owner, program->graph, nodes, count, &rest));
    return wn_cpu_create(owner, rest, (wn_cpu_options){.threads = session->options.threads},
                         out_rest);
}

/* Verifying a run needs the model's own input. */
wn_status wn_entry_open(wavenn_session *session, const wn_tensor *table, wn_entry **out_entry) {
    *out_entry = NULL;
    wn_arena *owner = &session->arena;
    const wn_program *program = session->npu.program;
    if (!session->on_npu || session->options.verify || program->graph->input_count != 1 ||
        !program->partition_count || program->partitions->on_npu)
        return WN_OK;
    chain skipped = find_chain(program);
    if (!skipped.count)
        return WN_OK;
    wn_tensor converted = *table;
    for (size_t i = 0; i < skipped.count; i++)
        if (!brings_channels_first(skipped.nodes[i]))
            WN_TRY(convert(owner, program->graph, skipped.nodes[i], &converted));
    wn_entry entry = {wn_value_tensor(skipped.nodes[skipped.count - 1]->outputs[0]), converted.data,
                      skipped.is_transposed};
    WN_TRY(wn_tensor_alloc(owner, &entry.value));
    WN_TRY(open_rest(owner, session, &skipped, &entry.rest));
    WN_NEED(*out_entry = wn_arena_copy(owner, &entry, sizeof entry));
    return WN_OK;
}

/* Copies each tensor to the one of its name, if there is such a one. */
static void hand_over(wn_tensors to, wn_tensors from) {
    for (size_t i = 0; i < from.count; i++) {
        wn_tensor *place = wn_tensors_find(to, from.items[i].name);
        if (place)
            wn_tensors_assign((wn_tensors){place, 1}, &from.items[i]);
    }
}

wn_status wn_entry_run(wavenn_session *session, wn_entry *entry, wn_tensors *out_outputs) {
    wn_tensors given = {&entry->value, 1}, values = session->single.frames->values, none;
    *out_outputs = (wn_tensors){0};
    WN_TRY(wn_session_accept(session, (wn_tensors){0}, NULL, 0, &none));
    hand_over(values, given);
    if (entry->rest) {
        double start = wn_clock_wall();
        hand_over(wn_cpu_inputs(entry->rest), given);
        WN_TRY(wn_cpu_run(entry->rest));
        hand_over(values, wn_cpu_outputs(entry->rest));
        session->ledger.cpu_time += wn_clock_wall() - start;
    }
    WN_TRY(wn_session_run_entered(session, given));
    *out_outputs = session->last_outputs;
    return WN_OK;
}
