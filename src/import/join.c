#include "import/join.h"

static const char *own(wn_graph *whole, const char *prefix, const char *name) {
    return wn_arena_printf(&whole->arena, "%s:%s", prefix, name);
}

static wn_status copy_node(wn_graph *whole, const char *prefix, const wn_node *node,
                           wn_value **copies) {
    wn_node *copy = wn_graph_node(whole, node->op, NULL, node->input_count, node->output_count);
    WN_NEED(copy);
    WN_NEED(copy->name = own(whole, prefix, node->name));
    for (size_t i = 0; i < node->input_count; i++)
        wn_node_set_input(whole, copy, i, node->inputs[i] ? copies[node->inputs[i]->id] : NULL);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i]) {
            copies[node->outputs[i]->id] = copy->outputs[i];
            WN_NEED(copy->outputs[i]->name = own(whole, prefix, node->outputs[i]->name));
        } else {
            copy->outputs[i] = NULL;
        }
    for (size_t i = 0; i < node->attr_count; i++)
        wn_node_set(whole, copy, node->attrs[i]);
    for (size_t i = 0; i < node->origin_count; i++)
        WN_TRY(wn_node_add_origin(whole, copy, whole->source_count + node->origins[i]));
    return WN_OK;
}

wn_status wn_graph_append(wn_graph *whole, const wn_graph *part, const char *prefix,
                          wn_value **copies) {
    for (size_t id = 0; id < part->value_count; id++) {
        const wn_value *value = part->values[id];
        if (!value->data)
            continue;
        const char *name;
        WN_NEED(name = own(whole, prefix, value->name));
        WN_NEED(copies[id] = wn_graph_value(whole, name, value->type, value->shape));
        copies[id]->data = value->data;
    }
    WN_EACH_NODE (node, part)
        WN_TRY(copy_node(whole, prefix, node, copies));
    for (size_t i = 0; i < part->source_count; i++) {
        wn_source source = part->sources[i];
        WN_NEED(source.name = own(whole, prefix, source.name));
        WN_APPEND(&whole->arena, whole->sources, whole->source_count, source);
    }
    return WN_OK;
}
