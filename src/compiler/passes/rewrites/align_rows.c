/* Layers that mix no positions do not care how the plane is folded, and get the rows that suit the
 * NN engine. It fetches from the DDR a row at a time, in bursts of 64 bytes, and so reads rows of
 * 56 or 112 bytes twice. In the SRAM it works on 64 positions at a time, of one row or of several,
 * and so wastes the end of a long row.
 *
 * A Reshape is free only between two convolutions. Everything else ties values into groups, and a
 * group is folded whole or not at all.
 *
 * sram: the bytes in which the driver keeps values. Planes there must keep their rows for bands. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/union_find.h"

enum { TILE = 64, NARROWEST = 16, SHORT_ROW = 8 };

/* Chips that keep nothing in the SRAM take no taller plane. */
enum { MOST_ROWS = 8191 };

static int64_t width_for_ddr(const wn_value *x) {
    int64_t area = wn_extent(x, 0) * wn_extent(x, 1), width = WN_MIN(area, TILE);
    while (area % width && width > NARROWEST)
        width /= 2;
    bool stays = area % width || area / width > MOST_ROWS || wn_extent(x, 1) % width == 0 ||
                 wn_extent(x, 1) == 1;
    return stays || x->shape.rank != 4 ? 0 : width;
}

/* The driver does this itself for 8 bits. */
static int64_t width_for_sram(const wn_value *x, int sram) {
    int64_t length = wn_extent(x, 1);
    bool wastes = 5 * wn_ceil_div(length, TILE) * TILE > 6 * length;
    return !x->quant.count && wn_extent(x, 0) == 1 && length > TILE && wastes &&
                   length % SHORT_ROW == 0 && 2 * wn_bytes_on_npu(x) < sram
               ? SHORT_ROW
               : 0;
}

/* 0 if the plane is best left as it is. */
static int64_t aligned_width(const wn_value *x, int sram) {
    if (!x || !wn_is_map(x) || !wn_shape_count(&x->shape))
        return 0;
    return sram ? width_for_sram(x, sram) : width_for_ddr(x);
}

static bool mixes_no_positions(const wn_node *node, int sram) {
    const wn_value *x = wn_node_input(node, 0);
    if (node->output_count != 1 || !aligned_width(node->outputs[0], sram) || !x ||
        !aligned_width(x, sram) || x->data || node->input_count > WN_MOST_RUN_INPUTS)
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

static void find_groups(const wn_graph *graph, int sram, const groups *found) {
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
        found->stays[wn_set_find(found->links, key_of(node)->id)] |=
            !mixes_no_positions(node, sram);
    for (size_t i = 0; i < graph->input_count; i++)
        found->stays[wn_set_find(found->links, graph->inputs[i]->id)] = true;
    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i]->producer)
            found->stays[wn_set_find(found->links, key_of(graph->outputs[i]->producer)->id)] = true;
}

static wn_status align_rows(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    groups found;
    WN_NEW(&scratch, found.links, graph->value_count);
    WN_NEW(&scratch, found.tied, graph->value_count);
    WN_NEW(&scratch, found.stays, graph->value_count);
    find_groups(graph, parameters->option, &found);
    WN_EACH_NODE (node, graph) {
        if (graph->failure || found.stays[wn_set_find(found.links, key_of(node)->id)])
            continue;
        wn_graph_edit_at(graph, node);
        wn_refold_node(graph, node, aligned_width(node->outputs[0], parameters->option));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_align_rows = {"align_rows", .option_name = "sram",
                                          .apply_to_all = align_rows};
