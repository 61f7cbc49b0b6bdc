/* A 1x1 convolution mixes channels, and a resize mixes pixels, so either can come first. Where the
 * resize enlarges, the convolution is cheaper before it. That also holds for the share of a
 * convolution that reads an enlarged part of a concatenation, as in a feature pyramid. */
#include <string.h>

#include "cpu/lower/edit.h"

enum { LEAST_CHANNELS = 16, LEAST_GROWTH = 2 };

static bool mixes_only_channels(const wn_node *node) {
    if (node->op != WN_OP_Conv || node->inputs[0]->type != WAVENN_F32 ||
        wn_has_empty_operand(node) || wn_node_int(node, "plain_sums", 0) ||
        wn_node_int(node, "exact", 0))
        return false;
    const wn_value *weights = node->inputs[1];
    for (size_t i = 0; i < 2 * (size_t)weights->shape.rank; i++)
        if (wn_node_int_at(node, "pads", i, 0) || wn_node_int_at(node, "strides", i, 1) != 1)
            return false;
    return weights->data && weights->type == WAVENN_F32 && wn_node_int(node, "group", 1) == 1 &&
           wn_axes_count(&weights->shape, 2, weights->shape.rank) == 1;
}

static bool is_enlarged(const wn_value *value) {
    const wn_node *resize = wn_made_by(value, WN_OP_Resize);
    return resize && wn_cpu_resamples(resize) && value->shape.dims[1] >= LEAST_CHANNELS &&
           wn_shape_count(&value->shape) >=
               LEAST_GROWTH * wn_shape_count(&resize->inputs[0]->shape);
}

/* The convolution of `x` with the weights of `count` channels from `first`, or with all others. */
static wn_value *convolve(wn_graph *graph, const wn_node *conv, wn_value *x, size_t first,
                          size_t count, bool others) {
    if (!x)
        return NULL;
    const wn_value *all = conv->inputs[1];
    wn_shape shape = all->shape, result = x->shape;
    size_t depth = (size_t)shape.dims[1], own = others ? depth - count : count;
    shape.dims[1] = (int64_t)own;
    result.dims[1] = shape.dims[0];
    wn_value *weights =
        own == depth ? conv->inputs[1] : wn_graph_constant(graph, WAVENN_F32, shape, NULL);
    for (size_t i = 0; weights && own < depth && i < (size_t)shape.dims[0]; i++) {
        const float *from = (const float *)all->data + i * depth;
        float *to = (float *)weights->data + i * own;
        memcpy(to, others ? from : from + first, (others ? first : count) * sizeof *to);
        if (others)
            memcpy(to + first, from + first + count, (own - first) * sizeof *to);
    }
    wn_value *bias = others ? NULL : wn_node_input(conv, WN_BIAS_INPUT);
    return wn_cpu_emit_like(graph, conv, WN_IN(x, weights, bias), result);
}

static wn_value *convolve_first(wn_graph *graph, const wn_node *conv, const wn_value *enlarged,
                                size_t first) {
    const wn_node *resize = enlarged->producer;
    wn_value *small =
        convolve(graph, conv, resize->inputs[0], first, (size_t)enlarged->shape.dims[1], false);
    return wn_cpu_emit_like(graph, resize, WN_IN(small, NULL, wn_node_input(resize, 2)),
                            conv->outputs[0]->shape);
}

/* The parts of a concatenation but one. */
static wn_value *join_others(wn_graph *graph, const wn_node *concat, size_t index) {
    if (concat->input_count == 2)
        return concat->inputs[!index];
    wn_value **parts = wn_graph_alloc(graph, concat->input_count, sizeof(wn_value *));
    wn_shape shape = concat->outputs[0]->shape;
    shape.dims[1] -= concat->inputs[index]->shape.dims[1];
    for (size_t i = 0; parts && i + 1 < concat->input_count; i++)
        parts[i] = concat->inputs[i + (i >= index)];
    return parts ? wn_cpu_emit_like(graph, concat, (wn_operands){parts, concat->input_count - 1},
                                    shape)
                 : NULL;
}

static wn_value *split(wn_graph *graph, const wn_node *conv) {
    const wn_node *concat = wn_made_by(conv->inputs[0], WN_OP_Concat);
    if (!concat || wn_node_int(concat, "axis", 0) != 1 || concat->input_count < 2 ||
        wn_has_empty_operand(concat) || (concat->input_count > 2 && conv->inputs[0]->uses > 1))
        return NULL;
    for (size_t i = 0, first = 0; i < concat->input_count; i++) {
        size_t count = (size_t)concat->inputs[i]->shape.dims[1];
        if (is_enlarged(concat->inputs[i])) {
            wn_value *part = convolve_first(graph, conv, concat->inputs[i], first);
            wn_value *rest =
                convolve(graph, conv, join_others(graph, concat, i), first, count, true);
            return wn_cpu_emit(graph, WN_OP_Add, WN_IN(part, rest), WAVENN_F32,
                               conv->outputs[0]->shape);
        }
        first += count;
    }
    return NULL;
}

void wn_cpu_lower_resizes(wn_graph *graph, wn_node *node) {
    if (mixes_only_channels(node))
        wn_cpu_replace(graph, node,
                       is_enlarged(node->inputs[0])
                           ? convolve_first(graph, node, node->inputs[0], 0)
                           : split(graph, node));
}
