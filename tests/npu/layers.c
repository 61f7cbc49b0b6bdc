#include "npu/layers.h"

#include <math.h>

enum { MOST_ELEMENTS = 6000 };

static int64_t pick(sketch *net, int64_t low, int64_t high) {
    return wn_random_int(&net->random, low, high);
}

static int64_t channels_of(const wn_value *x) {
    return x->shape.dims[1];
}

static int first_axis(const wn_value *x) {
    return 4 - x->shape.rank;
}

static double *randoms(sketch *net, wn_shape shape, double low, double high) {
    double *reals = wn_zero_reals(net->graph, shape);
    require(reals);
    for (size_t i = 0; i < wn_shape_count(&shape); i++)
        reals[i] = wn_random_uniform(&net->random, low, high);
    return reals;
}

static wn_value *constant_for(sketch *net, const wn_value *x, wn_shape shape, double low,
                              double high) {
    return wn_weights_for(net->graph, x, shape, randoms(net, shape, low, high));
}

static wn_value *number_for(sketch *net, const wn_value *x, double number) {
    const wn_value *model = x->quant.count ? &(wn_value){.type = WAVENN_F32} : x;
    return wn_weights_for(net->graph, model, (wn_shape){0}, &number);
}

static wn_value *per_channel(sketch *net, const wn_value *x, double low, double high) {
    wn_shape shape = WN_SHAPE(channels_of(x), 1, 1);
    shape.rank = x->shape.rank - 1;
    return constant_for(net, x, shape, low, high);
}

wn_value *random_kernel(sketch *net, const wn_value *x, int64_t rows, int64_t columns,
                        const wn_window *window) {
    wn_shape shape = x->shape.rank == 3
                         ? WN_SHAPE(rows, columns, window->kernel[1])
                         : WN_SHAPE(rows, columns, window->kernel[0], window->kernel[1]);
    double bound = sqrt(3.0 * (double)rows / (double)wn_shape_count(&shape));
    return constant_for(net, x, shape, -bound, bound);
}

wn_value *random_conv(sketch *net, wn_value *x, int64_t channels, int64_t groups,
                      wn_window window) {
    require(x);
    wn_value *weights = random_kernel(net, x, channels, channels_of(x) / groups, &window);
    wn_value *bias =
        wn_bias_for(net->graph, x, weights, channels, randoms(net, WN_SHAPE(channels), -0.3, 0.3));
    return wn_emit_window(net->graph, WN_OP_Conv, WN_IN(x, weights, bias), &window,
                          WN_ATTRS(WN_INTS("group", groups)));
}

/* A window that fits `x`, and whose padding is less than its kernel. */
static wn_window random_window(sketch *net, const wn_value *x, int64_t most_stride, bool square) {
    wn_window window = wn_unit_window();
    for (int axis = first_axis(x); axis < 2; axis++) {
        bool repeats = square && axis > first_axis(x);
        window.kernel[axis] = repeats ? window.kernel[0] : pick(net, 1, 5);
        window.stride[axis] = repeats ? window.stride[0] : pick(net, 1, most_stride);
        int64_t kernel = window.kernel[axis], lack = WN_MAX(0, kernel - wn_extent(x, axis));
        window.before[axis] = pick(net, lack / 2, kernel / 2);
        window.after[axis] = pick(net, (lack + 1) / 2, kernel / 2);
    }
    return window;
}

wn_value *pointwise_layer(sketch *net, wn_value *x) {
    return random_conv(net, x, pick(net, 1, 4) * 2, 1, wn_unit_window());
}

wn_value *conv_layer(sketch *net, wn_value *x) {
    wn_window window = random_window(net, x, pick(net, 1, 2), pick(net, 0, 1));
    if (pick(net, 0, 1))
        return random_conv(net, x, channels_of(x) * pick(net, 1, 2), channels_of(x), window);
    return random_conv(net, x, pick(net, 1, 9), 1, window);
}

wn_value *grouped_layer(sketch *net, wn_value *x) {
    int64_t groups = pick(net, 2, 11);
    x = random_conv(net, x, 2 * groups, 1, wn_unit_window());
    return random_conv(net, x, groups * pick(net, 1, 2), groups, random_window(net, x, 1, true));
}

wn_value *padded_layer(sketch *net, wn_value *x) {
    int64_t amounts[8] = {0}, rank = x->shape.rank;
    for (int64_t i = 0; i < 2 * rank; i++)
        amounts[i] = i % rank < 2 ? 0 : pick(net, 0, 2);
    x = WN_EMIT(net->graph, WN_OP_Pad,
                WN_IN(x, wn_graph_ints(net->graph, amounts, 2 * (size_t)rank)));
    require(x);
    int64_t then = pick(net, 0, 2);
    return then == 0 ? x : then == 1 ? conv_layer(net, x) : average_pool_layer(net, x);
}

wn_value *filled_layer(sketch *net, wn_value *x) {
    int64_t amounts[8] = {0}, rank = x->shape.rank;
    for (int64_t i = 0; i < 2 * rank; i++)
        amounts[i] = i % rank ? pick(net, 0, 2) : 0;
    return WN_EMIT(net->graph, WN_OP_Pad,
                   WN_IN(x, wn_graph_ints(net->graph, amounts, 2 * (size_t)rank),
                         number_for(net, x, (double)pick(net, -5, 5) * 0.3 + 0.1)));
}

wn_value *long_padded_layer(sketch *net, wn_value *x) {
    wn_window window = wn_unit_window();
    window.kernel[1] = pick(net, 9, 29);
    window.rate[1] = 2;
    window.before[1] = pick(net, 0, 2 * window.kernel[1] - 2);
    window.after[1] = 2 * window.kernel[1] - 2 - window.before[1];
    return random_conv(net, x, channels_of(x), channels_of(x), window);
}

wn_value *strided_layer(sketch *net, wn_value *x) {
    int64_t stride = pick(net, 2, 8), length = wn_extent(x, 0) * wn_extent(x, 1);
    if (length < stride)
        return x;
    x = wn_reshaped(net->graph, x, WN_SHAPE(x->shape.dims[0], channels_of(x), length));
    x = wn_part_of(net->graph, x, 2, 0, stride > 4 ? length : length - length % stride);
    require(x);
    wn_window window = random_window(net, x, 1, false);
    window.stride[1] = stride;
    window.kernel[1] +=
        pick(net, 0, WN_MIN(2 * stride, WN_MAX(0, wn_extent(x, 1) - window.kernel[1])));
    return random_conv(net, x, channels_of(x), pick(net, 0, 1) ? 1 : channels_of(x), window);
}

wn_value *halving_layer(sketch *net, wn_value *x) {
    wn_window window = random_window(net, x, 1, false);
    for (int axis = first_axis(x); axis < 2; axis++)
        window.stride[axis] = 2;
    return random_conv(net, x, pick(net, 1, 6), 1, window);
}

wn_value *transposed_conv_layer(sketch *net, wn_value *x) {
    wn_window window = wn_unit_window();
    int64_t stride = pick(net, 1, 2), kernel = pick(net, 2, 4);
    for (int axis = first_axis(x); axis < 2; axis++) {
        window.stride[axis] = stride;
        window.kernel[axis] = kernel;
        window.before[axis] = window.after[axis] = pick(net, 0, (kernel - 1) / 2);
    }
    return wn_emit_window(net->graph, WN_OP_ConvTranspose,
                          WN_IN(x, random_kernel(net, x, channels_of(x), pick(net, 1, 3), &window)),
                          &window,
                          WN_ATTRS(WN_INTS("group", pick(net, 0, 1) ? 1 : channels_of(x))));
}

/* Any strides, dilation and padding, as long as one window fits. */
static wn_window odd_window(sketch *net, const wn_value *x, int64_t most_rate) {
    wn_window window = wn_unit_window();
    for (int axis = first_axis(x); axis < 2; axis++) {
        window.kernel[axis] = pick(net, 1, 5);
        window.stride[axis] = pick(net, 0, 2) ? pick(net, 1, 4) : 1;
        window.rate[axis] = pick(net, 1, most_rate);
        int64_t reach = wn_window_span(&window, axis) - 1;
        window.before[axis] = pick(net, 0, reach);
        window.after[axis] =
            pick(net, WN_MAX(0, reach + 1 - wn_extent(x, axis) - window.before[axis]), reach);
    }
    return window;
}

wn_value *odd_conv_layer(sketch *net, wn_value *x) {
    wn_window window = odd_window(net, x, pick(net, 0, 1) ? 4 : 1);
    if (pick(net, 0, 2))
        return random_conv(net, x, pick(net, 1, 4), 1, window);
    return random_conv(net, x, channels_of(x) * pick(net, 1, 2), channels_of(x), window);
}

wn_value *dilated_layer(sketch *net, wn_value *x) {
    wn_window window = odd_window(net, x, 4);
    window.stride[0] = window.stride[1] = 1;
    return random_conv(net, x, channels_of(x), pick(net, 0, 1) ? 1 : channels_of(x), window);
}

wn_value *odd_transposed_conv_layer(sketch *net, wn_value *x) {
    wn_window window = odd_window(net, x, 1);
    int64_t extra[2], channels = pick(net, 1, 3);
    for (int axis = 0; axis < 2; axis++) {
        int64_t last = (wn_extent(x, axis) - 1) * window.stride[axis] + window.kernel[axis] - 1;
        window.after[axis] = WN_MIN(window.after[axis], last - window.before[axis]);
        extra[axis] = pick(net, 0, window.stride[axis] - 1);
    }
    wn_value *weights = random_kernel(net, x, channels_of(x), channels, &window);
    wn_value *bias =
        wn_bias_for(net->graph, x, weights, channels, randoms(net, WN_SHAPE(channels), -0.3, 0.3));
    return wn_emit_window(
        net->graph, WN_OP_ConvTranspose, WN_IN(x, weights, bias), &window,
        WN_ATTRS(WN_INT_ARRAY("output_padding", extra + first_axis(x), (size_t)x->shape.rank - 2)));
}

wn_value *odd_max_pool_layer(sketch *net, wn_value *x) {
    wn_window window = odd_window(net, x, 1);
    return wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &window, NULL);
}

static wn_value *with_channels(sketch *net, wn_value *x, bool last) {
    static const int64_t perms[2][2][4] = {{{0, 2, 1}, {0, 2, 1}}, {{0, 3, 1, 2}, {0, 2, 3, 1}}};
    require(x);
    return WN_EMIT(net->graph, WN_OP_Transpose, WN_IN(x),
                   WN_INT_ARRAY("perm", perms[x->shape.rank - 3][last], (size_t)x->shape.rank));
}

static wn_value *gemm(sketch *net, wn_value *x, int64_t outputs) {
    int64_t rows = x->shape.dims[0] * channels_of(x), columns = wn_extent(x, 0) * wn_extent(x, 1);
    int64_t turns_a = pick(net, 0, 1), turns_b = pick(net, 0, 1), depth = turns_a ? rows : columns;
    double bound = sqrt(3.0 / (double)depth);
    wn_value *b = constant_for(
        net, x, turns_b ? WN_SHAPE(outputs, depth) : WN_SHAPE(depth, outputs), -bound, bound);
    wn_value *c = wn_bias_for(net->graph, x, b, outputs, randoms(net, WN_SHAPE(outputs), -1, 1));
    float factor = x->quant.count ? 1 : 0.5f;
    wn_value *y = WN_EMIT(net->graph, WN_OP_Gemm,
                          WN_IN(wn_reshaped(net->graph, x, WN_SHAPE(rows, columns)), b, c),
                          WN_INTS("transA", turns_a), WN_INTS("transB", turns_b),
                          WN_FLOAT("alpha", factor), WN_FLOAT("beta", factor));
    return wn_reshaped(net->graph, y, WN_SHAPE(1, turns_a ? columns : rows, outputs));
}

wn_value *matrix_layer(sketch *net, wn_value *x) {
    int64_t outputs = pick(net, 1, 6), form = pick(net, 0, 3), rank = x->shape.rank;
    if (form == 0)
        return gemm(net, x, outputs);
    if (form == 1) {
        wn_value *a = constant_for(net, x, WN_SHAPE(outputs, x->shape.dims[rank - 2]), -0.4, 0.4);
        return WN_EMIT(net->graph, WN_OP_MatMul, WN_IN(a, x));
    }
    x = form == 2 ? x : with_channels(net, x, true);
    require(x);
    return WN_EMIT(
        net->graph, WN_OP_MatMul,
        WN_IN(x, constant_for(net, x, WN_SHAPE(x->shape.dims[rank - 1], outputs), -0.4, 0.4)));
}

wn_value *affine_layer(sketch *net, wn_value *x) {
    static const wn_op ops[] = {WN_OP_Add, WN_OP_Sub, WN_OP_Mul, WN_OP_Div};
    size_t form = (size_t)pick(net, 0, WN_COUNT(ops));
    if (form == WN_COUNT(ops)) {
        wn_value *inputs[5] = {x};
        for (size_t i = 1; i < WN_COUNT(inputs); i++)
            inputs[i] = constant_for(net, x, WN_SHAPE(channels_of(x)), 0.5, 1.5);
        return WN_EMIT(net->graph, WN_OP_BatchNormalization,
                       ((wn_operands){inputs, WN_COUNT(inputs)}));
    }
    wn_value *constant = pick(net, 0, 2) ? per_channel(net, x, 0.5, 1.5) : number_for(net, x, 0.75);
    bool swaps = ops[form] != WN_OP_Div && pick(net, 0, 1);
    return WN_EMIT(net->graph, ops[form], WN_IN(swaps ? constant : x, swaps ? x : constant));
}

/* An earlier map that differs from `x` along one axis at most (-1 for none), or else a new one. */
static wn_value *partner_of(sketch *net, wn_value *x, int free_axis) {
    for (size_t i = 0; i < net->map_count; i++) {
        wn_shape shape = net->maps[i]->shape;
        if (free_axis >= 0)
            shape.dims[free_axis] = x->shape.dims[free_axis];
        if (wn_shape_equal(&shape, &x->shape) && pick(net, 0, 1))
            return net->maps[i];
    }
    return random_conv(net, x, channels_of(x), 1, wn_unit_window());
}

wn_value *add_layer(sketch *net, wn_value *x) {
    wn_value *other = partner_of(net, x, -1);
    return other == x ? x : WN_EMIT(net->graph, WN_OP_Add, WN_IN(x, other));
}

wn_value *sum_layer(sketch *net, wn_value *x) {
    wn_value *other = pick(net, 0, 2) ? partner_of(net, x, -1)
                                      : constant_for(net, x, WN_SHAPE(wn_extent(x, 1)), -1, 1);
    if (pick(net, 0, 1))
        return WN_EMIT(net->graph, WN_OP_Sub, WN_IN(other, x));
    wn_value *third = partner_of(net, x, -1);
    return WN_EMIT(net->graph, pick(net, 0, 1) ? WN_OP_Sum : WN_OP_Mean, WN_IN(x, other, third));
}

wn_value *prelu_layer(sketch *net, wn_value *x) {
    return WN_EMIT(net->graph, WN_OP_PRelu, WN_IN(x, per_channel(net, x, -1.5, 1.5)));
}

wn_value *relu_layer(sketch *net, wn_value *x) {
    return WN_EMIT(net->graph, WN_OP_Relu, WN_IN(x));
}

wn_value *relu6_layer(sketch *net, wn_value *x) {
    x = wn_emit_depthwise(net->graph, x, (wn_window[]){wn_unit_window()}, 8);
    require(x);
    return WN_EMIT(net->graph, WN_OP_Clip, WN_IN(x, number_for(net, x, 0), number_for(net, x, 6)));
}

wn_value *table_layer(sketch *net, wn_value *x) {
    static const wn_op ops[] = {WN_OP_Sigmoid,   WN_OP_Tanh,      WN_OP_Erf, WN_OP_HardSigmoid,
                                WN_OP_HardSwish, WN_OP_LeakyRelu, WN_OP_Elu, WN_OP_Gelu};
    size_t which = (size_t)pick(net, 0, WN_COUNT(ops) - 1);
    wn_value *y = WN_EMIT(net->graph, ops[which], WN_IN(x));
    return which < 4 && pick(net, 0, 1) ? WN_EMIT(net->graph, WN_OP_Mul, WN_IN(x, y)) : y;
}

wn_value *mean_layer(sketch *net, wn_value *x) {
    int64_t form = pick(net, 0, 3), axes[] = {1, 2}, last = x->shape.rank - 1;
    if (form == 0)
        return WN_EMIT(net->graph, WN_OP_GlobalAveragePool, WN_IN(x));
    wn_value *list =
        wn_graph_ints(net->graph, form == 1 ? &last : axes, form == 3 ? (size_t)last - 1 : 1);
    return WN_EMIT(net->graph, WN_OP_ReduceMean,
                   WN_IN(form == 3 ? with_channels(net, x, true) : x, list));
}

wn_value *average_pool_layer(sketch *net, wn_value *x) {
    wn_window window = random_window(net, x, 2, pick(net, 0, 1));
    int64_t counts_padding = pick(net, 0, 1), rounds_up = pick(net, 0, 1);
    return wn_emit_window(
        net->graph, WN_OP_AveragePool, WN_IN(x), &window,
        WN_ATTRS(WN_INTS("count_include_pad", counts_padding), WN_INTS("ceil_mode", rounds_up)));
}

wn_value *max_pool_layer(sketch *net, wn_value *x) {
    if (pick(net, 0, 5) == 0)
        return WN_EMIT(net->graph, WN_OP_GlobalMaxPool, WN_IN(x));
    wn_window window = random_window(net, x, 3, true);
    return wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &window,
                          WN_ATTRS(WN_INTS("ceil_mode", pick(net, 0, 1))));
}

wn_value *resize_layer(sketch *net, wn_value *x) {
    static const char *const modes[] = {"nearest", "linear", "cubic"};
    static const char *const grids[] = {"half_pixel", "asymmetric", "align_corners",
                                        "pytorch_half_pixel"};
    float scales[4] = {1, 1, 1, 1};
    for (int axis = 2; axis < x->shape.rank; axis++)
        scales[axis] =
            x->shape.dims[axis] % 2 ? (float)pick(net, 1, 3) : (float)pick(net, 1, 6) / 2;
    const char *mode = modes[pick(net, 0, x->quant.count ? 1 : 2)], *grid = grids[pick(net, 0, 3)];
    return WN_EMIT(
        net->graph, WN_OP_Resize,
        WN_IN(x, NULL, wn_graph_constant(net->graph, WAVENN_F32, WN_SHAPE(x->shape.rank), scales)),
        WN_TEXT("mode", mode), WN_TEXT("coordinate_transformation_mode", grid));
}

wn_value *shuffle_layer(sketch *net, wn_value *x) {
    int64_t channels = channels_of(x), plane = wn_extent(x, 0) * wn_extent(x, 1);
    if (channels % 2 || pick(net, 0, 1)) {
        int64_t indices[] = {-1, 0, pick(net, 0, channels - 1)};
        return WN_EMIT(net->graph, WN_OP_Gather, WN_IN(x, wn_graph_ints(net->graph, indices, 3)),
                       WN_INTS("axis", 1));
    }
    wn_value *pairs =
        wn_reshaped(net->graph, x, WN_SHAPE(x->shape.dims[0], 2, channels / 2, plane));
    return wn_reshaped(
        net->graph, WN_EMIT(net->graph, WN_OP_Transpose, WN_IN(pairs), WN_INTS("perm", 0, 2, 1, 3)),
        x->shape);
}

static wn_value *every_other(sketch *net, wn_value *x, int64_t axis, int64_t start) {
    const int64_t numbers[] = {start, INT64_MAX, axis, 2};
    wn_value *inputs[5] = {x};
    for (size_t i = 0; i < WN_COUNT(numbers); i++)
        inputs[1 + i] = wn_graph_ints(net->graph, &numbers[i], 1);
    return WN_EMIT(net->graph, WN_OP_Slice, ((wn_operands){inputs, WN_COUNT(inputs)}));
}

wn_value *focus_layer(sketch *net, wn_value *x) {
    if (x->shape.rank != 4 || wn_extent(x, 0) % 2 || wn_extent(x, 1) % 2)
        return every_other(net, x, x->shape.rank - 1, 0);
    if (pick(net, 0, 1))
        return WN_EMIT(net->graph, WN_OP_SpaceToDepth, WN_IN(x), WN_INTS("blocksize", 2));
    wn_value *parts[4];
    for (int64_t i = 0; i < 4; i++)
        parts[i] = every_other(net, every_other(net, x, 2, i % 2), 3, i / 2);
    return wn_joined(net->graph, (wn_operands){parts, 4}, 1);
}

wn_value *channels_last_layer(sketch *net, wn_value *x) {
    wn_graph *graph = net->graph;
    int64_t amounts[8] = {0, 1, 0, 0, 0, 0, 2}, rank = x->shape.rank;
    if (channels_of(x) == 1 || wn_extent(x, 1) == 1)
        return x;
    wn_value *y = with_channels(net, x, true),
             *other = with_channels(net, partner_of(net, x, -1), true);
    y = WN_EMIT(graph, WN_OP_Mul, WN_IN(y, constant_for(net, x, WN_SHAPE(channels_of(x)), 0.5, 1)));
    y = relu_layer(net, WN_EMIT(graph, WN_OP_Add, WN_IN(y, other)));
    if (pick(net, 0, 1))
        y = wn_joined(graph, WN_IN(y, other), (int)pick(net, 1, rank - 1));
    if (pick(net, 0, 1))
        y = WN_EMIT(graph, WN_OP_Pad, WN_IN(y, wn_graph_ints(graph, amounts, 2 * (size_t)rank)));
    return with_channels(net, y, false);
}

wn_value *concat_layer(sketch *net, wn_value *x) {
    int axis = pick(net, 0, 1) ? 1 : (int)pick(net, 2, x->shape.rank - 1);
    wn_value *parts[3];
    size_t count = (size_t)pick(net, 2, 3), own = (size_t)pick(net, 0, (int64_t)count - 1);
    for (size_t i = 0; i < count; i++)
        parts[i] = i == own ? x : partner_of(net, x, axis);
    return wn_joined(net->graph, (wn_operands){parts, count}, axis);
}

wn_value *slice_layer(sketch *net, wn_value *x) {
    int axis = (int)pick(net, 1, x->shape.rank - 1);
    int64_t length = x->shape.dims[axis], count = pick(net, (length + 1) / 2, length);
    if (length < 2 || pick(net, 0, 1))
        return wn_part_of(net->graph, x, axis, pick(net, 0, length - count), count);
    wn_node *split = wn_emit_node(net->graph, WN_OP_Split, WN_IN(x), 2,
                                  WN_ATTRS(WN_INTS("axis", axis), WN_INTS("num_outputs", 2)));
    require(split);
    net->maps[net->map_count++] = split->outputs[0];
    return split->outputs[1];
}

wn_value *reshape_layer(sketch *net, wn_value *x) {
    int64_t batch = x->shape.dims[0], height = wn_extent(x, 0), width = wn_extent(x, 1);
    wn_shape shapes[] = {WN_SHAPE(batch, channels_of(x), height * width),
                         WN_SHAPE(batch, channels_of(x), width, height),
                         WN_SHAPE(batch, height, channels_of(x), width)};
    return wn_reshaped(net->graph, x, shapes[pick(net, 0, 2)]);
}

wn_value *transpose_layer(sketch *net, wn_value *x) {
    return with_channels(net, x, pick(net, 0, 1));
}

#define LAYOUT concat_layer, slice_layer, reshape_layer, pointwise_layer, add_layer, relu_layer
#define INTEGER                                                                                    \
    LAYOUT, conv_layer, grouped_layer, padded_layer, strided_layer, transposed_conv_layer,         \
        matrix_layer, mean_layer, average_pool_layer, max_pool_layer, resize_layer, shuffle_layer, \
        focus_layer, transpose_layer

layer *const layout_layers[] = {LAYOUT, concat_layer, conv_layer, NULL};
layer *const integer_layers[] = {INTEGER, NULL};
layer *const float_layers[] = {INTEGER,     affine_layer, sum_layer,           prelu_layer,
                               relu6_layer, table_layer,  channels_last_layer, NULL};

sketch start_sketch(wn_arena *arena, uint64_t seed, wn_type type, wn_shape shape) {
    static const float byte_scale = 0x1p-7f, word_scale = 0x1p-12f;
    static const int32_t zero_points[] = {0, 120};
    sketch net = {.random = {seed}, .map_count = 1};
    assert_ok(wn_graph_create(arena, &net.graph));
    require((net.maps[0] = wn_graph_input(net.graph, "x", type, shape)));
    if (!wn_type_is_float(type))
        net.maps[0]->quant = (wn_quant){1, 0, type == WAVENN_I16 ? &word_scale : &byte_scale,
                                        &zero_points[type == WAVENN_U8]};
    return net;
}

static wn_status add_source(wn_graph *graph, wn_node *node) {
    wn_source source = {node->name, wn_op_name(node->op)};
    WN_TRY(wn_node_add_origin(graph, node, graph->source_count));
    WN_APPEND(&graph->arena, graph->sources, graph->source_count, source);
    return WN_OK;
}

wn_graph *finish_sketch(sketch *net, wn_operands outputs) {
    for (size_t i = 0; i < outputs.count; i++)
        wn_graph_output(net->graph, outputs.items[i]);
    assert_ok(wn_graph_tidy(net->graph));
    WN_EACH_NODE (node, net->graph)
        assert_ok(add_source(net->graph, node));
    return net->graph;
}

wn_graph *random_network(wn_arena *arena, uint64_t seed, wn_type type, layer *const *layers,
                         int depth) {
    wn_random random = {~seed};
    wn_shape shape = {(int)wn_random_int(&random, 0, 2) ? 4 : 3,
                      {wn_random_int(&random, 0, 9) ? 1 : 2}};
    for (int axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = wn_random_int(&random, 1, axis == 1 ? 6 : shape.rank == 3 ? 40 : 18);
    sketch net = start_sketch(arena, seed, type, shape);
    int64_t kinds = 0;
    while (layers[kinds])
        kinds++;
    require(kinds > 0);
    wn_value *x = net.maps[net.map_count++] = pointwise_layer(&net, net.maps[0]);
    for (int i = 0; i < depth && net.map_count + 2 <= WN_COUNT(net.maps); i++) {
        wn_value *y = layers[pick(&net, 0, kinds - 1)](&net, x);
        assert_ok(net.graph->failure);
        require(y);
        if (y != x && wn_shape_count(&y->shape) <= MOST_ELEMENTS)
            x = net.maps[net.map_count++] = y;
    }
    wn_value *side = net.maps[pick(&net, 1, (int64_t)net.map_count - 1)];
    x = pick(&net, 0, 1) ? x : pointwise_layer(&net, x);
    return finish_sketch(&net, side == x || pick(&net, 0, 1) ? WN_IN(x) : WN_IN(x, side));
}
