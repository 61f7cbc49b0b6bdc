/* What the rewrites of quantised graphs share.
 *
 * In such a graph a node's activations are all quantised or all float, and each has one scale. An
 * Identity converts between the two, or between scales. Weights have one scale, or one for each
 * output channel. A bias is in steps of the input's scale times the weights'.
 *
 * Functions that build follow graph/graph.h: a failure gives NULL, and is kept for the tidying. */
#ifndef WN_COMPILER_PASSES_SCALES_H
#define WN_COMPILER_PASSES_SCALES_H

#include "graph/traits.h"

/* How real numbers are stored. With no scales it is a float type. */
typedef struct {
    wn_type type;
    wn_quant quant;
} wn_storage;

static inline wn_storage wn_storage_of(const wn_value *value) {
    return (wn_storage){value->type, value->quant};
}

wn_storage wn_storage_create(wn_graph *graph, wn_type type, float scale, int32_t zero_point);
bool wn_storage_equal(wn_storage a, wn_storage b);

typedef struct {
    float scale;
    int32_t zero_point;
} wn_scale;

typedef struct {
    double low, high;
} wn_range;

static inline void wn_range_widen(wn_range *range, wn_range more) {
    *range = (wn_range){WN_MIN(range->low, more.low), WN_MAX(range->high, more.high)};
}

/* The finest scale that covers a range and zero. int16 is fixed point, as the NPUs want it. */
wn_scale wn_scale_for_range(wn_type type, double low, double high, bool symmetric);

/* The finest int16 that covers the range of a quantised value. */
wn_storage wn_fixed_point_for(wn_graph *graph, const wn_value *value);

/* int16 with one scale, a power of two, and no zero point. */
bool wn_is_fixed_point(const wn_value *value);

/* Whether both have one scale, and integers of different sizes. */
bool wn_widths_differ(const wn_value *a, const wn_value *b);

/* The bias of a layer that multiplies integers of that type, and the most steps that leave its
 * accumulator, of 48 or 32 bits, room for the products. */
static inline wn_type wn_bias_type(wn_type factors) {
    return wn_type_size(factors) == 2 ? WAVENN_I64 : WAVENN_I32;
}
static inline double wn_most_bias_steps(wn_type factors) {
    return wn_type_size(factors) == 2 ? 0x1p44 : 0x1p29;
}

/* The real numbers that `data` stands for, as the elements of `value`. NULL without memory. */
double *wn_reals(wn_arena *arena, const wn_value *value, const void *data);

wn_value *wn_constant_of_reals(wn_graph *graph, wn_storage storage, wn_shape shape,
                               const double *reals);

/* A new Identity at the cursor. */
wn_value *wn_emit_conversion(wn_graph *graph, wn_value *value, wn_storage storage);

/* Gives a node a new output with that storage, and returns it. A conversion after the node gives
 * the old one, whose name the new one takes unless it is a port's. */
wn_value *wn_store_output_as(wn_graph *graph, wn_node *node, size_t index, wn_storage storage);

/* Whether it is a float or quantised value that is computed at run time. */
bool wn_is_activation(const wn_value *value);

/* Whether rounding its inputs to the scale of its output leaves the rounded result as it is. */
bool wn_commutes_with_rounding(const wn_node *node);

/* Whether a constant that is broadcast against `y` is one number, or one for each index of `axis`.
 */
bool wn_varies_along(const wn_value *constant, const wn_value *y, int axis);

/* For a convolution or matrix product with constant weights: the axis of their output channels.
 * Otherwise -1. */
int wn_weights_axis(const wn_node *node);

/* The output channel that an element of such weights belongs to. */
size_t wn_weight_channel(const wn_node *node, size_t index);

/* The axis of those channels in the result. */
static inline int wn_channel_axis(const wn_node *node) {
    bool is_product = node->op == WN_OP_MatMul || node->op == WN_OP_MatMulInteger;
    return is_product ? node->outputs[0]->shape.rank - 1 : 1;
}

/* Whether it is a convolution or matrix product of a float activation by constant weights. */
bool wn_is_layer(const wn_node *node);

/* A layer's weights as integers. */
typedef struct {
    wn_storage storage;
    void *data;
} wn_rounded_weights;

/* wn_reals of a constant, which is refused unless they are all finite. */
wn_status wn_finite_reals(wn_arena *arena, const wn_value *weights, const double **out_reals);

/* How to store a layer's weights, given one range or one for each output channel. Here and below
 * `shifts`, unless it is NULL, is what each channel's bias will gain. */
wn_status wn_weights_storage(wn_arena *arena, const wn_node *node, wn_type type, double input_step,
                             const double *shifts, wn_range *ranges, size_t count,
                             wn_storage *out_storage);

wn_status wn_round_to_nearest(wn_arena *arena, const wn_node *node, wn_type type, bool per_channel,
                              double input_step, const double *shifts,
                              wn_rounded_weights *out_weights);

/* Gives a layer with a quantised input a copy of these weights, and a bias that suits them. */
void wn_set_weights(wn_graph *graph, wn_node *node, const wn_rounded_weights *weights,
                    const double *shifts);

/* The two together. */
void wn_quantise_layer(wn_graph *graph, wn_node *node, wn_type type, bool per_channel,
                       const double *shifts);

/* The same for the bias alone, where the weights are quantised already. */
void wn_quantise_bias(wn_graph *graph, wn_node *node, const double *shifts);

/* Whether that would move a bias by more than the rounding of its floats has. */
bool wn_bias_would_move(wn_graph *graph, const wn_node *node);

/* Whether the layer can have a bias with a constant for each output channel, and has no other. */
bool wn_takes_channel_bias(const wn_node *node);

#endif
