/* A region that runs band by band has one operation that reads the DDR, and all others follow from
 * it. So none can begin at a concatenation that several layers read, which would each fetch it. A
 * copy gives them one source, where the value is too large to stay in the SRAM whole.
 *
 * sram: the bytes in which the driver keeps values. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

/* Its readers' results need about this many times its own room beside it. */
static const double crowding = 1.5;

static bool fits(const wn_node *node, int sram) {
    const wn_value *y = node->outputs[0];
    return node->op == WN_OP_Concat && wn_is_map(y) && wn_node_int(node, "axis", 0) == 1 &&
           y->shape.dims[0] == 1 && wn_extent(y, 0) > 1 && y->uses > 1 && y->consumer &&
           y->consumer->op == WN_OP_Conv && (double)wn_bytes_on_npu(y) * (1 + crowding) > sram;
}

static void apply(wn_graph *graph, wn_node *concat, int sram) {
    (void)sram;
    wn_value *y = concat->outputs[0];
    if (wn_graph_is_output(graph, y))
        return;
    wn_graph_edit_at(graph, concat->next);
    wn_value *copy = wn_emit_affine(graph, y, NULL, NULL);
    if (!copy)
        return;
    copy->producer->origins = NULL;
    copy->producer->origin_count = 0;
    wn_node_absorb(graph, copy->producer, concat);
    wn_graph_redirect(y, copy);
}

const wn_rewrite wn_rewrite_read_once = {"read_once", fits, apply, .option_name = "sram"};
