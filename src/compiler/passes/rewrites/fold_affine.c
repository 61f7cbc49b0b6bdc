/* A scale and shift for each channel joins the float convolution before it: BatchNormalization, and
 * Add, Sub, Mul or Div with a constant. Where there is none, it becomes a depthwise convolution,
 * unless it is one number for all channels inside an activation that a table does whole. */
#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

typedef struct {
    wn_value *x;
    double *scales, *shifts;
    bool uniform;
} affine;

static void read_channel(const wn_node *node, size_t channel, const affine *map) {
    double *scale = &map->scales[channel], *shift = &map->shifts[channel];
    wn_value *const *in = node->inputs;
    if (node->op == WN_OP_BatchNormalization) {
        *scale = wn_real_at(in[1], channel) /
                 sqrt(wn_real_at(in[4], channel) + wn_node_float(node, "epsilon", 1e-5f));
        *shift = wn_real_at(in[2], channel) - *scale * wn_real_at(in[3], channel);
        return;
    }
    bool x_first = in[0] == map->x;
    double constant = wn_real_at(in[x_first], channel % wn_shape_count(&in[x_first]->shape));
    switch (node->op) {
    case WN_OP_Mul: *scale = constant; break;
    case WN_OP_Div: *scale = 1 / constant; break;
    case WN_OP_Sub:
        *scale = x_first ? 1 : -1;
        *shift = -*scale * constant;
        break;
    default: *scale = 1; *shift = constant;
    }
}

static wn_value *variable_of(const wn_node *node) {
    wn_value *const *in = node->inputs;
    switch (node->op) {
    case WN_OP_BatchNormalization:
        return in[1]->data && in[2]->data && in[3]->data && in[4]->data ? in[0] : NULL;
    case WN_OP_Add:
    case WN_OP_Sub:
    case WN_OP_Mul:
        if (in[0]->data && wn_is_per_channel(in[0], in[1]))
            return in[1];
        /* fall through */
    case WN_OP_Div: return in[1]->data && wn_is_per_channel(in[1], in[0]) ? in[0] : NULL;
    default: return NULL;
    }
}

static bool read_affine(wn_graph *graph, const wn_node *node, affine *map) {
    wn_value *x = map->x = variable_of(node);
    if (!x)
        return false;
    size_t channels = (size_t)x->shape.dims[1];
    map->scales = wn_zero_reals(graph, WN_SHAPE(x->shape.dims[1]));
    map->shifts = wn_zero_reals(graph, WN_SHAPE(x->shape.dims[1]));
    map->uniform = true;
    for (size_t i = 0; map->scales && map->shifts && i < channels; i++) {
        read_channel(node, i, map);
        if (!isfinite(map->scales[i]) || !isfinite(map->shifts[i]))
            return false;
        map->uniform &= map->scales[i] == map->scales[0] && map->shifts[i] == map->shifts[0];
    }
    return !graph->failure;
}

static bool can_join(const wn_value *x) {
    const wn_node *conv = x->producer;
    if (!conv || x->uses != 1 || (conv->op != WN_OP_Conv && conv->op != WN_OP_ConvTranspose))
        return false;
    const wn_value *bias = wn_node_input(conv, 2);
    return !x->quant.count && !conv->inputs[0]->quant.count && conv->inputs[1]->data &&
           !conv->inputs[1]->quant.count && (!bias || bias->data);
}

/* The output channel that a weight belongs to. */
static size_t channel_of(const wn_node *conv, size_t index) {
    const wn_shape *shape = &conv->inputs[1]->shape;
    size_t rows = (size_t)shape->dims[0], columns = (size_t)shape->dims[1];
    size_t pair = index / (wn_shape_count(shape) / (rows * columns)), row = pair / columns;
    if (conv->op == WN_OP_Conv)
        return row;
    return row / (rows / (size_t)wn_node_int(conv, "group", 1)) * columns + pair % columns;
}

static wn_value *join(wn_graph *graph, const wn_node *node, const affine *map) {
    wn_node *conv = map->x->producer;
    wn_value *x = conv->inputs[0], *weights = conv->inputs[1], *bias = wn_node_input(conv, 2);
    int64_t channels = map->x->shape.dims[1];
    if (node->op != WN_OP_Add) {
        WN_SCRATCH(scratch);
        double *reals = wn_scratch_reals(&scratch, graph, weights->shape);
        for (size_t i = 0; reals && i < wn_shape_count(&weights->shape); i++)
            reals[i] = wn_real_at(weights, i) * map->scales[channel_of(conv, i)];
        weights = wn_weights_for(graph, x, weights->shape, reals);
    }
    for (size_t i = 0; bias && i < (size_t)channels; i++)
        map->shifts[i] += map->scales[i] * wn_real_at(bias, i);
    bias = wn_bias_for(graph, x, weights, channels, map->shifts);
    wn_value *y = wn_graph_value(graph, NULL, map->x->type, map->x->shape);
    if (!y)
        return NULL;
    wn_node_set_input(graph, conv, 1, weights);
    wn_node_set_input(graph, conv, 2, bias);
    wn_node_absorb(graph, conv, node);
    y->producer = conv;
    conv->outputs[0] = y;
    return y;
}

static bool is_in_activation(const wn_node *node, const wn_value *x) {
    const wn_node *next = node->outputs[0]->consumer;
    return (x->producer && wn_is_pointwise(x->producer)) ||
           (next && wn_is_pointwise(next) && next->op != WN_OP_Relu && !variable_of(next));
}

static wn_value *stand_alone(wn_graph *graph, wn_node *node, const affine *map) {
    const wn_value *y = node->outputs[0];
    wn_value *x = map->x;
    if (x->shape.rank == 2)
        x = wn_reshaped(graph, x, WN_SHAPE(x->shape.dims[0], x->shape.dims[1], 1));
    wn_value *result = wn_stored_like(wn_emit_affine(graph, x, map->scales, map->shifts), y);
    return wn_reshaped(graph, result, y->shape);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_value *x = variable_of(node);
    return x && !x->data && wn_is_real(x) && x->shape.rank >= 2 && x->shape.rank <= 4 &&
           wn_shape_count(&x->shape);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    affine map;
    wn_value *result = NULL;
    if (!read_affine(graph, node, &map))
        return;
    if (can_join(map.x) && !node->outputs[0]->quant.count)
        result = join(graph, node, &map);
    else if (!map.uniform || !(map.x->quant.count || is_in_activation(node, map.x)))
        result = stand_alone(graph, node, &map);
    if (result)
        result->uses = node->outputs[0]->uses;
    wn_graph_replace(graph, node->outputs[0], result);
}

const wn_rewrite wn_rewrite_fold_affine = {"fold_affine", fits, apply};
