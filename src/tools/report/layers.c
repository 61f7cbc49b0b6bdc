/* The layers that a report times. */
#include "tools/report/cases.h"

static wn_value *dense(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_conv(sketch, x, x->shape.dims[1], wn_sketch_square(3, 1));
}

static wn_value *depthwise(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_depthwise(sketch, x, wn_sketch_square(3, 1));
}

static wn_value *channels_last(wn_sketch *sketch, wn_value *x) {
    return wn_transposed(sketch->graph, x, (const int64_t[]){0, 2, 3, 1});
}

/* clang-format off */
const wn_case wn_timed_layers[] = {
    {"call", "A 1x1 convolution of 64 bytes: what a call costs",
     wn_sketch_mix, WAVENN_U8, {4, {1, 4, 4, 4}}},
    {"dense", "A 3x3 convolution of 48x28x28 in 8 bits: the NN engine's arithmetic",
     dense, WAVENN_U8, {4, {1, 48, 28, 28}}},
    {"pointwise", "A 1x1 convolution of 8x112x112 in 8 bits: the memory",
     wn_sketch_mix, WAVENN_U8, {4, {1, 8, 112, 112}}},
    {"depthwise", "A depthwise 3x3 convolution of 16x56x56 in 8 bits",
     depthwise, WAVENN_U8, {4, {1, 16, 56, 56}}},
    {"transpose", "16x56x56 bytes with their channels put last: the TP engine",
     channels_last, WAVENN_U8, {4, {1, 16, 56, 56}}},
    {0}};
/* clang-format on */
