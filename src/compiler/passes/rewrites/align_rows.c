/* The NN engine fetches a plane from the DDR a row at a time, in bursts of 64 bytes. With rows of
 * 56 or 112 bytes it so reads everything twice. Layers that mix no positions do not care how the
 * plane is folded, and here they get rows that begin where a burst does.
 *
 * A Reshape is free only between two convolutions. Everything else ties values into groups, and a
 * group is folded whole or not at all. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/union_find.h"

enum { BURST = 64, NARROWEST = 16 };

/* 0 if the plane is best left as it is. */
static int64_t aligned_width(const wn_value *x) {
    if (x->shape.rank != 4 || !wn_is_map(x))
        return 0;
    int64_t area = wn_extent(x, 0) * wn_extent(x, 1), width = WN_MIN(area, BURST);
    while (area % width && width > NARROWEST)
        width /= 2;
    return area % width || wn_extent(x, 1) % width == 0 || wn_extent(x, 1) == 1 ? 0 : width;
}

static bool mixes_no_positions(const wn_node *node) {
    if (node->output_count != 1 || !aligned_width(node->outputs[0]) || node->inputs[0]->data ||
        node->input_count > WN_MOST_RUN_INPUTS)
        return false;
    for (size_t i = 0; node->op == WN_OP_Concat && i < node->input_count; i++)
        if (node->inputs[i]->data)
            return false;
    return wn_is_unit_conv(node) || wn_maps_elements(node) ||
           (node->op == WN_OP_Concat && wn_node_int(node, "axis", 0) == 1);
}

typedef struct {
    wn_set_link *links;
    bool *tied;  /* by a value's id: whether its producer and all its readers share one shape */
    bool *stays; /* by the id of a group's root */
} groups;

static const wn_value *key_of(const wn_node *node) {
    size_t first = 0;
    while (!node->outputs[first])
        first++;
    return node->outputs[first];
}

static void find_groups(const wn_graph *graph, const groups *found) {
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool has_views =
            node->op == WN_OP_Concat || node->op == WN_OP_Slice || node->op == WN_OP_Split;
        for (size_t i = 0; has_views && i < node->output_count; i++)
            if (node->outputs[i])
                found->tied[node->outputs[i]->id] = true;
        for (size_t i = 0; node->op != WN_OP_Conv && i < node->input_count; i++)
            if (node->inputs[i] && !node->inputs[i]->data && !wn_is_reshape(node) &&
                node->op != WN_OP_Transpose)
                found->tied[node->inputs[i]->id] = true;
    }
    for (const wn_node *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->input_count; i++) {
            const wn_value *x = node->inputs[i];
            if (x && found->tied[x->id])
                wn_set_union(found->links, x->producer ? key_of(x->producer)->id : x->id,
                             key_of(node)->id);
        }
    for (const wn_node *node = graph->first; node; node = node->next)
        found->stays[wn_set_find(found->links, key_of(node)->id)] |= !mixes_no_positions(node);
    for (size_t i = 0; i < graph->input_count; i++)
        found->stays[wn_set_find(found->links, graph->inputs[i]->id)] = true;
    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i]->producer)
            found->stays[wn_set_find(found->links, key_of(graph->outputs[i]->producer)->id)] = true;
}

static wn_status align_rows(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    groups found;
    WN_NEW(&scratch, found.links, graph->value_count);
    WN_NEW(&scratch, found.tied, graph->value_count);
    WN_NEW(&scratch, found.stays, graph->value_count);
    find_groups(graph, &found);
    WN_EACH_NODE (node, graph) {
        if (graph->failure || found.stays[wn_set_find(found.links, key_of(node)->id)])
            continue;
        wn_graph_edit_at(graph, node);
        wn_refold_node(graph, node, aligned_width(node->outputs[0]));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_align_rows = {"align_rows", .apply_to_all = align_rows};
