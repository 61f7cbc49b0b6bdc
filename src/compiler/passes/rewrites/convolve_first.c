/* A 1x1 convolution of an enlarged map moves in front of the Resize. Each resized element is a mean
 * of its own channel's, so the two commute, and both then have fewer elements to work on. */
#include <string.h>

#include "compiler/passes/forms/run.h"

static bool enlarges_plane(const wn_node *resize) {
    const wn_value *x = resize->inputs[0], *y = resize->outputs[0];
    const char *coordinates = wn_node_text(resize, "coordinate_transformation_mode", "");
    const float *scales = wn_node_input(resize, 2) ? resize->inputs[2]->data : NULL;
    return !x->quant.count && !y->quant.count && strcmp(coordinates, "tf_crop_and_resize") != 0 &&
           x->shape.dims[1] == y->shape.dims[1] && (!scales || scales[1] == 1) &&
           wn_shape_count(&y->shape) > wn_shape_count(&x->shape);
}

static void exchange(wn_graph *graph, wn_node *conv, const wn_node *resize) {
    wn_value *y = conv->outputs[0];
    wn_value *inputs[] = {resize->inputs[0], conv->inputs[1], wn_node_input(conv, 2), NULL};
    inputs[0] = wn_emit_twin(graph, conv, inputs, NULL);
    inputs[1] = NULL;
    inputs[2] = wn_node_input(resize, 2);
    inputs[3] = inputs[2] ? NULL : wn_graph_ints(graph, y->shape.dims, (size_t)y->shape.rank);
    wn_graph_replace(graph, y, wn_emit_twin(graph, resize, inputs, NULL));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (!wn_is_unit_conv(node) || y->quant.count || y->shape.dims[1] > x->shape.dims[1])
        return false;
    const wn_node *resize = wn_sole_producer(x, WN_OP_Resize);
    return resize && enlarges_plane(resize);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    exchange(graph, node, node->inputs[0]->producer);
}

const wn_rewrite wn_rewrite_convolve_first = {"convolve_first", fits, apply};
