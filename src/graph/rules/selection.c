/* Inference for selections. Only running one tells how much it selects, so here that is nothing. */
#include "graph/rules/rules.h"

wn_status wn_rule_suppression(wn_graph *graph, wn_node *node) {
    (void)graph;
    const wn_value *boxes = node->inputs[0], *scores = node->inputs[1];
    WN_TRY(wn_check_rank(node, 0, 3, 3));
    WN_TRY(wn_check_rank(node, 1, 3, 3));
    WN_REQUIRE(boxes->shape.dims[0] == scores->shape.dims[0] &&
                   boxes->shape.dims[1] == scores->shape.dims[2] && boxes->shape.dims[2] == 4,
               "the boxes are %s and the scores %s, but must be [B,N,4] and [B,C,N]",
               WN_DIMS(boxes), WN_DIMS(scores));
    for (size_t i = 0; i < node->input_count; i++) {
        WN_TRY(wn_check_type(node, i, i == 2 ? WN_TYPES_INDEX : 1U << WAVENN_F32));
        if (i >= 2)
            WN_TRY(wn_check_single(node, i));
    }
    int64_t centred = wn_node_int(node, "center_point_box", 0);
    WN_REQUIRE(centred == 0 || centred == 1, "center_point_box must be 0 or 1");
    return wn_set_output(node, 0, WAVENN_I64, WN_SHAPE(0, 3));
}

wn_status wn_rule_non_zero(wn_graph *graph, wn_node *node) {
    (void)graph;
    return wn_set_output(node, 0, WAVENN_I64, WN_SHAPE(node->inputs[0]->shape.rank, 0));
}

wn_status wn_rule_compress(wn_graph *graph, wn_node *node) {
    wn_shape shape = node->inputs[0]->shape;
    int axis = 0;
    WN_TRY(wn_check_type(node, 1, WN_TYPES_BOOL));
    WN_TRY(wn_check_rank(node, 1, 1, 1));
    if (!wn_node_attr(node, "axis", WN_ATTR_INTS))
        return wn_set_result(node, WN_SHAPE(0));
    WN_TRY(wn_settle_axis(graph, node, 0, shape.rank, &axis));
    shape.dims[axis] = 0;
    return wn_set_result(node, shape);
}
