/* The forms that pay wherever these conditions hold, and so need no search. */
#include "compiler/passes/forms/forms.h"

/* It has few products, so computing every position costs less than the driver's shuffle. */
static bool is_oddly_strided_depthwise(const wn_node *node) {
    return wn_is_plain_conv(node) && wn_is_depthwise(node) && wn_rewrite_subsample.fits(node, 1);
}

static bool is_pointwise_on_a_layer(const wn_value *value) {
    const wn_node *conv = wn_sole_producer(value, WN_OP_Conv);
    const wn_node *layer = conv ? conv->inputs[0]->producer : NULL;
    return layer && (layer->op == WN_OP_Conv || layer->op == WN_OP_Relu) &&
           !wn_is_depthwise(conv) &&
           wn_extent(conv->inputs[1], 0) * wn_extent(conv->inputs[1], 1) == 1;
}

/* The merged convolution has no zero weights, and its inputs are joined without a copy. */
static bool adds_two_projections(const wn_node *node) {
    return wn_rewrite_absorb_add.fits(node, 3) && is_pointwise_on_a_layer(node->inputs[0]) &&
           is_pointwise_on_a_layer(node->inputs[1]);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return is_oddly_strided_depthwise(node) || adds_two_projections(node);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    if (node->op == WN_OP_Conv)
        wn_rewrite_subsample.apply(graph, node, 1);
    else
        wn_rewrite_absorb_add.apply(graph, node, 3);
}

const wn_rewrite wn_rewrite_usual_forms = {"usual_forms", fits, apply};
