/* The NN engine reads FP16 weights below 2^-14 as zero, and a first layer that takes pixels of 0 to
 * 255 has many. Where that loses more than rounding does, each filter is scaled up by a power of
 * two. The next layer's weights scale the results down again, or else a depthwise convolution. */
#include <math.h>

#include "compiler/passes/forms/run.h"

/* A stray faint filter is usually one that training gave up, and is not worth another layer. */
enum { FILTERS_FOR_EACH_HARMED = 8, MOST_BITS = 10 };

/* These keep a scaled result far from FP16's overflow. */
static const double largest_weight = 0.25, largest_bias = 1024;

/* Shares of a filter's energy. Rounding it to FP16 costs about 2^-24. */
static const double harmful_loss = 0x1p-20, harmless_loss = 0x1p-26;

typedef struct {
    const wn_value *weights;
    size_t first, end;
    double bias;
} filter;

static filter filter_of(const wn_node *conv, size_t channel) {
    const wn_value *weights = conv->inputs[1], *bias = wn_node_input(conv, 2);
    size_t size = wn_shape_count(&weights->shape) / (size_t)weights->shape.dims[0];
    return (filter){weights, channel * size, (channel + 1) * size,
                    bias ? wn_real_at(bias, channel) : 0};
}

static double lost_share(filter taps, int bits) {
    double least = ldexp(1, -14 - bits), lost = 0, total = 0;
    for (size_t i = taps.first; i < taps.end; i++) {
        double weight = wn_real_at(taps.weights, i);
        total += weight * weight;
        lost += fabs(weight) < least ? weight * weight : 0;
    }
    return lost > 0 ? lost / total : 0;
}

/* The least power of two that does all that can be done; 0 if none helps. */
static int bits_to_lift(filter taps) {
    double largest = 0;
    for (size_t i = taps.first; i < taps.end; i++)
        largest = fmax(largest, fabs(wn_real_at(taps.weights, i)));
    int bits = 0;
    while (bits < MOST_BITS && ldexp(largest, bits + 1) <= largest_weight &&
           ldexp(fabs(taps.bias), bits + 1) <= largest_bias &&
           lost_share(taps, bits) > harmless_loss)
        bits++;
    return bits && lost_share(taps, bits) < lost_share(taps, 0) ? bits : 0;
}

static bool is_harmed(const wn_node *node) {
    if (node->op != WN_OP_Conv)
        return false;
    const wn_value *y = node->outputs[0], *weights = node->inputs[1],
                   *bias = wn_node_input(node, 2);
    if (!wn_is_map(y) || !wn_type_is_float(y->type) || !weights->data ||
        !wn_type_is_float(weights->type) || (bias && !bias->data))
        return false;
    size_t channels = (size_t)y->shape.dims[1], harmed = 0;
    for (size_t channel = 0; channel < channels; channel++) {
        filter taps = filter_of(node, channel);
        harmed += lost_share(taps, 0) > harmful_loss && bits_to_lift(taps);
    }
    return harmed && harmed * FILTERS_FOR_EACH_HARMED >= channels;
}

/* The dense convolution that alone reads the result, through a Relu at most; or NULL. */
static wn_node *next_layer(const wn_node *conv) {
    const wn_value *y = conv->outputs[0];
    if (y->uses == 1 && y->consumer && y->consumer->op == WN_OP_Relu)
        y = y->consumer->outputs[0];
    wn_node *next = y->uses == 1 ? y->consumer : NULL;
    return next && wn_is_dense_conv(next) && next->inputs[0] == y && !next->inputs[1]->quant.count
               ? next
               : NULL;
}

/* A layer's weights with those of each input channel scaled; NULL if that would harm a filter. */
static wn_value *with_inputs_scaled(wn_graph *graph, const wn_node *layer, const double *scales) {
    WN_SCRATCH(scratch);
    const wn_value *old = layer->inputs[1];
    size_t count = wn_shape_count(&old->shape), size = count / (size_t)old->shape.dims[0];
    size_t taps = size / (size_t)old->shape.dims[1];
    double *reals = wn_scratch_reals(&scratch, graph, old->shape);
    for (size_t i = 0; reals && i < count; i++)
        reals[i] = wn_real_at(old, i) * scales[i % size / taps];
    wn_value scaled = {.type = WAVENN_F64, old->shape, .data = reals};
    for (size_t first = 0; reals && first < count; first += size)
        if (lost_share((filter){&scaled, first, first + size}, 0) > harmful_loss)
            return NULL;
    return reals ? wn_weights_for(graph, layer->inputs[0], old->shape, reals) : NULL;
}

/* `y` is the result of `conv`, but for the scales. It gets no name, since it is not the model's. */
static void scale_down(wn_graph *graph, const wn_node *conv, wn_value *y, const double *scales) {
    const wn_node *next = next_layer(conv);
    wn_value *weights = next ? with_inputs_scaled(graph, next, scales) : NULL;
    if (!weights) {
        wn_graph_replace(graph, conv->outputs[0], wn_emit_affine(graph, y, scales, NULL));
        return;
    }
    if (next->inputs[0]->producer != conv)
        y = wn_emit_twin(graph, next->inputs[0]->producer, &y, NULL);
    y = wn_emit_twin(graph, next, (wn_value *[]){y, weights, wn_node_input(next, 2)}, NULL);
    wn_graph_replace(graph, next->outputs[0], y);
    next->outputs[0]->uses = 0; /* so that the walk passes over it */
}

static void lift(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    WN_SCRATCH(scratch);
    wn_value *x = conv->inputs[0];
    wn_shape shape = conv->inputs[1]->shape;
    int64_t channels = shape.dims[0];
    double *reals = wn_scratch_reals(&scratch, graph, shape);
    double *shifts = wn_zero_reals(graph, WN_SHAPE(channels));
    double *scales = wn_zero_reals(graph, WN_SHAPE(channels));
    if (!reals || !shifts || !scales)
        return;
    for (size_t channel = 0; channel < (size_t)channels; channel++) {
        filter taps = filter_of(conv, channel);
        int bits = bits_to_lift(taps);
        for (size_t i = taps.first; i < taps.end; i++)
            reals[i] = ldexp(wn_real_at(taps.weights, i), bits);
        shifts[channel] = ldexp(taps.bias, bits);
        scales[channel] = ldexp(1, -bits);
    }
    wn_value *weights = wn_weights_for(graph, x, shape, reals);
    wn_value *bias = wn_bias_for(graph, x, weights, channels, shifts);
    scale_down(graph, conv, wn_emit_like(graph, conv, WN_IN(x, weights, bias)), scales);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return node->outputs[0] && node->outputs[0]->uses && is_harmed(node);
}

const wn_rewrite wn_rewrite_lift_weights = {"lift_weights", fits, lift};
