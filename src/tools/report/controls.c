/* What any driver must get right to the bit. */
#include "tools/report/cases.h"

static const wn_window three_taps = {{1, 3}, {1, 1}, {1, 1}};

static wn_value *row(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_conv(sketch, x, 1, three_taps);
}

static wn_value *plane_with_bias(wn_sketch *sketch, wn_value *x) {
    wn_value *weights = wn_sketch_weights(sketch, x, WN_SHAPE(2, 2, 1, 3));
    wn_value *bias = wn_bias_for(sketch->graph, x, weights, 2, (const double[]){0.125, -0.5});
    return wn_emit_window(sketch->graph, WN_OP_Conv, WN_IN(x, weights, bias), &three_taps, NULL);
}

static wn_value *selection(wn_sketch *sketch, wn_value *x) {
    static const double picks[4 * 16] = {[2] = 1, [16 + 7] = 1, [32 + 9] = 1, [48 + 14] = 1};
    wn_value *weights = wn_weights_for(sketch->graph, x, WN_SHAPE(4, 16, 1, 1), picks);
    return WN_EMIT(sketch->graph, WN_OP_Conv, WN_IN(x, weights));
}

static wn_value *product(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_conv(sketch, x, 4, wn_unit_window());
}

/* clang-format off */
const wn_case wn_controls[] = {
    {"selecting", "An 8-bit product that picks 4 of 16 numbers",
     selection, WAVENN_U8, {4, {1, 16, 1, 1}}},
    {"non-symmetric", "An 8-bit product with a matrix that shows any mix-up of its axes",
     product, WAVENN_U8, {4, {1, 16, 1, 1}}},
    {"int16", "A convolution with a bias in 16-bit fixed point",
     plane_with_bias, WAVENN_I16, {4, {1, 2, 4, 16}}},
    {"conv1d", "Three taps along a row in FP16",
     row, WAVENN_F16, {4, {1, 1, 1, 16}}},
    {"conv2d-bias", "A convolution with a bias in FP16",
     plane_with_bias, WAVENN_F16, {4, {1, 2, 4, 16}}},
    {0}};
/* clang-format on */
