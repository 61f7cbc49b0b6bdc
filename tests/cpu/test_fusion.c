/* Whole networks against the oracle, and the steps that fusion leaves of them. */
#include "cpu/networks.h"

static wn_value *pick_image(trial *t, int64_t most_size) {
    wn_shape shape = {4, {one_in(t, 5) ? 2 : 1, pick(t, 1, 24)}};
    shape.dims[2] = pick(t, 1, most_size);
    shape.dims[3] = pick(t, 1, most_size);
    return trial_input(t, shape);
}

TRIALS(networks, 120) {
    wn_value *x = pick_image(t, 16);
    for (int64_t left = pick(t, 2, 6); left > 0; left--) {
        x = network_block(t, x);
        if (one_in(t, 8))
            wn_graph_output(t->graph, x);
    }
    t->tolerance = 1e-4;
    return x;
}

/* Large enough that steps run in chains, with the values between them in sliding windows. */
TRIALS(networks_on_large_images, 24) {
    int64_t channels = pick(t, 1, 4), height = pick(t, 200, 500);
    wn_value *x = trial_input(t, WN_SHAPE(1, channels, height, one_in(t, 3) ? 1 : pick(t, 10, 20)));
    if (x->shape.dims[3] == 1)
        x = EMIT(Tile, WN_IN(x, trial_list(t, WN_SHAPE(1, 1, 16, 1))));
    x = network_conv(t, x, 24, 1, 1, 1);
    for (int64_t left = pick(t, 2, 4); left > 0; left--)
        x = network_block(t, x);
    t->tolerance = 1e-4;
    return x;
}

TRIALS(a_long_sequence_runs_as_a_chain, 6) {
    wn_value *x = trial_input(t, WN_SHAPE(1, 3, pick(t, 14000, 16000)));
    x = EMIT(Conv, WN_IN(x, trial_constant(t, WN_SHAPE(16, 3, 3))), WN_INTS("strides", 2));
    for (int block = 0; block < 2; block++) {
        int64_t taps = pick(t, 2, 9), dilation = pick(t, 1, 3), reach = (taps - 1) * dilation;
        int64_t before = pick(t, 0, reach);
        wn_value *y =
            EMIT(Conv, WN_IN(x, trial_constant(t, WN_SHAPE(16, 1, taps))), WN_INTS("group", 16),
                 WN_INTS("dilations", dilation), WN_INTS("pads", before, reach - before));
        y = EMIT(Conv, WN_IN(y, trial_constant(t, WN_SHAPE(16, 16, 1))));
        x = network_activation(t, EMIT(Add, WN_IN(x, y)));
    }
    t->most_steps = 2;
    x = EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 2, 1));
    return EMIT(MatMul, WN_IN(x, trial_constant(t, WN_SHAPE(16, 2))));
}

TRIALS(a_softmax_joins_a_chain, 3) {
    wn_value *x = trial_input(t, WN_SHAPE(1, pick(t, 3000, 4000), 4));
    x = EMIT(Softmax,
             WN_IN(EMIT(MatMul, WN_IN(x, trial_constant(t, WN_SHAPE(4, pick(t, 40, 90)))))));
    t->most_steps = 1;
    return EMIT(Sqrt, WN_IN(x));
}

static wn_value *to_channels_first(trial *t, wn_value *x) {
    return EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 3, 1, 2));
}

static wn_value *to_channels_last(trial *t, wn_value *x) {
    return EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 2, 3, 1));
}

TRIALS(a_convolution_takes_its_padding_normalisation_residual_and_activation, 40) {
    int64_t channels = pick(t, 2, 40);
    wn_value *x = to_channels_first(t, trial_input(t, WN_SHAPE(1, 7, 9, channels))), *lists[4];
    wn_value *y = EMIT(Pad, WN_IN(x, trial_list(t, WN_SHAPE(0, 0, 1, 0, 0, 0, 0, 0))));
    y = EMIT(Conv, WN_IN(y, trial_constant(t, WN_SHAPE(channels, channels, 2, 1))));
    for (size_t i = 0; i < WN_COUNT(lists); i++)
        lists[i] = typed_operand(t, true, WAVENN_F32, WN_SHAPE(channels), 0.5, 2);
    y = EMIT(BatchNormalization, WN_IN(y, lists[0], lists[1], lists[2], lists[3]));
    t->most_steps = 1;
    return to_channels_last(t, network_activation(t, EMIT(Add, WN_IN(x, y))));
}

TRIALS(convolutions_write_straight_into_a_concatenation, 20) {
    wn_value *x = to_channels_first(t, trial_input(t, WN_SHAPE(1, 12, 13, 9)));
    wn_value *a = network_activation(t, network_conv(t, x, pick(t, 2, 40), 1, 1, 1));
    wn_value *b = network_activation(t, network_conv(t, a, pick(t, 2, 40), 3, 1, 1));
    t->most_steps = 2;
    t->tolerance = 5e-5;
    return to_channels_last(t, EMIT(Concat, WN_IN(a, b), WN_INTS("axis", 1)));
}

TRIALS(a_spelled_out_layer_normalisation_is_one_step, 20) {
    wn_shape row = WN_SHAPE(pick(t, 2, 70));
    wn_value *x = trial_input(t, WN_SHAPE(2, 3, row.dims[0])), *axes = trial_list(t, WN_SHAPE(2));
    wn_value *centred = EMIT(Sub, WN_IN(x, EMIT(ReduceMean, WN_IN(x, axes))));
    wn_value *y = EMIT(ReduceMean, WN_IN(EMIT(Pow, WN_IN(centred, trial_number(t, 2))), axes));
    y = EMIT(Div, WN_IN(centred, EMIT(Sqrt, WN_IN(EMIT(Add, WN_IN(y, trial_number(t, 1e-3f)))))));
    y = EMIT(Mul, WN_IN(y, trial_constant(t, row)));
    t->most_steps = 1;
    return EMIT(Add, WN_IN(y, trial_constant(t, row)));
}

TRIALS(a_convolution_comes_before_a_resize_that_enlarges, 40) {
    int64_t height = pick(t, 1, 6), width = pick(t, 1, 6);
    wn_value *small = trial_input(t, WN_SHAPE(1, pick(t, 16, 40), height, width));
    wn_shape size = WN_SHAPE(1, small->shape.dims[1], 2 * height + pick(t, 0, 3), 2 * width);
    wn_value *x = EMIT(Resize, WN_IN(small, NULL, NULL, trial_list(t, size)),
                       WN_TEXT("mode", one_in(t, 2) ? "linear" : "nearest"));
    wn_value *parts[3];
    size_t count = (size_t)pick(t, 1, 3), own = (size_t)pick(t, 0, (int64_t)count - 1);
    for (size_t i = 0; i < count; i++) {
        size.dims[1] = pick_channels(t);
        parts[i] = i == own ? x : trial_input(t, size);
    }
    x = count > 1 ? EMIT(Concat, ((wn_operands){parts, count}), WN_INTS("axis", 1)) : x;
    return network_activation(t, network_conv(t, x, pick_channels(t), 1, 1, 1));
}

/* Each unit passes its even channels on, and works on the odd ones. */
TRIALS(channels_are_shuffled, 30) {
    int64_t half = 2 * pick(t, 1, 30);
    wn_value *x = to_channels_first(t, trial_input(t, WN_SHAPE(1, pick(t, 4, 9), 5, 2 * half)));
    for (int64_t left = pick(t, 1, 4); left > 0; left--) {
        wn_value *sides[2];
        for (int64_t i = 0; i < 2; i++)
            sides[i] =
                EMIT(Slice, WN_IN(x, trial_list(t, WN_SHAPE(i)), trial_list(t, WN_SHAPE(2 * half)),
                                  trial_list(t, WN_SHAPE(1)), trial_list(t, WN_SHAPE(2))));
        x = EMIT(Concat, WN_IN(sides[0], network_conv(t, sides[1], half, 1, 1, 1)),
                 WN_INTS("axis", 1));
    }
    return to_channels_last(t, x);
}

static wn_value *round_trip(trial *t, wn_value *x, float scale, wn_type type) {
    double least = type == WAVENN_U8 ? 0 : -128;
    wn_value *step = trial_number(t, scale);
    wn_value *zero = typed_operand(t, true, type, (wn_shape){0}, least, least + 160);
    return EMIT(DequantizeLinear, WN_IN(EMIT(QuantizeLinear, WN_IN(x, step, zero)), step, zero));
}

/* The steps are powers of two, so that every sum is exact and no rounding is in doubt. */
TRIALS(quantised_layers_are_exact, 60) {
    wn_type type = one_in(t, 2) ? WAVENN_U8 : WAVENN_I8;
    wn_value *x = round_trip(t, pick_image(t, 20), 0x1p-7f, type);
    for (int layer = 0; layer < 4; layer++) {
        int64_t groups = one_in(t, 3) ? x->shape.dims[1] : 1, taps = pick(t, 0, 1) * 2 + 1;
        int64_t outputs = groups > 1 ? groups : 4 * pick(t, 1, 9), stride = pick(t, 1, 2);
        wn_value *weights =
            typed_operand(t, true, WAVENN_I8,
                          WN_SHAPE(outputs, x->shape.dims[1] / groups, taps, taps), -127, 127);
        wn_value *bias = typed_operand(t, true, WAVENN_I32, WN_SHAPE(outputs), -3000, 3000);
        weights = EMIT(DequantizeLinear, WN_IN(weights, trial_number(t, 0x1p-8f)));
        bias = EMIT(DequantizeLinear, WN_IN(bias, trial_number(t, 0x1p-15f)));
        x = EMIT(Conv, WN_IN(x, weights, bias), WN_INTS("group", groups),
                 WN_INTS("pads", taps / 2, 1, 1, taps / 2), WN_INTS("strides", stride, stride));
        x = round_trip(t, one_in(t, 2) ? EMIT(Relu, WN_IN(x)) : x, 0x1p-7f, type);
        if (one_in(t, 3))
            x = round_trip(t, EMIT(Min, WN_IN(x, trial_number(t, 0.3f))),
                           one_in(t, 2) ? 0x1p-7f : 0x1p-6f, type);
    }
    t->tolerance = 0;
    return x;
}

static wn_value *quantised(trial *t, wn_value *value, wn_type type, size_t count, double scale) {
    float *scales = wn_arena_alloc(t->arena, count, sizeof *scales);
    int32_t *zeros = wn_arena_alloc(t->arena, count, sizeof *zeros);
    require(scales && zeros);
    for (size_t i = 0; i < count; i++) {
        scales[i] = (float)wn_random_uniform(&t->random, scale, 2 * scale);
        zeros[i] = type == WAVENN_U8 ? (int32_t)pick(t, 100, 150) : 0;
    }
    value->type = type;
    value->quant = (wn_quant){count, 0, scales, zeros};
    return value;
}

TRIALS(values_that_carry_their_quantisation, 100) {
    static const wn_type types[] = {WAVENN_U8, WAVENN_I8, WAVENN_I16};
    wn_type type = types[pick(t, 0, 2)];
    int64_t inputs = pick(t, 1, 12), outputs = pick_channels(t);
    double least = type == WAVENN_U8 ? 0 : -128;
    wn_value *x = typed_operand(t, false, type, WN_SHAPE(1, inputs, 40), least, least + 255);
    wn_value *w = typed_operand(t, true, type, WN_SHAPE(outputs, inputs, 3), least, least + 255);
    wn_value *bias = typed_operand(t, true, WAVENN_I32, WN_SHAPE(outputs), -3000, 3000);
    quantised(t, x, type, 1, 0.01);
    quantised(t, w, type, one_in(t, 2) ? 1 : (size_t)outputs, 0.01);
    wn_value *y = quantised(t, EMIT(Conv, WN_IN(x, w, bias), WN_INTS("pads", 1, 1)), type, 1, 0.1);
    if (one_in(t, 2))
        y = EMIT(MaxPool, WN_IN(EMIT(Relu, WN_IN(y))), WN_INTS("kernel_shape", 2));
    if (one_in(t, 3))
        y = quantised(t, EMIT(Identity, WN_IN(y)), type, 1, 0.2);
    if (one_in(t, 3)) {
        y = EMIT(Identity, WN_IN(y));
        y->type = WAVENN_F32;
        y->quant = (wn_quant){0};
    }
    t->step = y->type == WAVENN_F32 ? 0.4 : 1;
    return y;
}

TRIALS(half_precision_ports_and_weights, 20) {
    int64_t inputs = pick_channels(t), outputs = pick_channels(t);
    wn_value *x = typed_operand(t, false, WAVENN_F16, WN_SHAPE(1, inputs, 9), -1, 1);
    wn_value *w = typed_operand(t, true, WAVENN_F16, WN_SHAPE(outputs, inputs, 3), -1, 1);
    wn_value *y = EMIT(Relu, WN_IN(EMIT(Conv, WN_IN(x, w))));
    wn_graph_output(t->graph, x);
    wn_graph_output(t->graph, y);
    t->tolerance = 1e-3;
    return EMIT(Cast, WN_IN(y), WN_INTS("to", WAVENN_F32));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(networks),
        cmocka_unit_test(networks_on_large_images),
        cmocka_unit_test(a_long_sequence_runs_as_a_chain),
        cmocka_unit_test(a_softmax_joins_a_chain),
        cmocka_unit_test(a_convolution_takes_its_padding_normalisation_residual_and_activation),
        cmocka_unit_test(convolutions_write_straight_into_a_concatenation),
        cmocka_unit_test(a_spelled_out_layer_normalisation_is_one_step),
        cmocka_unit_test(a_convolution_comes_before_a_resize_that_enlarges),
        cmocka_unit_test(channels_are_shuffled),
        cmocka_unit_test(quantised_layers_are_exact),
        cmocka_unit_test(values_that_carry_their_quantisation),
        cmocka_unit_test(half_precision_ports_and_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
