/* What a node holds: inputs, origins and attributes. */
#include "graph/graph.h"

#include <string.h>

wn_value *wn_node_input(const wn_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

wn_status wn_node_add_origin(wn_graph *graph, wn_node *node, size_t origin) {
    for (size_t i = 0; origin < node->origin_bound && i < node->origin_count; i++)
        if (node->origins[i] == origin)
            return WN_OK;
    WN_APPEND(&graph->arena, node->origins, node->origin_count, origin);
    node->origin_bound = WN_MAX(node->origin_bound, origin + 1);
    return WN_OK;
}

void wn_node_absorb(wn_graph *graph, wn_node *node, const wn_node *absorbed) {
    for (size_t i = 0; node && absorbed && i < absorbed->origin_count; i++)
        wn_graph_note(graph, wn_node_add_origin(graph, node, absorbed->origins[i]));
}

static wn_attr *find_attr(const wn_node *node, const char *name) {
    for (size_t i = 0; i < node->attr_count; i++)
        if (strcmp(node->attrs[i].name, name) == 0)
            return &node->attrs[i];
    return NULL;
}

const wn_attr *wn_node_attr(const wn_node *node, const char *name, wn_attr_kind kind) {
    const wn_attr *attr = find_attr(node, name);
    return attr && attr->kind == kind ? attr : NULL;
}

int64_t wn_node_int_at(const wn_node *node, const char *name, size_t index, int64_t fallback) {
    const wn_attr *attr = wn_node_attr(node, name, WN_ATTR_INTS);
    return attr && index < attr->count ? attr->ints[index] : fallback;
}

int64_t wn_node_int(const wn_node *node, const char *name, int64_t fallback) {
    return wn_node_int_at(node, name, 0, fallback);
}

float wn_node_float(const wn_node *node, const char *name, float fallback) {
    const wn_attr *attr = wn_node_attr(node, name, WN_ATTR_FLOATS);
    return attr && attr->count ? attr->floats[0] : fallback;
}

const char *wn_node_text(const wn_node *node, const char *name, const char *fallback) {
    const wn_attr *attr = wn_node_attr(node, name, WN_ATTR_TEXTS);
    return attr && attr->count ? attr->texts[0] : fallback;
}

static wn_status copy_payload(wn_arena *arena, wn_attr *attr) {
    if (attr->kind == WN_ATTR_INTS) {
        WN_NEED(attr->ints = wn_arena_copy(arena, attr->ints, attr->count * sizeof(int64_t)));
    } else if (attr->kind == WN_ATTR_FLOATS) {
        WN_NEED(attr->floats = wn_arena_copy(arena, attr->floats, attr->count * sizeof(float)));
    } else if (attr->kind == WN_ATTR_TEXTS) {
        const char **texts;
        WN_NEW(arena, texts, attr->count);
        for (size_t i = 0; i < attr->count; i++)
            WN_NEED(texts[i] = wn_arena_text(arena, attr->texts[i]));
        attr->texts = texts;
    } else if (attr->kind == WN_ATTR_TENSOR) {
        wn_tensor *tensor;
        WN_NEW(arena, tensor, 1);
        WN_TRY(wn_tensor_copy(arena, attr->tensor, tensor));
        attr->tensor = tensor;
    }
    return WN_OK;
}

static wn_status set_attr(wn_arena *arena, wn_node *node, wn_attr attr) {
    WN_NEED(attr.name = wn_arena_text(arena, attr.name));
    WN_TRY(copy_payload(arena, &attr));
    wn_attr *old = find_attr(node, attr.name);
    if (old)
        *old = attr;
    else
        WN_APPEND(arena, node->attrs, node->attr_count, attr);
    return WN_OK;
}

void wn_node_set(wn_graph *graph, wn_node *node, wn_attr attr) {
    if (node)
        wn_graph_note(graph, set_attr(&graph->arena, node, attr));
}

void wn_node_unset(wn_node *node, const char *name) {
    wn_attr *attr = node ? find_attr(node, name) : NULL;
    if (attr)
        *attr = node->attrs[--node->attr_count];
}

wn_status wn_at_node(wn_status status, const wn_node *node) {
    return wn_context(status, "node '%s' (%s)", node->name, wn_op_name(node->op));
}

wn_source wn_node_source(const wn_graph *graph, const wn_node *node) {
    return node->origin_count ? graph->sources[node->origins[0]]
                              : (wn_source){node->name, wn_op_name(node->op)};
}
