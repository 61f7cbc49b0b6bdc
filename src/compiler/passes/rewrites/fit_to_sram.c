/* The forms that pay wherever values and weights are too large for the SRAM.
 *
 * sram: the bytes in which the driver keeps both. */
#include "compiler/passes/forms/run.h"

enum { MULTIPLE = 8, LARGEST_TILE = 128 /* pixels */ };
static const double usable = 0.96;

static int64_t area_of(const wn_value *value) {
    return wn_extent(value, 0) * wn_extent(value, 1);
}

/* Weights that do not fit beside their input are fetched again for each tile of the plane. In a
 * classifier's head, which pools what it computes, parts of them do fit. This gives the channels of
 * such a part, or 0 if the layer stays whole. */
static int64_t channels_in_part(const wn_node *conv, int sram) {
    if (!wn_is_plain_conv(conv) || wn_node_int(conv, "group", 1) > 1)
        return 0;
    const wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    double spare = usable * sram - (double)wn_bytes_on_npu(x);
    double weights = (double)wn_bytes_on_npu(conv->inputs[1]);
    if (area_of(y) <= LARGEST_TILE || y->shape.dims[0] > 1 || weights <= spare || !x->producer ||
        area_of(wn_run_from(conv, wn_keeps_channels, WN_LONGEST_RUN, false).output) > 1)
        return 0;
    double share = spare / (weights + (double)wn_bytes_on_npu(y));
    int64_t channels = y->shape.dims[1],
            each = (int64_t)(share * (double)channels) / MULTIPLE * MULTIPLE;
    return each >= 2 * MULTIPLE && each < channels ? each : 0;
}

/* The input of the parts is in the SRAM, where floats are fastest as one row. */
static void split_head(wn_graph *graph, wn_node *conv, int sram) {
    const wn_value *x = conv->inputs[0];
    const wn_node *before = conv->previous;
    wn_run run = wn_run_from(conv, wn_keeps_channels, WN_LONGEST_RUN, false);
    wn_split_by_channels(graph, &run, channels_in_part(conv, sram));
    if (x->quant.count || !wn_is_unit_conv(conv) || x->producer->op == WN_OP_Concat)
        return;
    for (wn_node *node = before->next; node != conv && !graph->failure; node = node->next) {
        const wn_node *source = node->inputs[0]->producer;
        wn_graph_edit_at(graph, node);
        if (node->inputs[0] == x || (wn_maps_elements(node) && source && wn_is_reshape(source)))
            wn_refold_node(graph, node, area_of(x));
    }
}

/* Two convolutions of one value whose results are joined, as in a fire module. One
 * convolution reads the value once, and the driver can fuse a pool with it. Without a pool, its
 * weights must leave room for bands. A head can lay its result out as one row. */
static bool fills_large_concat(const wn_node *conv, int sram) {
    const wn_value *y = conv->outputs[0];
    if (conv->op != WN_OP_Conv || conv->inputs[0]->uses != 2)
        return false;
    while (y->uses == 1 && y->consumer && y->consumer->op == WN_OP_Relu)
        y = y->consumer->outputs[0];
    const wn_node *concat = y->uses == 1 ? y->consumer : NULL;
    if (!concat || concat->op != WN_OP_Concat || concat->input_count != 2 ||
        concat->inputs[0] != y || wn_node_int(concat, "axis", 0) != 1)
        return false;
    const wn_node *other = concat->inputs[1]->producer;
    if (other && other->op == WN_OP_Relu && y->producer->op == WN_OP_Relu)
        other = other->inputs[0]->producer;
    const wn_value *both = concat->outputs[0];
    if (!other || other->op != WN_OP_Conv || other->inputs[0] != conv->inputs[0] ||
        !wn_rewrite_merge_siblings.fits(conv, 1))
        return false;
    if (wn_bytes_on_npu(both) <= sram)
        return both->uses == 1 && both->consumer && channels_in_part(both->consumer, sram);
    return (both->uses == 1 && both->consumer && wn_is_max_pool(both->consumer)) ||
           8 * WN_MAX(wn_bytes_on_npu(conv->inputs[1]), wn_bytes_on_npu(other->inputs[1])) < sram;
}

/* The driver fuses a pool only with a convolution that has no stride. */
static bool strides_before_pool(const wn_node *conv, int sram) {
    const wn_value *y = conv->outputs[0];
    if (!wn_rewrite_space_to_depth.fits(conv, 1) || y->quant.count || wn_bytes_on_npu(y) <= sram)
        return false;
    while (y->uses == 1 && y->consumer && y->consumer->op == WN_OP_Relu)
        y = y->consumer->outputs[0];
    return y->uses == 1 && y->consumer && wn_is_max_pool(y->consumer);
}

static bool fits(const wn_node *node, int sram) {
    return node->outputs[0] && (channels_in_part(node, sram) || fills_large_concat(node, sram) ||
                                strides_before_pool(node, sram));
}

static void apply(wn_graph *graph, wn_node *conv, int sram) {
    if (fills_large_concat(conv, sram)) {
        wn_rewrite_merge_siblings.apply(graph, conv, 1);
        return;
    }
    if (strides_before_pool(conv, sram)) {
        wn_rewrite_space_to_depth.apply(graph, conv, 1);
        return;
    }
    split_head(graph, conv, sram);
}

const wn_rewrite wn_rewrite_fit_to_sram = {"fit_to_sram", fits, apply, .option_name = "sram"};
