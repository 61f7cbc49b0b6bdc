/* A 1x1 convolution that only picks channels, as a shuffle has become, joins the dense convolution
 * that reads it. The NN engine skips the zero weights of the channels that are not picked. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/scales.h"

/* Past this the zeros cost more than the selection does. */
enum { MOST_GROWTH = 2 };

/* The input channel that an output channel repeats; or -1. */
static int64_t picked_by(const wn_node *selection, int64_t output) {
    const wn_value *weights = selection->inputs[1];
    int64_t inputs = weights->shape.dims[1], picked = -1;
    for (int64_t input = 0; input < inputs; input++) {
        double weight = wn_real_at(weights, (size_t)(output * inputs + input));
        if (weight != 0 && (weight != 1 || picked >= 0))
            return -1;
        picked = weight == 1 ? input : picked;
    }
    return picked;
}

static bool is_ungrouped(const wn_node *conv) {
    return wn_is_plain_conv(conv) && wn_node_int(conv, "group", 1) == 1;
}

/* Each channel at most once, so that no two weights have to be added. */
static bool selects_channels(const wn_node *node) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (!wn_is_unit_conv(node) || !is_ungrouped(node) || wn_node_input(node, 2) ||
        !wn_same_storage(x, y) || x->shape.dims[1] > MOST_GROWTH * y->shape.dims[1])
        return false;
    int64_t inputs = x->shape.dims[1];
    for (int64_t output = 0; output < y->shape.dims[1]; output++) {
        int64_t picked = picked_by(node, output);
        for (int64_t other = 0; picked >= 0 && other < output; other++)
            if (wn_real_at(node->inputs[1], (size_t)(other * inputs + picked)) != 0)
                return false;
        if (picked < 0)
            return false;
    }
    return true;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_node *before =
        is_ungrouped(node) ? wn_sole_producer(node->inputs[0], WN_OP_Conv) : NULL;
    return before && selects_channels(before);
}

static void apply(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    const wn_node *selection = conv->inputs[0]->producer;
    const wn_value *old = conv->inputs[1];
    wn_value *x = selection->inputs[0];
    wn_shape shape = old->shape;
    shape.dims[1] = x->shape.dims[1];
    wn_value *weights = wn_zeros_like(graph, old, shape, 0);
    int64_t taps = wn_extent(old, 0) * wn_extent(old, 1), picks = old->shape.dims[1];
    for (int64_t pick = 0; pick < picks; pick++) {
        int64_t input = picked_by(selection, pick);
        for (int64_t i = 0; i < shape.dims[0] * taps; i++)
            wn_copy_element(weights, (size_t)((i / taps * shape.dims[1] + input) * taps + i % taps),
                            old, (size_t)((i / taps * picks + pick) * taps + i % taps));
    }
    wn_value *y =
        wn_emit_twin(graph, conv, (wn_value *[]){x, weights, wn_node_input(conv, 2)}, NULL);
    wn_node_absorb(graph, y ? y->producer : NULL, selection);
    wn_graph_replace(graph, conv->outputs[0], y);
}

const wn_rewrite wn_rewrite_absorb_selection = {"absorb_selection", fits, apply};
