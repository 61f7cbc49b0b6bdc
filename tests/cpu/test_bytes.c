/* Quantised networks, whose results must be the oracle's bytes. */
#include "cpu/trial.h"

static wn_value *with_scales(trial *t, wn_value *value, wn_type type, size_t count, double scale,
                             int64_t spread) {
    float *scales = wn_arena_alloc(t->arena, count, sizeof *scales);
    int32_t *zeros = wn_arena_alloc(t->arena, count, sizeof *zeros);
    require(scales && zeros);
    bool ties = one_in(t, 4), even = !one_in(t, 5); /* round scales make for many ties */
    for (size_t i = 0; i < count; i++) {
        scales[i] = ties ? (float)exp2(rint(log2(scale))) * (float)pick(t, 1, 3)
                         : (float)wn_random_uniform(&t->random, scale, 2 * scale);
        zeros[i] = i && even ? zeros[0]
                             : (int32_t)pick(t, -spread, spread) + (type == WAVENN_U8 ? 128 : 0);
    }
    value->type = type;
    value->quant = (wn_quant){count, 0, scales, zeros};
    return value;
}

static wn_value *bytes(trial *t, bool constant, wn_type type, wn_shape shape) {
    double least = type == WAVENN_U8 ? 0 : -128;
    return typed_operand(t, constant, type, shape, least, least + 255);
}

/* Most activations lie within ±4. */
static wn_value *rounded(trial *t, wn_value *value, wn_type type) {
    return with_scales(t, value, type, 1, 0.02, 100);
}

static wn_type pick_byte(trial *t) {
    return one_in(t, 2) ? WAVENN_U8 : WAVENN_I8;
}

static wn_value *start(trial *t, wn_shape shape) {
    wn_type type = pick_byte(t);
    t->tolerance = 0;
    t->on_bytes = true;
    return rounded(t, bytes(t, false, type, shape), type);
}

static wn_value *weights_of(trial *t, wn_shape shape, int axis) {
    wn_type type = pick_byte(t);
    double depth = (double)wn_shape_count(&shape) / (double)shape.dims[axis];
    wn_value *weights = with_scales(t, bytes(t, true, type, shape), type,
                                    one_in(t, 2) ? 1 : (size_t)shape.dims[axis],
                                    0.006 / sqrt(depth), one_in(t, 2) ? 0 : 127);
    weights->quant.axis = axis;
    return weights;
}

/* A pruned channel has a tiny scale, and so a bias of more steps than a float can count. */
static wn_value *bias_of(trial *t, const wn_value *weights, int64_t channels) {
    wn_value *bias = typed_operand(t, true, WAVENN_I32, WN_SHAPE(channels), -9000, 9000);
    for (size_t i = 0; weights->quant.count > 1 && i < weights->quant.count; i++)
        if (one_in(t, 60)) {
            int shift = (int)pick(t, 8, 17);
            ((float *)weights->quant.scales)[i] /= (float)(1 << shift);
            ((int32_t *)bias->data)[i] *= 1 << shift;
        }
    return one_in(t, 5) ? NULL : bias;
}

static wn_value *convolve(trial *t, wn_value *x, int64_t outputs, int64_t groups, int64_t taps) {
    size_t axes = (size_t)x->shape.rank - 2;
    wn_shape shape = {x->shape.rank, {outputs, x->shape.dims[1] / groups}};
    int64_t strides[2], dilations[2], pads[4];
    for (size_t i = 0; i < axes; i++) {
        shape.dims[2 + i] = taps ? taps : pick(t, 1, axes == 1 ? 13 : 5);
        strides[i] = one_in(t, 3) ? pick(t, 2, 3) : 1;
        dilations[i] = one_in(t, 4) ? pick(t, 2, 4) : 1;
        int64_t reach = (shape.dims[2 + i] - 1) * dilations[i] + 1;
        pads[i] = one_in(t, 2) ? reach / 2 : pick(t, 0, reach);
        pads[axes + i] = pick(t, 0, reach / 2);
        pads[axes + i] = WN_MAX(reach - pads[i] - x->shape.dims[2 + i], pads[axes + i]);
    }
    wn_value *weights = weights_of(t, shape, 0);
    return rounded(t,
                   EMIT(Conv, WN_IN(x, weights, bias_of(t, weights, outputs)),
                        WN_INTS("group", groups), WN_INT_ARRAY("strides", strides, axes),
                        WN_INT_ARRAY("dilations", dilations, axes),
                        WN_INT_ARRAY("pads", pads, 2 * axes)),
                   x->type);
}

static wn_value *by_channel(trial *t, const wn_value *x) {
    wn_shape shape = {x->shape.rank, {1, x->shape.dims[1], 1, 1}};
    return rounded(t, bytes(t, true, x->type, shape), x->type);
}

static wn_value *activate(trial *t, wn_value *x) {
    wn_value *y = NULL;
    switch (pick(t, 0, 7)) {
    case 0: return EMIT(Relu, WN_IN(x));
    case 1: return EMIT(Clip, WN_IN(x, trial_number(t, -0.7f), trial_number(t, 1.1f)));
    case 2:
        y = EMIT(Mul, WN_IN(x, with_scales(t, EMIT(Sigmoid, WN_IN(x)), x->type, 1, 0.004, 0)));
        break;
    case 3: y = EMIT(HardSwish, WN_IN(x)); break;
    case 4:
        y = one_in(t, 2) ? EMIT(Min, WN_IN(x, by_channel(t, x)))
                         : EMIT(Max, WN_IN(by_channel(t, x), x));
        y->quant = x->quant;
        return one_in(t, 2) ? y : EMIT(Relu, WN_IN(y));
    default: return x;
    }
    return rounded(t, y, x->type);
}

static wn_shape pick_picture(trial *t, int64_t channels) {
    int64_t batch = one_in(t, 6) ? 2 : 1, height = pick(t, 1, 12);
    return one_in(t, 5) ? WN_SHAPE(batch, channels, pick(t, 1, 70))
                        : WN_SHAPE(batch, channels, height, pick(t, 1, 20));
}

TRIALS(convolutions, 200) {
    int64_t groups = one_in(t, 4) ? pick(t, 2, 3) : 1;
    wn_value *x = start(t, pick_picture(t, groups * (one_in(t, 2) ? 4 : 1) * pick(t, 1, 7)));
    int64_t outputs = groups * pick_channels(t);
    return activate(t, convolve(t, x, outputs, groups, one_in(t, 3)));
}

TRIALS(depthwise_convolutions, 300) {
    int64_t channels = one_in(t, 8) ? pick(t, 257, 300) : pick(t, 1, one_in(t, 2) ? 40 : 140);
    wn_value *x = start(t, pick_picture(t, channels));
    return activate(t, convolve(t, x, channels, channels, one_in(t, 2) ? 3 : 0));
}

TRIALS(matrix_products, 80) {
    int64_t rows = pick(t, 1, 30), depth = pick_channels(t), columns = pick_channels(t);
    bool is_gemm = one_in(t, 2), turned = is_gemm && one_in(t, 2);
    wn_value *x = start(t, !is_gemm && one_in(t, 4) ? WN_SHAPE(depth) : WN_SHAPE(rows, depth));
    wn_value *w =
        weights_of(t, turned ? WN_SHAPE(columns, depth) : WN_SHAPE(depth, columns), !turned);
    return rounded(t,
                   is_gemm
                       ? EMIT(Gemm, WN_IN(x, w, bias_of(t, w, columns)), WN_INTS("transB", turned))
                       : EMIT(MatMul, WN_IN(x, w)),
                   x->type);
}

TRIALS(sums_and_products_of_two_values, 150) {
    static const wn_op ops[] = {WN_OP_Add, WN_OP_Sub, WN_OP_Mul, WN_OP_Min, WN_OP_Max};
    wn_shape shape = pick_picture(t, pick_channels(t)), other = shape;
    for (int axis = 0; one_in(t, 2) && axis < shape.rank; axis++)
        other.dims[pick(t, 0, shape.rank - 1)] = 1;
    wn_value *a = start(t, shape);
    wn_value *b = rounded(t, bytes(t, one_in(t, 4), a->type, other), a->type);
    wn_op op = ops[pick(t, 0, WN_COUNT(ops) - 1)];
    wn_value *y = built(t, WN_EMIT(t->graph, op, one_in(t, 2) ? WN_IN(a, b) : WN_IN(b, a)));
    return activate(t, rounded(t, y, a->type));
}

static wn_value *resample(trial *t, wn_value *x) {
    size_t axes = (size_t)x->shape.rank - 2;
    int64_t taps = pick(t, 2, 3), stride = pick(t, 1, 2), counts_pads = pick(t, 0, 1);
    wn_attr window[] = {WN_INT_ARRAY("kernel_shape", ((int64_t[]){taps, taps}), axes),
                        WN_INT_ARRAY("strides", ((int64_t[]){stride, stride}), axes),
                        WN_INT_ARRAY("pads", ((int64_t[]){1, 1, 1, 1}), 2 * axes)};
    wn_shape size = x->shape;
    for (size_t i = 0; i < axes; i++)
        size.dims[2 + i] <<= pick(t, 0, 2);
    switch (pick(t, 0, 4)) {
    case 0: return EMIT(MaxPool, WN_IN(x), window[0], window[1], window[2]);
    case 1:
        return EMIT(AveragePool, WN_IN(x), window[0], window[1], window[2],
                    WN_INTS("count_include_pad", counts_pads));
    case 2: return EMIT(GlobalAveragePool, WN_IN(x));
    case 3:
        return EMIT(ReduceMean, WN_IN(x, trial_list(t, WN_SHAPE(pick(t, 0, x->shape.rank - 1)))));
    default:
        return EMIT(Resize, WN_IN(x, NULL, NULL, trial_list(t, size)),
                    WN_TEXT("mode", one_in(t, 2) ? "linear" : "nearest"));
    }
}

TRIALS(pools_and_resizes, 200) {
    wn_value *x = start(t, pick_picture(t, pick_channels(t))), *y = resample(t, x);
    y->quant = x->quant;
    return activate(t, one_in(t, 2) ? y : rounded(t, y, x->type));
}

static wn_value *pointwise(trial *t, wn_value *x, int64_t outputs) {
    wn_value *weights = weights_of(t, WN_SHAPE(outputs, x->shape.dims[1], 1, 1), 0);
    return activate(
        t, rounded(t, EMIT(Conv, WN_IN(x, weights, bias_of(t, weights, outputs))), x->type));
}

static wn_value *block(trial *t, wn_value *x) {
    int64_t channels = x->shape.dims[1], outputs = pick(t, 1, 6) * (one_in(t, 4) ? 7 : 8);
    wn_value *y = NULL;
    switch (pick(t, 0, 6)) {
    case 0: return pointwise(t, convolve(t, x, channels, channels, 3), outputs);
    case 1: return rounded(t, EMIT(Add, WN_IN(x, pointwise(t, x, channels))), x->type);
    case 2:
        y = pointwise(t, x, outputs);
        y = EMIT(Concat, WN_IN(y, pointwise(t, one_in(t, 2) ? x : y, outputs), x),
                 WN_INTS("axis", 1));
        return rounded(t, y, x->type);
    case 3:
        y = pointwise(t, rounded(t, EMIT(GlobalAveragePool, WN_IN(x)), x->type), channels);
        return rounded(t, EMIT(Mul, WN_IN(x, y)), x->type);
    case 4:
        y = EMIT(Pad, WN_IN(x, trial_list(t, WN_SHAPE(0, 0, 0, 1, 0, 0, 1, 2))));
        return one_in(t, 2) ? y : convolve(t, y, outputs, 1, 3);
    case 5:
        return EMIT(Slice, WN_IN(x, trial_list(t, WN_SHAPE(channels / 2)),
                                 trial_list(t, WN_SHAPE(channels)), trial_list(t, WN_SHAPE(1))));
    default: return pointwise(t, x, outputs);
    }
}

TRIALS(networks, 100) {
    int64_t channels = pick(t, 1, 20), height = pick(t, 1, 14);
    wn_value *x = start(t, WN_SHAPE(1, channels, height, pick(t, 1, 14)));
    for (int64_t left = pick(t, 2, 6); left > 0; left--) {
        x = block(t, x);
        if (one_in(t, 8))
            wn_graph_output(t->graph, x);
    }
    return x;
}

/* Large enough that steps run in chains. */
TRIALS(networks_on_large_images, 8) {
    wn_value *x = pointwise(t, start(t, WN_SHAPE(1, 3, pick(t, 400, 500), 24)), 48);
    return block(t, block(t, x));
}

TRIALS(a_convolution_takes_its_padding_and_its_activation, 40) {
    wn_value *x = start(t, WN_SHAPE(1, 5, 6, pick(t, 2, 40)));
    t->most_steps = x->type == WAVENN_U8 ? 1 : 3; /* signed ports are turned */
    x = EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 3, 1, 2));
    x = EMIT(Pad, WN_IN(x, trial_list(t, WN_SHAPE(0, 0, 1, 0, 0, 0, 0, 2))));
    return EMIT(Transpose, WN_IN(pointwise(t, x, pick(t, 2, 40))), WN_INTS("perm", 0, 2, 3, 1));
}

/* Its bias is no whole number of steps, or its result is not rounded. */
TRIALS(a_product_of_bytes_gives_floats, 60) {
    wn_value *x = start(t, pick_picture(t, pick_channels(t)));
    int64_t outputs = pick_channels(t);
    wn_shape shape = {x->shape.rank, {outputs, x->shape.dims[1], 1, 1}};
    wn_value *y =
        EMIT(Conv, WN_IN(x, weights_of(t, shape, 0), trial_constant(t, WN_SHAPE(outputs))));
    t->on_bytes = false;
    if (one_in(t, 2)) {
        t->step = 1;
        return rounded(t, y, x->type);
    }
    y->type = WAVENN_F32;
    y->quant = (wn_quant){0};
    t->tolerance = 1e-6;
    return EMIT(Relu, WN_IN(y));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions),
        cmocka_unit_test(depthwise_convolutions),
        cmocka_unit_test(matrix_products),
        cmocka_unit_test(sums_and_products_of_two_values),
        cmocka_unit_test(pools_and_resizes),
        cmocka_unit_test(networks),
        cmocka_unit_test(networks_on_large_images),
        cmocka_unit_test(a_convolution_takes_its_padding_and_its_activation),
        cmocka_unit_test(a_product_of_bytes_gives_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
