/* Moves element-wise work into the node that makes its input, which then does it in the cache. */
#include <math.h>

#include "cpu/lower/stages.h"

static wn_node *sole_maker(const wn_value *value) {
    return value->type == WAVENN_F32 ? wn_cpu_sole_maker(value) : NULL;
}

static bool is_product(const wn_node *node) {
    return (node->inputs[0]->type == WAVENN_F32 || wn_cpu_on_bytes(node)) &&
           (node->op == WN_OP_Conv || (node->op == WN_OP_MatMul && wn_cpu_has_weights(node)));
}

/* Whether a node's result is still its sums plus its bias. */
static bool is_bare_product(const wn_node *node) {
    return node && is_product(node) && !wn_cpu_stages(node).count &&
           !wn_node_input(node, WN_RESIDUAL_INPUT);
}

static int64_t last_size(const wn_shape *shape) {
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

/* Multiplies each output channel by, or else adds to it, `numbers[channel * step]`. */
static void fold_affine(wn_graph *graph, wn_node *product, bool multiply, const float *numbers,
                        size_t step) {
    size_t count = (size_t)last_size(&product->outputs[0]->shape);
    const wn_value *old_bias = wn_node_input(product, WN_BIAS_INPUT);
    const wn_attr *old_scales = wn_node_attr(product, "column_scales", WN_ATTR_FLOATS);
    wn_value *bias = wn_graph_constant(graph, WAVENN_F32, WN_SHAPE((int64_t)count),
                                       old_bias ? old_bias->data : NULL);
    float *scales = wn_graph_alloc(graph, count, sizeof *scales);
    if (!bias || !scales)
        return;
    float *shifts = (float *)bias->data;
    for (size_t i = 0; i < count; i++) {
        float number = numbers[i * step];
        scales[i] = (old_scales ? old_scales->floats[i] : 1) * number;
        shifts[i] = multiply ? shifts[i] * number : shifts[i] + number;
    }
    if (multiply)
        wn_node_set(graph, product,
                    (wn_attr){"column_scales", WN_ATTR_FLOATS, count, .floats = scales});
    wn_node_set_input(graph, product, WN_BIAS_INPUT, bias);
}

static bool takes_stages(const wn_node *node) {
    wn_binary_kind kind = WN_ADD;
    return is_product(node) || (node->inputs[0]->type == WAVENN_F32 &&
                                (node->op == WN_OP_MatMul || wn_cpu_stages(node).count ||
                                 wn_cpu_binary_kind(node, &kind)));
}

static wn_value *fuse_stages(wn_graph *graph, const wn_node *node) {
    wn_node *maker = sole_maker(node->inputs[0]);
    wn_stages own = wn_cpu_stages(node), later = {0};
    if (!maker || !own.count || !takes_stages(maker))
        return NULL;
    wn_stages stages = wn_cpu_stages(maker);
    for (size_t i = 0; i < own.count; i++) {
        wn_cpu_stage stage = own.items[i];
        if (!later.count && is_bare_product(maker) && stage.kind == WN_STAGE_AFFINE &&
            isfinite(stage.a)) {
            fold_affine(graph, maker, true, &stage.a, 0);
            fold_affine(graph, maker, false, &stage.b, 0);
            continue;
        }
        if (stage.kind == WN_STAGE_GRID && maker->op != WN_OP_Identity)
            stage.kind = WN_STAGE_LOOSE_GRID;
        later.items[later.count++] = stage;
    }
    if (!wn_stages_append(&stages, &later))
        return NULL;
    wn_cpu_set_stages(graph, maker, &stages);
    wn_node_absorb(graph, maker, node);
    return node->inputs[0];
}

static wn_value *fuse_channels(wn_graph *graph, const wn_node *node, wn_value *x,
                               const wn_value *constant) {
    wn_node *maker = sole_maker(x);
    if (!is_bare_product(maker) || !constant->data || !x->shape.rank ||
        last_size(&x->shape) != last_size(&maker->outputs[0]->shape) ||
        !wn_cpu_spans_axes(constant, &x->shape, x->shape.rank - 1))
        return NULL;
    fold_affine(graph, maker, node->op == WN_OP_Mul, constant->data, 1);
    wn_node_absorb(graph, maker, node);
    return x;
}

/* The product moves to the place of the Add, where both operands exist. */
static wn_value *fuse_residual(wn_graph *graph, const wn_value *x, wn_value *other) {
    wn_node *maker = sole_maker(x);
    if (!is_bare_product(maker) || wn_cpu_is_depthwise(maker) ||
        !wn_shape_equal(&x->shape, &other->shape))
        return NULL;
    wn_shape shape = maker->outputs[0]->shape;
    wn_value *residual = wn_cpu_reshape(graph, other, shape);
    wn_value *sum = wn_cpu_emit_like(graph, maker,
                                     WN_IN(maker->inputs[0], maker->inputs[1],
                                           wn_node_input(maker, WN_BIAS_INPUT), residual,
                                           wn_node_input(maker, WN_ZERO_POINT_INPUT)),
                                     shape);
    return wn_cpu_reshape(graph, sum, x->shape);
}

static wn_value *fuse_arithmetic(wn_graph *graph, const wn_node *node) {
    wn_value *fused = NULL;
    if (wn_cpu_stages(node).count)
        return NULL;
    /* Values are numbered in the order in which they are made. */
    size_t later = node->inputs[1]->id > node->inputs[0]->id;
    for (size_t i = 0; i < 2 && !fused; i++) {
        wn_value *x = node->inputs[i ^ later], *other = node->inputs[1 ^ i ^ later];
        fused = fuse_channels(graph, node, x, other);
        if (!fused && node->op == WN_OP_Add)
            fused = fuse_residual(graph, x, other);
    }
    return fused;
}

/* A product of bytes can turn its own sums into floats. */
static wn_value *fuse_cast(const wn_node *node) {
    wn_value *sums = node->inputs[0];
    if (!sums->producer || !is_product(sums->producer) || !sums->producer->inputs[1]->quant.count ||
        sums->type != WAVENN_I32 || sums->uses > 1 || node->outputs[0]->type != WAVENN_F32)
        return NULL;
    sums->type = WAVENN_F32;
    return sums;
}

void wn_cpu_lower_fusions(wn_graph *graph, wn_node *node) {
    if (node->op == WN_OP_Identity)
        wn_cpu_replace(graph, node, fuse_stages(graph, node));
    else if (node->op == WN_OP_Add || node->op == WN_OP_Mul)
        wn_cpu_replace(graph, node, fuse_arithmetic(graph, node));
    else if (node->op == WN_OP_Cast)
        wn_cpu_replace(graph, node, fuse_cast(node));
    else
        wn_cpu_lower_byte_fusions(graph, node);
}
