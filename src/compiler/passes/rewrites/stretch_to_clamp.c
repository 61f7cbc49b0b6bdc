/* A Clip between convolutions of int16, whose scale is a power of two and so seldom ends at a
 * bound. The layer before it stretches its result until the type's own saturation clamps, and the
 * layers after it shrink their weights. Otherwise each bound costs a pass over the value.
 *
 * A lower bound other than zero needs a shift too, which a reader's padding would not have. */
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

enum { INPUT, WEIGHTS, BIAS };

static bool is_wide_conv(const wn_node *node) {
    return node && wn_is_plain_conv(node) && wn_is_fixed_point(node->inputs[INPUT]) &&
           wn_is_fixed_point(node->inputs[WEIGHTS]);
}

static bool read_bounds(const wn_node *clip, wn_range *out_bounds) {
    const wn_value *low = wn_node_input(clip, 1), *high = wn_node_input(clip, 2);
    if (!low || !high || !low->data || !high->data)
        return false;
    wn_range held;
    wn_real_range(clip->outputs[0], &held.low, &held.high);
    *out_bounds = (wn_range){wn_real_at(low, 0), wn_real_at(high, 0)};
    /* A far narrower range would ask too much of the biases. */
    return held.low <= out_bounds->low && out_bounds->high <= held.high &&
           out_bounds->high - out_bounds->low > held.high / 16;
}

static bool can_undo(const wn_node *reader, bool shifted) {
    wn_window window;
    return is_wide_conv(reader) && wn_window_of(reader, &window) &&
           !(shifted && wn_window_most_padding(&window));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_range bounds;
    if (node->op != WN_OP_Clip || !wn_is_fixed_point(node->outputs[0]) ||
        !wn_same_storage(node->inputs[0], node->outputs[0]) ||
        !is_wide_conv(wn_sole_producer(node->inputs[0], WN_OP_Conv)) || !read_bounds(node, &bounds))
        return false;
    const wn_value *y = node->outputs[0];
    size_t readers = 0;
    for (const wn_node *next = node->next; next && readers < y->uses; next = next->next)
        readers += wn_node_input(next, INPUT) == y && can_undo(next, bounds.low != 0);
    return readers == y->uses;
}

static void scale_operand(wn_graph *graph, wn_node *conv, size_t index, double gain) {
    WN_SCRATCH(scratch);
    const wn_value *old = wn_node_input(conv, index);
    double *reals = old ? wn_scratch_reals(&scratch, graph, old->shape) : NULL;
    if (!reals)
        return;
    for (size_t i = 0, count = wn_shape_count(&old->shape); i < count; i++)
        reals[i] = gain * wn_real_at(old, i);
    wn_node_set_input(graph, conv, index, wn_graph_constant(graph, WAVENN_F64, old->shape, reals));
}

static void stretch(wn_graph *graph, wn_node *conv, double gain, double shift) {
    int64_t channels = conv->outputs[0]->shape.dims[1];
    double *shifts = wn_zero_reals(graph, WN_SHAPE(channels));
    for (int64_t c = 0; shifts && c < channels; c++)
        shifts[c] = shift;
    scale_operand(graph, conv, WEIGHTS, gain);
    scale_operand(graph, conv, BIAS, gain);
    if (!graph->failure)
        wn_quantise_layer(graph, conv, WAVENN_I16, false, shifts);
}

static void shrink(wn_graph *graph, wn_node *conv, double gain, double shift) {
    double *shifts = wn_zero_reals(graph, WN_SHAPE(conv->outputs[0]->shape.dims[1]));
    scale_operand(graph, conv, WEIGHTS, 1 / gain);
    if (!graph->failure)
        wn_quantise_layer(graph, conv, WAVENN_I16, false, NULL);
    if (graph->failure || !shift)
        return;
    const wn_value *weights = conv->inputs[WEIGHTS];
    for (size_t i = 0, count = wn_shape_count(&weights->shape); i < count; i++)
        shifts[wn_weight_channel(conv, i)] -= shift * wn_real_at(weights, i);
    wn_quantise_bias(graph, conv, shifts);
}

static void apply(wn_graph *graph, wn_node *clip, int option) {
    (void)option;
    wn_value *x = clip->inputs[0], *y = clip->outputs[0];
    wn_range bounds = {0}, held;
    read_bounds(clip, &bounds);
    wn_real_range(y, &held.low, &held.high);
    bool rectifies = bounds.low == 0;
    double gain = (held.high - (rectifies ? 0 : held.low)) / (bounds.high - bounds.low);
    double shift = rectifies ? 0 : held.high - gain * bounds.high;
    stretch(graph, x->producer, gain, shift);
    for (wn_node *next = clip->next; next && !graph->failure; next = next->next)
        if (wn_node_input(next, INPUT) == y)
            shrink(graph, next, gain, shift);
    /* These are no longer values of the model, and so lose their names. */
    x->name = wn_graph_name(graph, NULL);
    wn_node_absorb(graph, x->producer, clip);
    wn_value *stretched = rectifies ? WN_EMIT(graph, WN_OP_Relu, WN_IN(x)) : x;
    if (stretched)
        wn_graph_redirect(y, stretched);
}

const wn_rewrite wn_rewrite_stretch_to_clamp = {"stretch_to_clamp", fits, apply};
