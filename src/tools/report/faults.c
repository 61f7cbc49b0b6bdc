/* The faults of docs/targets.md, in its order. A case is in 8 bits if its fault shows there: every
 * chip has those, and no garbage in them is taken for a failed run, which would halt a board. */
#include "compiler/passes/scales.h"
#include "tools/report/cases.h"

enum { CHANNELS = 1, ROWS, COLUMNS };

/* A fault in how the driver places a value shows only between layers, and not at a port. */
static wn_value *mix(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_mix(sketch, x);
}

static wn_value *join(wn_sketch *sketch, wn_value *first, wn_value *second, int axis) {
    return wn_joined(sketch->graph, WN_IN(first, second), axis);
}

static wn_value *two_parts(wn_sketch *sketch, wn_value *x, int axis) {
    wn_value *first = wn_sketch_conv(sketch, x, 4, wn_sketch_square(3, 1));
    return join(sketch, first, wn_sketch_conv(sketch, x, 4, wn_sketch_square(3, 1)), axis);
}

static wn_value *between(wn_sketch *sketch, wn_value *x, wn_window window) {
    return mix(sketch, wn_sketch_conv(sketch, mix(sketch, x), 4, window));
}

static wn_value *padded(wn_sketch *sketch, wn_value *x, float fill) {
    static const int64_t amounts[] = {0, 0, 1, 2, 0, 0, 0, 1};
    wn_value *sides = wn_graph_ints(sketch->graph, amounts, WN_COUNT(amounts));
    wn_value *number = wn_graph_constant(sketch->graph, WAVENN_F32, (wn_shape){0}, &fill);
    return WN_EMIT(sketch->graph, WN_OP_Pad, WN_IN(x, sides, number));
}

static wn_value *shared_kernel(wn_sketch *sketch, wn_value *x) {
    wn_window tall = {{9, 1}, {1, 1}, {1, 1}}, wide = {{1, 9}, {1, 1}, {1, 1}};
    x = wn_emit_depthwise(sketch->graph, x, &tall, 0.25);
    return wn_emit_depthwise(sketch->graph, x, &wide, 0.25);
}

static wn_value *faint_weights(wn_sketch *sketch, wn_value *x) {
    wn_window unit = wn_unit_window();
    x = wn_emit_depthwise(sketch->graph, x, &unit, 0x1p14);
    return wn_emit_depthwise(sketch->graph, x, &unit, 0x1p-15);
}

static wn_value *reshaped_concat(wn_sketch *sketch, wn_value *x) {
    x = two_parts(sketch, x, ROWS);
    return mix(sketch, wn_reshaped(sketch->graph, x, WN_SHAPE(1, 4, 12, 24)));
}

static wn_value *sliced_concat(wn_sketch *sketch, wn_value *x) {
    x = wn_part_of(sketch->graph, two_parts(sketch, x, COLUMNS), COLUMNS, 5, 12);
    return wn_sketch_conv(sketch, x, 4, wn_sketch_square(3, 1));
}

static wn_value *reshaped_output(wn_sketch *sketch, wn_value *x) {
    static const int64_t flipped[] = {0, 1, 3, 2};
    wn_graph *graph = sketch->graph;
    x = wn_transposed(graph, wn_reshaped(graph, mix(sketch, x), WN_SHAPE(1, 1, 4, 78)), flipped);
    x = wn_reshaped(graph, x, WN_SHAPE(1, 6, 13, 4));
    wn_graph_output(graph, x);
    x = wn_transposed(graph, wn_reshaped(graph, x, WN_SHAPE(1, 1, 78, 4)), flipped);
    return mix(sketch, wn_reshaped(graph, x, WN_SHAPE(1, 4, 6, 13)));
}

static wn_value *nested_concat(wn_sketch *sketch, wn_value *x) {
    wn_value *first = mix(sketch, x), *inner = two_parts(sketch, x, CHANNELS);
    wn_value *last = mix(sketch, inner);
    return mix(sketch, wn_joined(sketch->graph, WN_IN(first, inner, last), CHANNELS));
}

static wn_value *tp_view(wn_sketch *sketch, wn_value *x) {
    wn_value *first = WN_EMIT(sketch->graph, WN_OP_Sigmoid, WN_IN(mix(sketch, x)));
    wn_value *second = wn_sketch_conv(sketch, x, 4, wn_sketch_square(3, 1));
    return mix(sketch, join(sketch, first, second, COLUMNS));
}

static wn_value *pointwise_view(wn_sketch *sketch, wn_value *x) {
    x = mix(sketch, x);
    wn_value *first = mix(sketch, wn_part_of(sketch->graph, x, ROWS, 1, 6));
    return mix(sketch, join(sketch, first, mix(sketch, x), ROWS));
}

static wn_value *depthwise_siblings(wn_sketch *sketch, wn_value *x) {
    x = mix(sketch, x);
    wn_value *first = wn_sketch_depthwise(sketch, x, wn_sketch_square(3, 1));
    wn_value *second = wn_sketch_depthwise(sketch, x, wn_sketch_square(3, 1));
    return mix(sketch, join(sketch, first, second, CHANNELS));
}

static wn_value *affine_int16(wn_sketch *sketch, wn_value *x) {
    x->quant = wn_storage_create(sketch->graph, WAVENN_I16, 0.00015f, 0).quant;
    return mix(sketch, WN_EMIT(sketch->graph, WN_OP_Sigmoid, WN_IN(mix(sketch, x))));
}

static wn_value *column_range(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_conv(sketch, two_parts(sketch, x, COLUMNS), 4, wn_sketch_square(3, 1));
}

static wn_value *fused_pad(wn_sketch *sketch, wn_value *x) {
    x = padded(sketch, mix(sketch, x), 1.5f);
    return wn_sketch_conv(sketch, x, 4, wn_sketch_square(3, 1));
}

static wn_value *negative_pad(wn_sketch *sketch, wn_value *x) {
    return padded(sketch, mix(sketch, x), -1);
}

static wn_value *strided_long_row(wn_sketch *sketch, wn_value *x) {
    return between(sketch, x, (wn_window){{1, 9}, {1, 2}, {1, 2}, {0, 7}, {0, 7}});
}

static wn_value *stride_of_padding(wn_sketch *sketch, wn_value *x) {
    return between(sketch, x, (wn_window){{5, 5}, {2, 3}, {1, 1}, {4, 4}});
}

static wn_value *dilated_shader(wn_sketch *sketch, wn_value *x) {
    return mix(sketch, wn_sketch_depthwise(sketch, mix(sketch, x), wn_sketch_square(7, 2)));
}

static wn_value *uneven_dilation(wn_sketch *sketch, wn_value *x) {
    wn_window window = {{3, 1}, {1, 1}, {12, 12}, {12, 0}, {12, 0}};
    return mix(sketch, wn_sketch_depthwise(sketch, mix(sketch, x), window));
}

static wn_value *column_view(wn_sketch *sketch, wn_value *x) {
    x = wn_part_of(sketch->graph, mix(sketch, x), COLUMNS, 1, 1);
    return wn_sketch_conv(sketch, x, 4, (wn_window){{3, 1}, {1, 1}, {1, 1}, {1, 0}, {1, 0}});
}

static wn_value *interleaved_channels(wn_sketch *sketch, wn_value *x) {
    wn_value *halves[2], *whole = mix(sketch, x);
    for (int64_t i = 0; i < 2; i++) {
        wn_value *half = wn_part_of(sketch->graph, whole, CHANNELS, 6 * i, 6);
        half = wn_sketch_depthwise(sketch, half, wn_sketch_square(3, 1));
        halves[i] = mix(sketch, WN_EMIT(sketch->graph, WN_OP_Sigmoid, WN_IN(half)));
    }
    return mix(sketch, join(sketch, halves[0], halves[1], CHANNELS));
}

static wn_value *many_kernels(wn_sketch *sketch, wn_value *x) {
    return wn_sketch_conv(sketch, x, 16384 + 16, wn_unit_window());
}

static wn_value *layer_norm(wn_sketch *sketch, wn_value *x) {
    float ones[12];
    for (size_t i = 0; i < WN_COUNT(ones); i++)
        ones[i] = 1;
    wn_value *gains = wn_graph_constant(sketch->graph, WAVENN_F32, WN_SHAPE(12), ones);
    wn_value *shifts = wn_graph_constant(sketch->graph, WAVENN_F32, WN_SHAPE(12), NULL);
    return WN_EMIT(sketch->graph, WN_OP_LayerNormalization, WN_IN(x, gains, shifts));
}

static wn_value *idle_stride(wn_sketch *sketch, wn_value *x) {
    wn_window window = {{3, 3}, {1, 2}, {1, 1}, {1, 1}, {1, 1}};
    wn_value *weights = wn_sketch_weights(sketch, x, WN_SHAPE(4, 4, 3, 3));
    return mix(sketch, wn_emit_window(sketch->graph, WN_OP_ConvTranspose,
                                      WN_IN(mix(sketch, x), weights), &window, NULL));
}

#define SCHEDULED "it needs a schedule, which no board takes"
#define ENDLESS "the driver would not finish, or not in time"

/* clang-format off */
const wn_case wn_driver_faults[] = {
    {"shared-kernel", "Layers whose weights have equal bytes share one packed kernel",
     shared_kernel, WAVENN_U8, {4, {1, 8, 12, 12}}, WN_NEEDS_NO_RESTRAINT},
    {"faint-weights", "FP16 weights below 2^-14 count as zero",
     faint_weights, WAVENN_F16, {4, {1, 4, 12, 12}}},
    {"reshaped-concat", "A tensor has both views and another shape",
     reshaped_concat, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"sliced-concat", "A tensor is both written and read through views",
     sliced_concat, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"reshaped-output", "An output is written in another shape, and read too",
     reshaped_output, WAVENN_U8, {4, {1, 4, 1, 78}}},
    {"nested-concat", "An inner concatenation has another reader",
     nested_concat, WAVENN_U8, {4, {1, 4, 12, 12}}, WN_NEEDS_SIMULATOR},
    {"tp-view", "The TP engine writes a view that is not the whole plane",
     tp_view, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"pointwise-view", "8-bit 1x1 convolutions read and write such views",
     pointwise_view, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"depthwise-siblings", "Two depthwise convolutions of one tensor write one concatenation",
     depthwise_siblings, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"dequantising-copy", "A copy that dequantises is dropped",
     .never_run = "the worker has no call for it"},
    {"affine-int16", "An activation on int16 with an affine scale",
     affine_int16, WAVENN_I16, {4, {1, 4, 6, 6}}},
    {"column-range", "A convolution writes a range of a plane's columns",
     column_range, WAVENN_U8, {4, {1, 4, 8, 8}}},
    {"fused-pad", "A Pad is fused with a convolution that has padding of its own",
     fused_pad, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"negative-pad", "A Pad's constant is negative in 8 bits",
     negative_pad, WAVENN_U8, {4, {1, 4, 12, 12}}, WN_NEEDS_SIMULATOR},
    {"strided-long-row", "A stride for a dilated kernel that spans over 15",
     strided_long_row, WAVENN_U8, {4, {1, 4, 1, 45}}},
    {"stride-of-padding", "A stride other than 2x2, with a whole step of padding",
     stride_of_padding, WAVENN_U8, {4, {1, 3, 11, 13}}, WN_NEEDS_SIMULATOR},
    {"dilated-shader", "The shader for a dilated kernel that spans over 11",
     dilated_shader, WAVENN_U8, {4, {1, 4, 12, 12}}, WN_NEEDS_SHADERS},
    {"uneven-dilation", "A dilated kernel that spans over 15 has unlike sides",
     uneven_dilation, WAVENN_U8, {4, {1, 3, 5, 9}}},
    {"column-view", "A kernel of one column reads a view of one column",
     column_view, WAVENN_U8, {4, {1, 4, 12, 12}}},
    {"interleaved-channels", "Views cut through a group of interleaved channels",
     interleaved_channels, WAVENN_F16, {4, {2, 12, 9, 8}}, WN_NEEDS_NO_RESTRAINT},
    {"bands", "Views, outputs and pools in bands",
     .never_run = SCHEDULED},
    {"many-kernels", "A dense convolution has 16,384 output channels or more",
     many_kernels, WAVENN_U8, {4, {1, 4, 1, 1}}},
    {"layer-norm", "An 8-bit layer norm whose rows are no multiple of 16 long",
     layer_norm, WAVENN_U8, {4, {1, 1, 4, 12}}, WN_NEEDS_SHADERS},
    {"idle-stride", "A strided ConvTranspose enlarges nothing",
     idle_stride, WAVENN_U8, {4, {1, 4, 5, 1}}},
    {"endless-pool", "It allocates without end for a max pool that leaves rows over",
     .never_run = ENDLESS},
    {"long-plan", "It walks all its objects for each parameter of each call",
     .never_run = ENDLESS},
    {"single-band", "It aborts on a band of one element for the TP engine",
     .never_run = SCHEDULED},
    {"dense-sum", "It makes a dense kernel for a sum of thousands of channels",
     .never_run = ENDLESS},
    {0}};
/* clang-format on */
