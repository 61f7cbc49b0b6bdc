#include "graph/outline.h"

#include <string.h>

#include "graph/infer.h"

wn_status wn_graph_outline(wn_arena *arena, const wn_graph *graph, wn_source_role **out_roles) {
    WN_NEW(arena, *out_roles, graph->source_count);
    WN_EACH_NODE (node, graph) {
        if (!node->origin_count)
            continue;
        wn_source_role *role = &(*out_roles)[node->origins[0]];
        for (size_t i = 0; i < node->input_count; i++) {
            const wn_node *producer = node->inputs[i] ? node->inputs[i]->producer : NULL;
            if (producer && producer->origin_count && producer->origins[0] != node->origins[0])
                WN_APPEND(arena, role->reads, role->read_count, (uint32_t)producer->origins[0]);
        }
        role->macs += wn_node_macs(node);
        if (node->outputs[0])
            role->output = wn_value_tensor(node->outputs[0]);
    }
    return WN_OK;
}

static bool same_values(wn_value *const *a, wn_value *const *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(a[i]->name, b[i]->name) != 0 || a[i]->type != b[i]->type ||
            !wn_shape_equal(&a[i]->shape, &b[i]->shape))
            return false;
    return true;
}

bool wn_same_ports(const wn_graph *a, const wn_graph *b) {
    return a->input_count == b->input_count && a->output_count == b->output_count &&
           same_values(a->inputs, b->inputs, a->input_count) &&
           same_values(a->outputs, b->outputs, a->output_count);
}
