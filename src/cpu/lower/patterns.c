/* Finds what exporters spell out in several nodes: gated activations, layer and RMS normalisation,
 * the padding of a convolution, and pixels that become tokens. */
#include "cpu/lower/stages.h"

static wn_stages stages_making(const wn_value *value) {
    const wn_node *node = wn_made_by(value, WN_OP_Identity);
    return node ? wn_cpu_stages(node) : (wn_stages){0};
}

static wn_value *join_stages(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    wn_stages own = wn_cpu_stages(node), earlier = stages_making(x);
    wn_cpu_stage grid;
    if (own.count == 1 && own.items->kind == WN_STAGE_GRID && wn_cpu_grid_of(x, &grid) &&
        grid.a == own.items->a && grid.b >= own.items->b && grid.c <= own.items->c)
        return x;
    if (!own.count || !earlier.count || x->uses > 1 || !wn_stages_append(&earlier, &own))
        return NULL;
    return wn_cpu_emit_stages(graph, x->producer->inputs[0], &earlier);
}

/* x * gate(x), where the first x may have been multiplied by a number. */
static wn_value *gate(wn_graph *graph, wn_value *x, const wn_value *opening) {
    wn_stages stages = stages_making(opening), before = stages_making(x);
    float factor = 0;
    if (!stages.count)
        return NULL;
    wn_value *source = opening->producer->inputs[0];
    stages = wn_stages_of_gate(&stages);
    if (!stages.count)
        return NULL;
    if (source != x &&
        (before.count != 1 || x->producer->inputs[0] != source ||
         !wn_stage_factor(before.items[0], &factor) || !wn_stages_append(&stages, &before)))
        return NULL;
    return wn_cpu_emit_stages(graph, source, &stages);
}

/* The first axis of a mean over the last ones that keeps its rank; else -1. */
static int trailing_mean(const wn_value *mean) {
    const wn_node *node = wn_made_by(mean, WN_OP_ReduceMean);
    const wn_value *axes = node ? wn_node_input(node, 1) : NULL;
    if (!axes || !axes->shape.dims[0] || mean->shape.rank != node->inputs[0]->shape.rank)
        return -1;
    int64_t first = *(const int64_t *)axes->data;
    return first + axes->shape.dims[0] == mean->shape.rank ? (int)first : -1;
}

/* What `value` is 1 over; else NULL. */
static const wn_value *inverted(const wn_value *value) {
    const wn_node *quotient = wn_made_by(value, WN_OP_Div);
    float number = 0;
    if (quotient && wn_is_scalar(quotient->inputs[0], &number) && number == 1)
        return quotient->inputs[1];
    return wn_made_by(value, WN_OP_Reciprocal) ? value->producer->inputs[0] : NULL;
}

/* x / sqrt(mean(x^2) + epsilon). It is a layer normalisation if x is something less its mean. */
static wn_value *normalisation(wn_graph *graph, wn_value *x, const wn_value *deviation) {
    wn_stages root = stages_making(deviation);
    if (root.count != 2 || root.items[0].kind != WN_STAGE_AFFINE || root.items[0].a != 1 ||
        root.items[1].kind != WN_STAGE_SQRT)
        return NULL;
    const wn_value *variance = deviation->producer->inputs[0];
    int axis = trailing_mean(variance);
    if (axis < 0)
        return NULL;
    const wn_value *squares = variance->producer->inputs[0];
    wn_stages square = stages_making(squares);
    if (square.count != 1 || square.items[0].kind != WN_STAGE_SQUARE ||
        squares->producer->inputs[0] != x)
        return NULL;
    const wn_node *difference = wn_made_by(x, WN_OP_Sub);
    bool centred = difference && trailing_mean(difference->inputs[1]) == axis &&
                   difference->inputs[1]->producer->inputs[0] == difference->inputs[0];
    wn_value *y = wn_cpu_emit(graph, centred ? WN_OP_LayerNormalization : WN_OP_RMSNormalization,
                              WN_IN(centred ? difference->inputs[0] : x), WAVENN_F32, x->shape);
    wn_cpu_set(graph, y, WN_INTS("axis", axis));
    wn_cpu_set(graph, y, WN_FLOAT("epsilon", root.items[0].b));
    return y;
}

/* Gives a normalisation its scale (input 1) or its bias (input 2). */
static wn_value *extend_norm(wn_graph *graph, const wn_value *normal, wn_value *constant,
                             size_t slot) {
    const wn_node *norm = wn_made_by(normal, WN_OP_LayerNormalization);
    norm = norm ? norm : wn_made_by(normal, WN_OP_RMSNormalization);
    if (!norm || normal->uses > 1 || norm->output_count > 1 || !constant->data ||
        wn_node_input(norm, slot) || wn_node_input(norm, 2) ||
        !wn_cpu_spans_axes(constant, &normal->shape, (int)wn_node_int(norm, "axis", 0)))
        return NULL;
    return wn_cpu_emit_like(graph, norm,
                            slot == 1 ? WN_IN(norm->inputs[0], constant)
                                      : WN_IN(norm->inputs[0], wn_node_input(norm, 1), constant),
                            normal->shape);
}

static void absorb_pad(wn_graph *graph, wn_node *conv) {
    const wn_node *pad = wn_made_by(conv->inputs[0], WN_OP_Pad);
    const wn_value *fill = pad ? wn_node_input(pad, 2) : NULL;
    float number = 0,
          zero = wn_cpu_on_bytes(conv) ? (float)wn_cpu_byte_scale(conv, 0).zero_point : 0;
    if (!pad || !wn_cpu_text_is(pad, "mode", "constant", "constant") || wn_has_empty_operand(pad) ||
        (fill && !wn_is_scalar(fill, &number)) || number != zero ||
        wn_node_input(conv, WN_ZERO_POINT_INPUT))
        return;
    const int64_t *amounts = pad->inputs[1]->data;
    size_t rank = (size_t)conv->inputs[0]->shape.rank, count = 0;
    int64_t pads[2 * WAVENN_MAX_RANK];
    for (size_t i = 0; i < 2 * rank; i++) {
        if (amounts[i] < 0 || (i % rank < 2 && amounts[i]))
            return;
        if (i % rank >= 2) {
            pads[count] = amounts[i] + wn_node_int_at(conv, "pads", count, 0);
            count++;
        }
    }
    wn_node_set(graph, conv, WN_INT_ARRAY("pads", pads, count));
    wn_node_set_input(graph, conv, 0, pad->inputs[0]);
    conv->inputs[0]->uses++;
}

/* An image's pixels as tokens: they are flattened, and then swapped with the channels. Done in the
 * other order, the Transpose cancels with the one that follows a convolution. */
static wn_value *tokens(wn_graph *graph, const wn_node *transpose) {
    const wn_shape *flat = &transpose->inputs[0]->shape;
    const wn_node *reshape = wn_made_by(transpose->inputs[0], WN_OP_Reshape);
    if (!reshape || flat->rank != 3 || wn_node_int_at(transpose, "perm", 0, 0) != 0 ||
        wn_node_int_at(transpose, "perm", 1, 0) != 2)
        return NULL;
    wn_value *image = reshape->inputs[0];
    if (image->shape.rank <= 3 || image->shape.dims[0] != flat->dims[0] ||
        image->shape.dims[1] != flat->dims[1])
        return NULL;
    wn_value *pixels = wn_cpu_transpose(graph, image, wn_channels_last(image->shape.rank).dims);
    return wn_cpu_reshape(graph, pixels, transpose->outputs[0]->shape);
}

static wn_value *product(wn_graph *graph, wn_value *x, const wn_value *other) {
    wn_value *found = gate(graph, x, other);
    if (!found)
        found = wn_cpu_find_tanh_gate(graph, x, other);
    return found ? found : normalisation(graph, x, inverted(other));
}

static wn_value *find(wn_graph *graph, const wn_node *node) {
    wn_value *found = NULL;
    if (node->op == WN_OP_Identity)
        return join_stages(graph, node);
    if (node->op == WN_OP_Transpose)
        return tokens(graph, node);
    if (node->op == WN_OP_Div)
        return normalisation(graph, node->inputs[0], node->inputs[1]);
    for (size_t i = 0; (node->op == WN_OP_Mul || node->op == WN_OP_Add) && i < 2 && !found; i++) {
        wn_value *one = node->inputs[i], *other = node->inputs[1 - i];
        found = extend_norm(graph, one, other, node->op == WN_OP_Mul ? 1 : 2);
        if (!found && node->op == WN_OP_Mul)
            found = product(graph, one, other);
    }
    return found;
}

void wn_cpu_lower_patterns(wn_graph *graph, wn_node *node) {
    bool floats = node->inputs[0]->type == WAVENN_F32;
    if (wn_has_empty_operand(node))
        return;
    if (node->op == WN_OP_Conv && (floats || wn_cpu_on_bytes(node)))
        absorb_pad(graph, node);
    wn_value *found = floats ? find(graph, node) : NULL;
    if (found) /* A number among the operands may have given the result more axes. */
        wn_cpu_replace(graph, node, wn_cpu_reshape(graph, found, node->outputs[0]->shape));
}
