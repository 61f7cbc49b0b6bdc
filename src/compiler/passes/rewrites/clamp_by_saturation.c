/* Relu, Clip, Min and Max of a quantised value, without an operation of their own.
 *
 * Where the scale's range clamps already, the node goes. Otherwise each channel is shifted until
 * its bound meets the end of the range, where the NN engine saturates, and is shifted back. That is
 * exact, unlike a table, and takes a bound for each channel, which no table can. */
#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

enum { LOW, HIGH };

typedef struct {
    wn_value *x;
    const wn_value *bounds[2]; /* NULL for none */
    bool from_zero;
} clamp;

static bool read_clamp(const wn_node *node, clamp *out) {
    *out = (clamp){node->inputs[0], .from_zero = node->op == WN_OP_Relu};
    if (node->op == WN_OP_Clip) {
        out->bounds[LOW] = wn_node_input(node, 1);
        out->bounds[HIGH] = wn_node_input(node, 2);
    } else if ((node->op == WN_OP_Min || node->op == WN_OP_Max) && node->input_count == 2) {
        bool swapped = node->inputs[0]->data;
        out->x = node->inputs[swapped];
        out->bounds[node->op == WN_OP_Min] = node->inputs[!swapped];
    } else if (!out->from_zero) {
        return false;
    }
    const wn_value *y = node->outputs[0];
    for (int side = LOW; side <= HIGH; side++) {
        const wn_value *bound = out->bounds[side];
        if (bound && !(bound->data && (wn_shape_count(&bound->shape) == 1 ||
                                       (wn_is_map(out->x) && wn_is_per_channel(bound, out->x)))))
            return false;
    }
    return y->quant.count == 1 && out->x->quant.count == 1 &&
           wn_shape_equal(&out->x->shape, &y->shape);
}

/* How far each channel's bound lies inside the result's range, in real units; NULL if none does. */
static double *find_shifts(wn_graph *graph, const clamp *c, const wn_value *y, int side) {
    const wn_value *bound = c->bounds[side];
    if (!bound && !(c->from_zero && side == LOW))
        return NULL;
    size_t channels = y->shape.rank > 1 ? (size_t)y->shape.dims[1] : 1;
    double *shifts = wn_graph_alloc(graph, channels, sizeof *shifts), scale = y->quant.scales[0];
    double lowest = wn_type_lowest(y->type), highest = wn_type_highest(y->type);
    bool any = false;
    for (size_t i = 0; shifts && i < channels; i++) {
        double real = bound ? wn_real_at(bound, i % wn_shape_count(&bound->shape)) : 0;
        double stored = fmin(fmax(rint(real / scale) + y->quant.zero_points[0], lowest), highest);
        shifts[i] = ((side == HIGH ? highest : lowest) - stored) * scale;
        any |= shifts[i] != 0;
    }
    return any ? shifts : NULL;
}

/* A convolution that nothing else reads takes the first shift into its bias. */
static wn_value *saturate(wn_graph *graph, wn_value *x, double *shifts) {
    wn_node *conv = x->producer;
    wn_value *shifted;
    if (x->uses == 1 && conv && wn_is_plain_conv(conv) && conv->inputs[1]->quant.count &&
        conv->inputs[0]->quant.count) {
        shifted = wn_emit_like(graph, conv, (wn_operands){conv->inputs, conv->input_count});
        if (shifted) {
            wn_node_absorb(graph, shifted->producer, conv);
            wn_quantise_bias(graph, shifted->producer, shifts);
        }
    } else {
        shifted = wn_emit_affine(graph, x, NULL, shifts);
    }
    for (int64_t c = 0; c < x->shape.dims[1]; c++)
        shifts[c] = -shifts[c];
    wn_value *back = wn_emit_affine(graph, shifted, NULL, shifts);
    if (back)
        back->uses = 1;
    return back;
}

/* The producer writes the node's result, which so keeps its name. */
static void drop(wn_graph *graph, wn_node *node, wn_value *x) {
    wn_node *producer = x->producer;
    wn_value *y = node->outputs[0];
    if (x->uses != 1 || !producer || producer->outputs[0] != x) {
        wn_graph_replace(graph, y, x);
        return;
    }
    producer->outputs[0] = y;
    y->producer = producer;
    wn_node_absorb(graph, producer, node);
    wn_graph_remove(graph, node);
}

/* A step inside a function of one value, as in a hard-swish, belongs to that function's table. */
static bool follows_arithmetic(const wn_value *x) {
    const wn_node *node = x->producer;
    if (!node || !wn_is_pointwise(node))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->data)
            return true;
    return node->input_count == 1 && !wn_is_cast(node) && node->op != WN_OP_Relu;
}

/* Then a Relu, which costs nothing, can come last: no upper bound lies below it. */
static bool starts_at_zero(const clamp *c) {
    const wn_value *low = c->bounds[LOW], *high = c->bounds[HIGH];
    return c->from_zero || (wn_is_uniform(low) && wn_real_at(low, 0) == 0 &&
                            (!high || (wn_is_uniform(high) && wn_real_at(high, 0) >= 0)));
}

static void rewrite_clamp(wn_graph *graph, wn_node *node, const clamp *c) {
    wn_value *x = c->x, *y = node->outputs[0];
    double *shifts[2] = {find_shifts(graph, c, y, LOW), find_shifts(graph, c, y, HIGH)};
    bool idle = !shifts[LOW] && !shifts[HIGH];
    if (idle && wn_same_storage(x, y)) {
        drop(graph, node, x);
        return;
    }
    /* The NN engine does a Relu for nothing. */
    if (!wn_is_map(x) || follows_arithmetic(x) || (c->from_zero && wn_same_storage(x, y)))
        return;
    if (wn_widths_differ(x, y))
        x = wn_emit_conversion(graph, x, wn_storage_of(y));
    else if (!wn_same_storage(x, y))
        x = wn_stored_like(wn_emit_affine(graph, x, NULL, NULL), y);
    bool rectifies = shifts[LOW] && starts_at_zero(c);
    for (int side = rectifies ? HIGH : LOW; x && side <= HIGH; side++)
        if (shifts[side])
            x = saturate(graph, x, shifts[side]);
    if (rectifies)
        x = WN_EMIT(graph, WN_OP_Relu, WN_IN(x));
    if (x)
        x->uses = y->uses;
    wn_graph_replace(graph, y, x);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    clamp c;
    return read_clamp(node, &c);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    clamp c;
    read_clamp(node, &c);
    rewrite_clamp(graph, node, &c);
}

const wn_rewrite wn_rewrite_clamp_by_saturation = {"clamp_by_saturation", fits, apply};
