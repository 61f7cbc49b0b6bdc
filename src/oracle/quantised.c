/* ONNX's own quantised operators, whose scales and zero points are inputs. */
#include <math.h>

#include "oracle/operators.h"

/* Which scale and zero point an element of QuantizeLinear's or DequantizeLinear's input has. */
static size_t pair_of(const wn_lanes *lanes, size_t block, size_t index) {
    size_t position = index / lanes->stride % lanes->length;
    if (!block)
        return position;
    size_t blocks = (lanes->length + block - 1) / block;
    size_t row = index / lanes->stride / lanes->length;
    return (row * blocks + position / block) * lanes->stride + index % lanes->stride;
}

static double pick(const wn_array *array, size_t index) {
    return array ? wn_array_real(array, array->count == 1 ? 0 : index) : 0;
}

static void set_saturated(wn_array *y, size_t index, double steps, double zero) {
    wn_array_set(y, index, wn_as_stored(y->type, rint(steps) + zero));
}

/* ONNX divides in the scale's own precision. */
static void convert(const wn_evaluation *call) {
    const wn_array *x = call->inputs[0], *scales = call->inputs[1];
    wn_array *y = call->outputs[0];
    bool single = scales->count == 1;
    wn_lanes lanes = single ? (wn_lanes){0} : wn_lanes_along(&x->shape, wn_axis_of(call));
    size_t block = (size_t)wn_node_int(call->node, "block_size", 0);
    wn_type precision = (wn_type)wn_node_int(call->node, "precision", 0);
    precision = wn_type_is_float(precision) ? precision : scales->type;
    for (size_t i = 0; i < y->count; i++) {
        size_t pair = single ? 0 : pair_of(&lanes, block, i);
        double scale = pick(scales, pair), zero = pick(call->inputs[2], pair);
        if (call->node->op == WN_OP_DequantizeLinear)
            y->cells[i].real = (wn_array_real(x, i) - zero) * scale;
        else
            set_saturated(y, i, wn_as_stored(precision, wn_array_real(x, i) / scale), zero);
    }
}

static void quantise_dynamically(const wn_evaluation *call) {
    const wn_array *x = call->inputs[0];
    float low = 0, high = 0;
    for (size_t i = 0; i < x->count; i++) {
        low = fminf(low, (float)x->cells[i].real);
        high = fmaxf(high, (float)x->cells[i].real);
    }
    float scale = high > low ? (high - low) / 255 : 1;
    double zero = wn_as_stored(WAVENN_U8, -low / scale);
    for (size_t i = 0; i < x->count; i++)
        set_saturated(call->outputs[0], i, (float)x->cells[i].real / scale, zero);
    if (call->outputs[1])
        wn_array_set(call->outputs[1], 0, scale);
    if (call->outputs[2])
        wn_array_set(call->outputs[2], 0, zero);
}

/* Makes the cells real numbers of steps. `zero` may have an entry for each index of `axis`. */
static void centre(wn_array *array, const wn_array *zero, int axis) {
    wn_lanes lanes = wn_lanes_along(&array->shape, axis);
    for (size_t i = 0; i < array->count; i++)
        array->cells[i].real = wn_array_real(array, i) - pick(zero, pair_of(&lanes, 0, i));
    array->is_integer = false;
}

/* Leaves the exact sums in the output, as reals, and says how they fall into channels. */
static wn_status sum_products(const wn_evaluation *call, wn_array *weights, const wn_array *x_zero,
                              const wn_array *weights_zero, wn_lanes *out_channels) {
    bool is_conv = call->node->op == WN_OP_QLinearConv || call->node->op == WN_OP_ConvInteger;
    const wn_shape *shape = &call->outputs[0]->shape;
    centre(call->inputs[0], x_zero, 0);
    centre(weights, weights_zero, is_conv ? 0 : weights->shape.rank - 1);
    *out_channels = is_conv || weights->shape.rank > 1
                        ? wn_lanes_along(shape, is_conv ? 1 : shape->rank - 1)
                        : (wn_lanes){.length = 1, .stride = 1};
    wn_evaluation plain = *call;
    plain.inputs = (wn_array *[]){call->inputs[0], weights, NULL};
    return is_conv ? wn_oracle_conv(&plain) : wn_oracle_matmul(&plain);
}

static wn_status integer_product(const wn_evaluation *call) {
    wn_array *y = call->outputs[0];
    wn_lanes channels;
    WN_TRY(sum_products(call, call->inputs[1], call->inputs[2], call->inputs[3], &channels));
    for (size_t i = 0; i < y->count; i++)
        wn_array_set(y, i, y->cells[i].real);
    return WN_OK;
}

static wn_status scaled_product(const wn_evaluation *call) {
    enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };
    wn_array *const *in = call->inputs, *y = call->outputs[0];
    wn_lanes channels;
    WN_TRY(sum_products(call, in[W], in[X_ZERO], in[W_ZERO], &channels));
    for (size_t i = 0; i < y->count; i++) {
        size_t channel = pair_of(&channels, 0, i);
        double multiplier =
            wn_multiplier(pick(in[X_SCALE], 0), pick(in[W_SCALE], channel), pick(in[Y_SCALE], 0));
        set_saturated(y, i, (y->cells[i].real + pick(in[BIAS], channel)) * multiplier,
                      pick(in[Y_ZERO], 0));
    }
    return WN_OK;
}

wn_status wn_oracle_quantised(const wn_evaluation *call) {
    switch (call->node->op) {
    case WN_OP_QuantizeLinear:
    case WN_OP_DequantizeLinear: convert(call); return WN_OK;
    case WN_OP_DynamicQuantizeLinear: quantise_dynamically(call); return WN_OK;
    case WN_OP_ConvInteger:
    case WN_OP_MatMulInteger: return integer_product(call);
    default: return scaled_product(call);
    }
}
