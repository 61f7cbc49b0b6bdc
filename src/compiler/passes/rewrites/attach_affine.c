/* In a QDQ model, the scales and shifts for each channel that follow a layer join it: batch norms,
 * and Add, Sub, Mul or Div with a constant. Nothing is rounded between them, so they can only work
 * in integers as one. The weights keep their steps, and the factors go into their scales.
 *
 * one_scale: the chip has one scale for a layer's weights. Uneven ones then get 16 bits. */
#include <math.h>

#include "compiler/passes/conversions.h"
#include "compiler/passes/edit.h"

/* Of a channel's scale to the largest. Below it a channel is switched off, and its multiplier would
 * be out of the NPU's reach. */
#define LEAST_SCALE_RATIO 0x1p-16

typedef struct {
    double gain, shift;
} affine;

static double constant_at(const wn_node *node, size_t input, size_t channel) {
    const wn_value *constant = wn_constant_form(node->inputs[input]);
    return wn_real_at(constant, channel % wn_shape_count(&constant->shape));
}

/* Whether the one reader of `y` scales and shifts each index of `axis` by constants. */
static bool is_read_by_affine(const wn_value *y, int axis) {
    const wn_node *node = y->uses == 1 ? y->consumer : NULL;
    if (!node)
        return false;
    if (node->op == WN_OP_BatchNormalization) {
        for (size_t i = 1; i < node->input_count; i++)
            if (!wn_constant_form(node->inputs[i]))
                return false;
        return axis == 1;
    }
    if (node->op != WN_OP_Add && node->op != WN_OP_Sub && node->op != WN_OP_Mul &&
        (node->op != WN_OP_Div || node->inputs[0] != y))
        return false;
    const wn_value *constant = wn_constant_form(node->inputs[node->inputs[0] == y]);
    return constant && wn_varies_along(constant, y, axis);
}

/* What that reader does to a channel. */
static affine read_affine(const wn_value *y, size_t channel) {
    const wn_node *node = y->consumer;
    if (node->op == WN_OP_BatchNormalization) {
        double gain = constant_at(node, 1, channel) /
                      sqrt(constant_at(node, 4, channel) + wn_node_float(node, "epsilon", 1e-5f));
        return (affine){gain, constant_at(node, 2, channel) - gain * constant_at(node, 3, channel)};
    }
    bool is_first = node->inputs[0] == y;
    double constant = constant_at(node, is_first, channel);
    switch (node->op) {
    case WN_OP_Mul: return (affine){constant, 0};
    case WN_OP_Div: return (affine){1 / constant, 0};
    case WN_OP_Sub: return is_first ? (affine){1, -constant} : (affine){-1, constant};
    default: return (affine){1, constant};
    }
}

static size_t channel_count(const wn_node *layer) {
    return (size_t)layer->outputs[0]->shape.dims[wn_channel_axis(layer)];
}

/* Follows the readers of a layer, and gives the last value that it can compute, with `maps` from
 * its products to that. The groups of a ConvTranspose share their scales, and so take no gains. */
static wn_value *follow(const wn_node *view, affine *maps) {
    size_t channels = channel_count(view);
    bool takes_gains = (size_t)view->inputs[1]->shape.dims[wn_weights_axis(view)] == channels;
    for (size_t c = 0; c < channels; c++)
        maps[c] = (affine){1, wn_node_input(view, 2) ? constant_at(view, 2, c) : 0};
    wn_value *y = view->outputs[0];
    for (; is_read_by_affine(y, wn_channel_axis(view)); y = y->consumer->outputs[0]) {
        for (size_t c = 0; c < channels; c++) {
            affine next = read_affine(y, c);
            if (!isfinite((float)next.gain) || !isfinite((float)next.shift) ||
                (next.gain != 1 && !takes_gains))
                return y;
        }
        for (size_t c = 0; c < channels; c++) {
            affine next = read_affine(y, c);
            maps[c] = (affine){maps[c].gain * next.gain, maps[c].shift * next.gain + next.shift};
        }
    }
    return y;
}

/* A negative gain mirrors the steps about their zero point. */
static wn_storage scaled_storage(wn_graph *graph, const wn_node *view, const affine *maps) {
    const wn_value *x = view->inputs[0], *weights = view->inputs[1];
    size_t count = channel_count(view), given = weights->quant.count;
    float *scales = wn_graph_alloc(graph, count, sizeof *scales);
    int32_t *zeros = wn_graph_alloc(graph, count, sizeof *zeros);
    if (!scales || !zeros)
        return (wn_storage){0};
    double largest = 0, ends = wn_type_lowest(weights->type) + wn_type_highest(weights->type);
    for (size_t c = 0; c < count; c++)
        largest = fmax(largest, fabs(maps[c].gain) * weights->quant.scales[c % given]);
    for (size_t c = 0; c < count; c++) {
        double scale = fabs(maps[c].gain) * weights->quant.scales[c % given];
        scale = scale > 0 ? fmax(scale, largest * LEAST_SCALE_RATIO) : largest;
        if (x->quant.count) /* The bias must fit the accumulator. */
            scale =
                fmax(scale, fabs(maps[c].shift) / x->quant.scales[0] / wn_most_bias_steps(x->type));
        scales[c] = isnormal((float)scale) ? (float)scale : weights->quant.scales[c % given];
        zeros[c] = weights->quant.zero_points[c % given];
        if (maps[c].gain < 0 && (zeros[c] || wn_type_lowest(weights->type) == 0))
            zeros[c] = (int32_t)ends - zeros[c];
    }
    return (wn_storage){weights->type, {count, wn_weights_axis(view), scales, zeros}};
}

static wn_value *scaled_weights(wn_graph *graph, const wn_node *view, const affine *maps,
                                bool one_scale) {
    WN_SCRATCH(scratch);
    wn_value *weights = view->inputs[1];
    bool changes = false;
    for (size_t c = 0; c < channel_count(view); c++)
        changes |= maps[c].gain != 1;
    if (!changes)
        return weights;
    double *reals = wn_reals(&scratch, weights, weights->data);
    double largest = 0;
    for (size_t i = 0, count = wn_shape_count(&weights->shape); reals && i < count; i++) {
        reals[i] *= maps[wn_weight_channel(view, i)].gain;
        largest = fmax(largest, fabs(reals[i]));
    }
    wn_storage storage = scaled_storage(graph, view, maps);
    if (one_scale && wn_scales_are_uneven(&storage.quant))
        storage = wn_storage_create(graph, WAVENN_I16,
                                    wn_scale_for_range(WAVENN_I16, 0, largest, true).scale, 0);
    return wn_constant_of_reals(graph, storage, weights->shape, reals);
}

/* A MatMul has no bias, so it becomes a Gemm of its rows. */
static wn_value *emit_layer(wn_graph *graph, const wn_node *layer, wn_value *weights,
                            wn_value *bias) {
    wn_value *x = layer->inputs[0];
    if (layer->op != WN_OP_MatMul)
        return wn_emit_like(graph, layer, WN_IN(x, weights, bias));
    int64_t depth = layer->inputs[1]->shape.dims[0];
    x = wn_reshaped(graph, x, WN_SHAPE((int64_t)wn_shape_count(&x->shape) / depth, depth));
    return WN_EMIT(graph, WN_OP_Gemm, WN_IN(x, weights, bias));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_value *operands[3];
    wn_node view = wn_layer_view(node, operands);
    return view.inputs && wn_has_layer_scales(&view) && wn_shape_count(&node->outputs[0]->shape) &&
           (node->op == WN_OP_MatMul ? operands[1]->shape.rank == 2
                                     : wn_takes_channel_bias(&view)) &&
           is_read_by_affine(node->outputs[0], wn_channel_axis(node));
}

static void apply(wn_graph *graph, wn_node *node, int one_scale) {
    wn_value *operands[3];
    wn_node view = wn_layer_view(node, operands);
    wn_shape channels = WN_SHAPE((int64_t)channel_count(node));
    affine *maps = wn_graph_alloc(graph, channel_count(node), sizeof *maps);
    double *shifts = wn_zero_reals(graph, channels);
    wn_value *last = maps && shifts ? follow(&view, maps) : NULL;
    if (!last || last == node->outputs[0])
        return;
    for (size_t c = 0; c < channel_count(node); c++)
        shifts[c] = maps[c].shift;
    wn_storage floats = wn_storage_of(last);
    wn_value *weights =
        wn_emit_conversion(graph, scaled_weights(graph, &view, maps, one_scale), floats);
    wn_value *bias = wn_constant_of_reals(graph, floats, channels, shifts);
    wn_value *sum = emit_layer(graph, node, weights, bias);
    for (const wn_value *y = node->outputs[0]; sum && y != last; y = y->consumer->outputs[0])
        wn_node_absorb(graph, sum->producer, y->consumer);
    if (sum)
        wn_node_absorb(graph, sum->producer, node->inputs[1]->producer);
    wn_graph_replace(graph, last, wn_reshaped(graph, sum, last->shape));
}

const wn_rewrite wn_rewrite_attach_affine = {"attach_affine", fits, apply,
                                             .option_name = "one_scale"};
