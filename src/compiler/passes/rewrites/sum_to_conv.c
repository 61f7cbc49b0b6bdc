/* The sum or difference of two quantised values becomes a convolution over both, side by side.
 *
 * The driver does much the same with its own Add, but rounds the two weights out of sight, so that
 * up to a tenth of its results are a step off. Here they are the best pair of whole numbers, and
 * the oracle sees them. */
#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

/* Joined along the channels, the values need no reshaping, but the weights grow with the square of
 * their number. Past this they are joined as two rows, for a depthwise convolution. */
enum { MOST_DENSE_CHANNELS = 256 };

/* What rounding the weights may cost a sum whose terms are at the ends of their ranges. */
#define MOST_STEPS_OFF 2.0

/* Whole numbers, and the step that brings them nearest to two real factors. */
typedef struct {
    double counts[2], step, error;
} weight_pair;

static weight_pair fit_pair(const double *factors, int most) {
    double largest = fmax(fabs(factors[0]), fabs(factors[1]));
    weight_pair best = {.error = INFINITY};
    for (int count = 1; count <= most && best.error > 0; count++) {
        weight_pair tried = {.step = largest / count};
        for (int i = 0; i < 2; i++) {
            tried.counts[i] = rint(factors[i] / tried.step);
            tried.error += fabs(tried.counts[i] * tried.step - factors[i]);
        }
        if (tried.error < best.error)
            best = tried;
    }
    return best;
}

/* What moving a layer's zero point into its bias, which is a whole number, may cost in steps. */
#define MOST_BIAS_ERROR (1.0 / 64)

/* Whether the layer that makes `x` can write the same bytes with the storage of `model`. */
static bool can_write_like(const wn_value *x, const wn_value *model) {
    const wn_node *conv = wn_sole_producer(x, WN_OP_Conv);
    if (!conv || !wn_is_plain_conv(conv) || !conv->inputs[0]->quant.count ||
        !conv->inputs[1]->quant.count || !wn_takes_channel_bias(conv) || x->type != model->type)
        return false;
    const wn_quant *weights = &conv->inputs[1]->quant;
    double shift = x->quant.zero_points[0] - model->quant.zero_points[0];
    for (size_t c = 0; c < weights->count; c++) {
        double unit =
            (double)conv->inputs[0]->quant.scales[0] * weights->scales[c] / x->quant.scales[0];
        if (fabs(rint(shift / unit) * unit - shift) > MOST_BIAS_ERROR ||
            fabs(shift / unit) > wn_most_bias_steps(x->type) / 2)
            return false;
    }
    return true;
}

/* The same integers, for real numbers that are `factor` times as large. */
static wn_value *rescaled(wn_graph *graph, const wn_value *constant, double factor) {
    wn_value *own = wn_stored_like(wn_graph_value(graph, NULL, 0, constant->shape), constant);
    float *scales = wn_graph_alloc(graph, constant->quant.count, sizeof *scales);
    if (!own || !scales)
        return NULL;
    for (size_t c = 0; c < constant->quant.count; c++)
        scales[c] = (float)(constant->quant.scales[c] * factor);
    own->data = constant->data;
    own->quant.scales = scales;
    return own;
}

static wn_value *written_like(wn_graph *graph, const wn_value *x, const wn_value *model) {
    const wn_node *conv = x->producer;
    const wn_value *bias = wn_node_input(conv, 2);
    double step = model->quant.scales[0], factor = step / x->quant.scales[0];
    int64_t channels = x->shape.dims[1];
    double *shifts = wn_zero_reals(graph, WN_SHAPE(channels));
    for (int64_t c = 0; shifts && c < channels; c++)
        shifts[c] = (bias ? factor * wn_real_at(bias, (size_t)c) : 0) +
                    step * (x->quant.zero_points[0] - model->quant.zero_points[0]);
    wn_value *weights = rescaled(graph, conv->inputs[1], factor);
    wn_value *inputs[] = {conv->inputs[0], weights, NULL};
    wn_node *sum = graph->cursor;
    wn_graph_edit_at(graph, x->producer);
    wn_value *y = wn_emit_like(graph, conv, (wn_operands){inputs, 2});
    wn_graph_edit_at(graph, sum);
    if (y && shifts)
        wn_quantise_bias(graph, y->producer, shifts);
    return wn_stored_like(y, model);
}

/* The bytes of `x`, to be read like those of `model`: from its own layer, or else as a copy. */
static wn_value *relabelled(wn_graph *graph, wn_value *x, const wn_value *model) {
    if (!x || wn_same_storage(x, model))
        return x;
    if (can_write_like(x, model))
        return written_like(graph, x, model);
    double *scales = wn_zero_reals(graph, WN_SHAPE(x->shape.dims[1]));
    double *shifts = wn_zero_reals(graph, WN_SHAPE(x->shape.dims[1]));
    double step = model->quant.scales[0];
    for (int64_t c = 0; scales && shifts && c < x->shape.dims[1]; c++) {
        scales[c] = step / x->quant.scales[0];
        shifts[c] = step * (x->quant.zero_points[0] - model->quant.zero_points[0]);
    }
    return wn_stored_like(wn_emit_affine(graph, x, scales, shifts), model);
}

static wn_value *as_map(wn_graph *graph, wn_value *x, bool dense) {
    int64_t count = (int64_t)wn_shape_count(&x->shape);
    if (dense)
        return x;
    if (x->shape.rank < 2)
        return wn_reshaped(graph, x, WN_SHAPE(1, 1, 1, count));
    const int64_t *dims = x->shape.dims;
    return wn_reshaped(graph, x, WN_SHAPE(dims[0], dims[1], 1, count / dims[0] / dims[1]));
}

static wn_value *weights_of(wn_graph *graph, const wn_value *both, bool dense,
                            const weight_pair *pair, int32_t zero_point) {
    int64_t channels = both->shape.dims[1] / (dense ? 2 : 1);
    wn_shape shape = dense ? WN_SHAPE(channels, 2 * channels, 1, 1) : WN_SHAPE(channels, 1, 2, 1);
    shape.rank = both->shape.rank;
    double *reals = wn_zero_reals(graph, shape);
    for (int64_t c = 0; reals && c < channels; c++)
        for (int64_t i = 0; i < 2; i++)
            reals[dense ? (2 * c + i) * channels + c : 2 * c + i] = pair->counts[i] * pair->step;
    wn_storage storage = wn_storage_create(graph, both->type, (float)pair->step, zero_point);
    return wn_constant_of_reals(graph, storage, shape, reals);
}

/* An 8-bit term beside an int16 one becomes int16, with the other's scale if that reaches. */
static wn_value *widened(wn_graph *graph, wn_value *x, const wn_value *other) {
    if (x->type == other->type || x->type == WAVENN_I16)
        return x;
    wn_storage own = wn_fixed_point_for(graph, x);
    bool shares = own.quant.count && own.quant.scales[0] <= other->quant.scales[0];
    return wn_emit_conversion(graph, x, shares ? wn_storage_of(other) : own);
}

static double levels_of(const wn_value *value) {
    return wn_type_highest(value->type) - wn_type_lowest(value->type);
}

/* NULL if the scales are too far apart for two weights to bridge. */
static wn_value *convolve(wn_graph *graph, const wn_node *node) {
    wn_value *terms[] = {widened(graph, node->inputs[0], node->inputs[1]),
                         widened(graph, node->inputs[1], node->inputs[0])};
    if (!terms[0] || !terms[1] || graph->failure)
        return NULL;
    /* If one has to be copied, it is the value that is read elsewhere too. */
    bool swap = can_write_like(terms[0], terms[1]) ||
                (!can_write_like(terms[1], terms[0]) && terms[0]->uses > terms[1]->uses);
    bool subtracts = node->op == WN_OP_Sub;
    wn_value *kept = terms[swap], *copied = terms[!swap];
    const wn_value *y = node->outputs[0];
    double factors[2] = {1, (double)copied->quant.scales[0] / kept->quant.scales[0]};
    factors[!swap] *= subtracts ? -1 : 1;
    int32_t zero_point = subtracts && kept->type == WAVENN_U8 ? 128 : 0;
    weight_pair pair = fit_pair(factors, (int)wn_type_highest(kept->type) - zero_point);
    /* A wider result is held to the steps that it would have at the width of its terms. */
    double levels = levels_of(kept), step = y->quant.scales[0] * fmax(1, levels_of(y) / levels);
    if (pair.error * levels * kept->quant.scales[0] > MOST_STEPS_OFF * step)
        return NULL;

    bool dense = wn_is_map(kept) && kept->shape.dims[1] <= MOST_DENSE_CHANNELS;
    wn_value *second = relabelled(graph, as_map(graph, copied, dense), kept);
    wn_value *both = WN_EMIT(graph, WN_OP_Concat, WN_IN(as_map(graph, kept, dense), second),
                             WN_INTS("axis", dense ? 1 : 2));
    wn_value *weights = both ? weights_of(graph, both, dense, &pair, zero_point) : NULL;
    double *shifts = weights ? wn_zero_reals(graph, WN_SHAPE(weights->shape.dims[0])) : NULL;
    if (!shifts)
        return NULL;
    int64_t channels = weights->shape.dims[0];
    double offset = kept->quant.zero_points[0] - copied->quant.zero_points[0];
    for (int64_t c = 0; c < channels; c++)
        shifts[c] = offset * pair.counts[1] * weights->quant.scales[0] * kept->quant.scales[0];
    wn_value *bias = wn_bias_for(graph, both, weights, channels, shifts);
    wn_value *sum = WN_EMIT(graph, WN_OP_Conv, WN_IN(both, weights, bias),
                            WN_INTS("group", dense ? 1 : channels));
    return wn_reshaped(graph, wn_stored_like(sum, y), kept->shape);
}

static bool is_quantised_sum(const wn_node *node) {
    const wn_value *y = node->outputs[0];
    if ((node->op != WN_OP_Add && node->op != WN_OP_Sub && node->op != WN_OP_Sum) ||
        node->input_count != 2 || y->quant.count != 1 || !wn_shape_count(&y->shape) ||
        wn_type_size(y->type) > 2)
        return false;
    for (size_t i = 0; i < 2; i++) {
        const wn_value *x = node->inputs[i], *other = node->inputs[!i];
        bool suits = wn_type_size(x->type) == 1 ? x->type == other->type || wn_is_fixed_point(other)
                                                : wn_is_fixed_point(x);
        if (x->data || x->quant.count != 1 || !suits || !wn_shape_equal(&x->shape, &y->shape))
            return false;
    }
    return true;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return is_quantised_sum(node);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_graph_replace(graph, node->outputs[0], convolve(graph, node));
}

const wn_rewrite wn_rewrite_sum_to_conv = {"sum_to_conv", fits, apply};
