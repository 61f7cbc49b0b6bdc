/* Makes each quantised layer's multiplier a number that the chip holds exactly, in `bits` bits.
 *
 * The multiplier is the input's scale times the weights', over the result's. Some chips cut it to
 * fewer bits than a float32 has, and the driver rounds it once or twice, depending on the layer.
 * Either would put a few results one step off, and in a deep network those spread. So the weights'
 * scale is moved, by a few parts in 100,000 at most, to where all of that gives the same number. */
#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"

enum { MOST_TRIES = 64 };

static float fitted(float input, float weights, float result, int bits) {
    int exponent = 0;
    double fraction = frexp((double)input * weights / result, &exponent);
    double nearest = rint(ldexp(fraction, bits));
    for (int attempt = 0; attempt < MOST_TRIES; attempt++) {
        int distance = attempt % 2 ? (attempt + 1) / 2 : -(attempt / 2);
        float wanted = (float)ldexp(nearest + distance, exponent - bits);
        const float candidates[] = {weights, (float)((double)wanted * result / input)};
        for (size_t i = 0; i < WN_COUNT(candidates); i++)
            if (isnormal(candidates[i]) && input * candidates[i] / result == wanted &&
                (float)((double)input * candidates[i] / result) == wanted &&
                nearest + distance <= ldexp(1, bits))
                return candidates[i];
    }
    return weights;
}

/* Other layers may share a constant, so each gets its own view of the bytes. */
static void rescale(wn_graph *graph, wn_node *node, size_t input, const float *scales) {
    const wn_value *constant = node->inputs[input];
    wn_value *own = wn_stored_like(wn_graph_value(graph, NULL, 0, constant->shape), constant);
    if (own) {
        own->data = constant->data;
        own->quant.scales = scales;
        wn_node_set_input(graph, node, input, own);
    }
}

static wn_status fit_layer(wn_graph *graph, wn_node *node, int bits) {
    wn_quantise_bias(graph, node, NULL);
    const wn_value *weights = node->inputs[1], *bias = wn_node_input(node, 2);
    float input = node->inputs[0]->quant.scales[0], result = node->outputs[0]->quant.scales[0];
    float *scales, *steps;
    WN_NEW(&graph->arena, scales, weights->quant.count);
    for (size_t c = 0; c < weights->quant.count; c++)
        scales[c] = fitted(input, weights->quant.scales[c], result, bits);
    rescale(graph, node, 1, scales);
    if (!bias)
        return WN_OK;
    WN_NEW(&graph->arena, steps, bias->quant.count);
    for (size_t c = 0; c < bias->quant.count; c++)
        steps[c] = input * scales[weights->quant.count > 1 ? c % weights->quant.count : 0];
    rescale(graph, node, 2, steps);
    return WN_OK;
}

/* Between int16 values the multiplier is a shift, which some chips make by 0 to 31 places only. */
static void fit_shift(wn_graph *graph, wn_node *node) {
    WN_SCRATCH(scratch);
    const wn_value *weights = node->inputs[1];
    float unshifted = node->outputs[0]->quant.scales[0] / node->inputs[0]->quant.scales[0];
    float scale = fmaxf(fminf(weights->quant.scales[0], unshifted), unshifted * 0x1p-31f);
    if (scale == weights->quant.scales[0])
        return;
    const double *reals = wn_reals(&scratch, weights, weights->data);
    for (size_t i = 0; reals && i < wn_shape_count(&weights->shape); i++)
        if (fabs(reals[i]) > INT16_MAX * (double)scale)
            return;
    wn_node_set_input(graph, node, 1,
                      wn_constant_of_reals(graph, wn_storage_create(graph, WAVENN_I16, scale, 0),
                                           weights->shape, reals));
}

static bool fits(const wn_node *node, int bits) {
    (void)bits;
    return wn_takes_channel_bias(node) && node->inputs[0]->quant.count == 1 &&
           node->inputs[1]->quant.count && node->outputs[0]->quant.count == 1;
}

static void apply(wn_graph *graph, wn_node *node, int bits) {
    if (!wn_is_fixed_point(node->inputs[1])) {
        wn_graph_note(graph, fit_layer(graph, node, bits));
        return;
    }
    if (wn_is_fixed_point(node->inputs[0]) && wn_is_fixed_point(node->outputs[0]))
        fit_shift(graph, node);
    if (!graph->failure)
        wn_quantise_bias(graph, node, NULL);
}

const wn_rewrite wn_rewrite_fit_multipliers = {"fit_multipliers", fits, apply,
                                               .option_name = "bits"};
