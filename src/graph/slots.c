/* Putting values among nodes' inputs and the graph's outputs, and finding them there again. A slot
 * is not taken off a value's list when another value takes its place, so each use checks it. */
#include "graph/graph.h"

struct wn_slot {
    wn_node *node; /* NULL for an output of the graph */
    size_t index;
    wn_slot *next;
};

static void remember(wn_graph *graph, wn_slot **list, wn_node *node, size_t index) {
    wn_slot *slot = wn_graph_alloc(graph, 1, sizeof *slot);
    if (!slot)
        return;
    *slot = (wn_slot){node, index, *list};
    *list = slot;
}

static void put(wn_value *const *list, size_t index, wn_value *value) {
    ((wn_value **)list)[index] = value;
}

void wn_node_set_input(wn_graph *graph, wn_node *node, size_t index, wn_value *value) {
    if (!node)
        return;
    if (index >= node->input_count) {
        wn_value **inputs = wn_graph_alloc(graph, index + 1, sizeof(wn_value *));
        if (!inputs)
            return;
        for (size_t i = 0; i < node->input_count; i++)
            inputs[i] = node->inputs[i];
        node->inputs = inputs;
        node->input_count = index + 1;
    }
    if (value && node->in_graph && node->inputs[index] != value)
        remember(graph, &value->readers, node, index);
    put(node->inputs, index, value);
}

void wn_graph_redirect(wn_value *old, wn_value *replacement) {
    if (!old || !replacement || old == replacement)
        return;
    wn_slot *rest = old->readers;
    old->readers = NULL;
    for (wn_slot *slot; (slot = rest);) {
        rest = slot->next;
        if (wn_node_input(slot->node, slot->index) != old)
            continue;
        wn_value *read = slot->node == replacement->producer ? old : replacement;
        put(slot->node->inputs, slot->index, read);
        slot->next = read->readers;
        read->readers = slot;
    }
}

void wn_graph_set_output(wn_graph *graph, size_t index, wn_value *value) {
    if (!value)
        return;
    put(graph->outputs, index, value);
    remember(graph, &value->ports, NULL, index);
}

void wn_graph_output(wn_graph *graph, wn_value *value) {
    wn_value **outputs = value ? wn_arena_grow(&graph->arena, (void *)graph->outputs,
                                               graph->output_count, sizeof(wn_value *))
                               : NULL;
    if (!outputs) {
        wn_graph_note(graph, wn_no_memory());
        return;
    }
    graph->outputs = outputs;
    wn_graph_set_output(graph, graph->output_count++, value);
}

static bool gives(const wn_graph *graph, const wn_slot *port, const wn_value *value) {
    return port->index < graph->output_count && graph->outputs[port->index] == value;
}

bool wn_graph_is_output(const wn_graph *graph, const wn_value *value) {
    for (const wn_slot *port = value->ports; port; port = port->next)
        if (gives(graph, port, value))
            return true;
    return false;
}

static void swap_names(wn_value *a, wn_value *b) {
    const char *name = a->name;
    a->name = b->name;
    b->name = name;
}

/* An Identity of `value`, right after its producer, that stands in for `old`. */
static wn_value *alias(wn_graph *graph, wn_value *value, const wn_value *old) {
    wn_node *cursor = graph->cursor;
    graph->cursor = value->producer ? value->producer->next : graph->first;
    wn_node *identity = wn_graph_node(graph, WN_OP_Identity, &value, 1, 1);
    graph->cursor = cursor;
    if (!identity)
        return NULL;
    identity->origin_count = 0;
    wn_node_absorb(graph, identity, old->producer);
    wn_value *copy = identity->outputs[0];
    copy->type = value->type;
    copy->shape = value->shape;
    copy->quant = value->quant;
    return copy;
}

void wn_graph_replace(wn_graph *graph, wn_value *old, wn_value *replacement) {
    if (!old || !replacement || old == replacement)
        return;
    wn_graph_redirect(old, replacement);
    if (!old->producer && !old->data)
        return; /* An input stays what it is, as an output of the graph too. */

    bool may_rename = wn_name_is_made_up(replacement->name) &&
                      !wn_graph_is_output(graph, replacement) &&
                      (replacement->producer || replacement->data);
    if (!may_rename &&
        (!wn_graph_is_output(graph, old) || !(replacement = alias(graph, replacement, old))))
        return;
    swap_names(old, replacement);
    for (const wn_slot *port = old->ports; port; port = port->next)
        if (gives(graph, port, old))
            wn_graph_set_output(graph, port->index, replacement);
}
