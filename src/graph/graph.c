/* Graphs and values: making, copying and tidying. See also node.c and slots.c. */
#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

/* Names that we make up are this and a serial number. */
static const char made_up[] = "wn~";

bool wn_name_is_made_up(const char *name) {
    return strncmp(name, made_up, sizeof made_up - 1) == 0;
}

static void release_graph(void *object) {
    wn_graph *graph = object;
    wavenn_error_free(graph->failure);
    wn_arena_release(&graph->arena);
}

wn_status wn_graph_create(wn_arena *owner, wn_graph **out_graph) {
    WN_NEW(owner, *out_graph, 1);
    return wn_arena_defer(owner, release_graph, *out_graph);
}

bool wn_graph_note(wn_graph *graph, wn_status status) {
    graph->failure = wn_first_failure(graph->failure, status);
    return !graph->failure;
}

static void *checked(wn_graph *graph, void *memory) {
    if (!memory)
        wn_graph_note(graph, wn_no_memory());
    return memory;
}

void *wn_graph_alloc(wn_graph *graph, size_t count, size_t size) {
    return checked(graph, wn_arena_alloc(&graph->arena, count, size));
}

const char *wn_graph_name(wn_graph *graph, const char *name) {
    if (!name)
        return checked(graph, wn_arena_printf(&graph->arena, "%s%zu", made_up, graph->serial++));
    if (wn_name_is_made_up(name)) /* It comes from another graph, or from a file that we wrote. */
        graph->serial = WN_MAX(graph->serial, strtoul(name + sizeof made_up - 1, NULL, 10) + 1);
    return checked(graph, wn_arena_text(&graph->arena, name));
}

static wn_status append(wn_graph *graph, wn_value ***list, size_t *count, wn_value *value) {
    WN_NEED(value);
    WN_APPEND(&graph->arena, *list, *count, value);
    return WN_OK;
}

static wn_status enlist(wn_graph *graph, wn_value *value) {
    value->id = graph->value_count;
    return append(graph, &graph->values, &graph->value_count, value);
}

wn_value *wn_graph_value(wn_graph *graph, const char *name, wn_type type, wn_shape shape) {
    wn_value *value = wn_graph_alloc(graph, 1, sizeof *value);
    if (!value)
        return NULL;
    *value = (wn_value){.name = wn_graph_name(graph, name), .type = type, .shape = shape};
    return wn_graph_note(graph, enlist(graph, value)) ? value : NULL;
}

wn_value *wn_graph_input(wn_graph *graph, const char *name, wn_type type, wn_shape shape) {
    wn_value *value = wn_graph_value(graph, name, type, shape);
    wn_graph_note(graph, append(graph, &graph->inputs, &graph->input_count, value));
    return value;
}

wn_value *wn_graph_find(const wn_graph *graph, const char *name) {
    for (size_t i = 0; i < graph->value_count; i++)
        if (strcmp(graph->values[i]->name, name) == 0)
            return graph->values[i];
    return NULL;
}

wn_value *wn_graph_constant(wn_graph *graph, wn_type type, wn_shape shape, const void *data) {
    wn_tensor tensor = {NULL, type, shape};
    if (!wn_graph_note(graph, wn_tensor_alloc(&graph->arena, &tensor)))
        return NULL;
    if (data)
        memcpy(tensor.data, data, wn_tensor_bytes(&tensor));
    wn_value *value = wn_graph_value(graph, NULL, type, shape);
    if (value)
        value->data = tensor.data;
    return value;
}

wn_value *wn_graph_ints(wn_graph *graph, const int64_t *ints, size_t count) {
    return wn_graph_constant(graph, WAVENN_I64, WN_SHAPE((int64_t)count), ints);
}

wn_tensor wn_value_tensor(const wn_value *value) {
    return (wn_tensor){value->name, value->type, value->shape, (void *)value->data};
}

void wn_graph_edit_at(wn_graph *graph, wn_node *node) {
    graph->cursor = node;
}

static void link_before(wn_graph *graph, wn_node *node, wn_node *next) {
    node->next = next;
    node->previous = next ? next->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(next ? &next->previous : &graph->last) = node;
}

/* A node that is not linked in yet, with all inputs and outputs omitted. */
static wn_node *make_node(wn_graph *graph, wn_op op, size_t input_count, size_t output_count) {
    wn_node *node = wn_graph_alloc(graph, 1, sizeof *node);
    wn_value **ports = wn_graph_alloc(graph, input_count + output_count, sizeof(wn_value *));
    if (!node || !ports)
        return NULL;
    *node = (wn_node){.op = op,
                      .inputs = ports,
                      .input_count = input_count,
                      .outputs = ports + input_count,
                      .output_count = output_count,
                      .in_graph = true};
    return node;
}

wn_node *wn_graph_node(wn_graph *graph, wn_op op, wn_value *const *inputs, size_t input_count,
                       size_t output_count) {
    wn_node *node = make_node(graph, op, input_count, output_count);
    if (!node)
        return NULL;
    node->name = wn_graph_name(graph, NULL);
    for (size_t i = 0; inputs && i < input_count; i++)
        wn_node_set_input(graph, node, i, inputs[i]);
    for (size_t i = 0; i < output_count; i++)
        if ((node->outputs[i] = wn_graph_value(graph, NULL, WAVENN_UNTYPED, (wn_shape){-1})))
            node->outputs[i]->producer = node;
    wn_node_absorb(graph, node, graph->cursor);
    if (graph->failure)
        return NULL;
    link_before(graph, node, graph->cursor);
    return node;
}

void wn_graph_remove(wn_graph *graph, wn_node *node) {
    if (!node)
        return;
    if (graph->cursor == node)
        graph->cursor = node->next;
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
}

void wn_graph_move_last(wn_graph *graph, wn_node *node) {
    wn_graph_remove(graph, node);
    link_before(graph, node, NULL);
}

static void remove_dead_nodes(wn_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++) {
        graph->values[i]->uses = 0;
        graph->values[i]->consumer = NULL;
    }
    for (size_t i = 0; i < graph->output_count; i++)
        graph->outputs[i]->uses++;
    for (wn_node *node = graph->last; node; node = node->previous) {
        bool needed = false;
        for (size_t i = 0; i < node->output_count; i++)
            needed |= node->outputs[i] && node->outputs[i]->uses;
        if (!needed)
            wn_graph_remove(graph, node);
        for (size_t i = 0; needed && i < node->input_count; i++) {
            wn_value *input = node->inputs[i];
            if (!input)
                continue;
            input->uses++;
            input->consumer = input->consumer ? input->consumer : node;
        }
    }
}

static wn_status enlist_new(wn_graph *graph, wn_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wn_value *value = values[i];
        if (value && (value->id >= graph->value_count || graph->values[value->id] != value))
            WN_TRY(enlist(graph, value));
    }
    return WN_OK;
}

wn_status wn_graph_tidy(wn_graph *graph) {
    graph->cursor = NULL;
    wn_status failure = graph->failure;
    graph->failure = WN_OK;
    WN_TRY(failure);

    remove_dead_nodes(graph);
    graph->value_count = 0;
    WN_TRY(enlist_new(graph, graph->inputs, graph->input_count));
    for (wn_node *node = graph->first; node; node = node->next) {
        WN_TRY(enlist_new(graph, node->inputs, node->input_count));
        WN_TRY(enlist_new(graph, node->outputs, node->output_count));
    }
    return enlist_new(graph, graph->outputs, graph->output_count);
}

static wn_status clone_node(wn_graph *copy, const wn_node *original) {
    wn_node *node;
    WN_NEED(node = make_node(copy, original->op, original->input_count, original->output_count));
    node->name = original->name;
    for (size_t i = 0; i < node->input_count; i++)
        if (original->inputs[i])
            wn_node_set_input(copy, node, i, copy->values[original->inputs[i]->id]);
    for (size_t i = 0; i < node->output_count; i++)
        if (original->outputs[i]) {
            node->outputs[i] = copy->values[original->outputs[i]->id];
            node->outputs[i]->producer = node;
        }
    for (size_t i = 0; i < original->attr_count; i++)
        WN_APPEND(&copy->arena, node->attrs, node->attr_count, original->attrs[i]);
    wn_node_absorb(copy, node, original);
    link_before(copy, node, NULL);
    return WN_OK;
}

wn_status wn_graph_clone(wn_arena *owner, const wn_graph *graph, wn_graph **out_copy) {
    wn_graph *copy;
    WN_TRY(wn_graph_create(owner, &copy));
    wn_arena *arena = &copy->arena;
    copy->serial = graph->serial;
    copy->tail = graph->tail;
    for (size_t i = 0; i < graph->source_count; i++)
        WN_APPEND(arena, copy->sources, copy->source_count, graph->sources[i]);
    for (size_t i = 0; i < graph->attachments.count; i++)
        WN_APPEND(arena, copy->attachments.items, copy->attachments.count,
                  graph->attachments.items[i]);

    wn_value *values;
    WN_NEW(arena, values, graph->value_count);
    for (size_t i = 0; i < graph->value_count; i++) {
        values[i] = *graph->values[i];
        values[i].producer = NULL;
        values[i].readers = values[i].ports = NULL;
        WN_TRY(enlist(copy, &values[i]));
    }
    for (size_t i = 0; i < graph->input_count; i++)
        WN_APPEND(arena, copy->inputs, copy->input_count, &values[graph->inputs[i]->id]);
    for (size_t i = 0; i < graph->output_count; i++)
        wn_graph_output(copy, &values[graph->outputs[i]->id]);
    for (const wn_node *node = graph->first; node; node = node->next)
        WN_TRY(clone_node(copy, node));
    *out_copy = copy;
    return wn_graph_tidy(copy);
}
