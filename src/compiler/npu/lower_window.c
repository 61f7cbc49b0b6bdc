/* Convolutions and pools. */
#include <math.h>
#include <string.h>

#include "compiler/npu/lower.h"
#include "compiler/passes/forms/run.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

enum { MOST_KERNELS = 16383 };

static wn_plan_call window_call(wn_builder *builder, wn_call_kind kind, const wn_node *node,
                                const wn_window *window) {
    wn_plan_call call = {kind, 1, {wn_builder_tensor(builder, node->inputs[0])}};
    call.output = wn_builder_tensor(builder, node->outputs[0]);
    for (int axis = 0; axis < 2; axis++) {
        call.integers[WN_WINDOW_STRIDE_H + axis] = (int32_t)window->stride[axis];
        call.integers[WN_WINDOW_PAD_TOP + axis] = (int32_t)window->before[axis];
        call.integers[WN_WINDOW_PAD_BOTTOM + axis] = (int32_t)window->after[axis];
    }
    return call;
}

static bool exceeds_half(const wn_value *constant) {
    size_t count = constant->quant.count ? 0 : wn_shape_count(&constant->shape);
    for (size_t i = 0; i < count; i++)
        if (!(fabs(wn_real_at(constant, i)) <= 65504))
            return true;
    return false;
}

static const char *why_not_weights(const wn_target *target, const wn_node *node, int output_axis) {
    const wn_value *x = node->inputs[0], *weights = node->inputs[1], *bias = wn_node_input(node, 2);
    if (x->shape.rank > 4)
        return "the NPU convolves over one or two axes only";
    if (!weights->data || (bias && !bias->data))
        return "its weights are not constant";
    if (!x->quant.count != !weights->quant.count ||
        (x->quant.count && wn_type_size(x->type) != wn_type_size(weights->type)))
        return "its input and its weights are of different widths";
    if (weights->quant.count > 1 &&
        (!target->has_channel_scales || weights->quant.axis != output_axis))
        return "this chip cannot give each channel of these weights its own scale";
    if (weights->type == WAVENN_I16 && !wn_is_fixed_point(weights))
        return "the NPU's int16 weights have one power-of-two scale and no zero point";
    const wn_value *y = node->outputs[0];
    if (!target->mixes_widths && weights->type == WAVENN_I16 && y->quant.count &&
        x->quant.scales[0] * weights->quant.scales[0] > y->quant.scales[0])
        return "this chip cannot give an int16 result a finer scale than its products have";
    return exceeds_half(weights) ? "a weight is outside the range of FP16" : NULL;
}

/* The driver moves a stride into the channels, and folds a long kernel that is one row. */
static bool is_too_large(const wn_target *target, const wn_window *window) {
    return window->kernel[0] > target->max_kernel * window->stride[0] ||
           (window->kernel[0] > 1 && window->kernel[1] > target->max_kernel * window->stride[1]);
}

static const char *why_not_conv(const wn_target *target, const wn_node *node) {
    wn_window window;
    if (!wn_window_of(node, &window))
        return why_not_weights(target, node, 0);
    if (wn_node_int(node, "group", 1) > 1 && !wn_is_depthwise(node))
        return "the NPU has dense and depthwise convolutions, and no others";
    if (wn_is_dense_conv(node) && node->outputs[0]->shape.dims[1] > MOST_KERNELS)
        return "the NPU gets a layer of over 16,383 output channels wrong";
    if (wn_window_most_padding(&window) > target->max_implicit_pad)
        return "its padding is more than the NN engine makes";
    wn_window even = wn_window_strided_evenly(node);
    if (is_too_large(target, &window) ||
        (wn_dilates_too_far(node, target->max_kernel) &&
         (target->shuffles_on_shader || !wn_dilates_evenly(node))) ||
        wn_window_strides_too_far(&even, target->max_kernel))
        return "its kernel is larger than the NN engine takes";
    return why_not_weights(target, node, 0);
}

/* Floats take an FP32 bias, and integers one on the grid of their products. */
static uint32_t add_bias(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0], *weights = node->inputs[1], *bias = wn_node_input(node, 2);
    size_t count = (size_t)node->outputs[0]->shape.dims[1], scale_count = weights->quant.count;
    wn_type type = wn_npu_bias_type(wn_npu_port(x).type);
    float *scales = wn_builder_alloc(builder, scale_count, sizeof *scales);
    int32_t *zero_points = wn_builder_alloc(builder, scale_count, sizeof *zero_points);
    void *data = wn_builder_alloc(builder, count, wn_type_size(type));
    if (!scales || !zero_points || !data)
        return 0;
    for (size_t i = 0; i < scale_count; i++)
        scales[i] = x->quant.scales[0] * weights->quant.scales[i];
    for (size_t i = 0; bias && i < count; i++)
        wn_element_store(type, data, i,
                         wn_real_at(bias, i) / (scale_count ? scales[i % scale_count] : 1));
    return wn_builder_add(builder,
                          (wn_plan_tensor){WN_PLAN_CONSTANT, type, WN_SHAPE((int64_t)count),
                                           (uint32_t)scale_count, 0, scales, zero_points,
                                           .data = {data, count * wn_type_size(type)}});
}

/* The same kernels of one row, with taps of zero below them and to their right. */
static void add_zero_taps(wn_builder *builder, wn_plan_tensor *weights, int rows, int columns) {
    size_t count = wn_shape_count(&weights->shape), each = count / (size_t)weights->shape.dims[0];
    size_t width = (size_t)weights->shape.dims[3], size = wn_type_size(weights->type);
    size_t taps = (size_t)(1 + rows) * (width + (size_t)columns), total = count / width * taps;
    void *larger = wn_builder_alloc(builder, total, size);
    for (size_t i = 0; larger && i < total; i++) {
        size_t first = i / taps * width, tap = i % taps;
        double zero =
            weights->scale_count ? weights->zero_points[first / each % weights->scale_count] : 0;
        wn_element_store(
            weights->type, larger, i,
            tap < width ? wn_element_load(weights->type, weights->data.data, first + tap) : zero);
    }
    weights->shape.dims[2] += rows;
    weights->shape.dims[3] += columns;
    weights->data = (wn_bytes){larger, total * size};
}

/* Such as a sum's. The driver is slow at their zeros in a kernel of one tap. */
static bool is_sparse(const wn_value *weights) {
    enum { FEWEST_CHANNELS = 48, FOR_EACH_WEIGHT = 24 };
    size_t count = wn_shape_count(&weights->shape), nonzero = 0;
    if (weights->shape.dims[1] < FEWEST_CHANNELS || wn_type_size(weights->type) > 1)
        return false;
    for (size_t i = 0; i < count && nonzero * FOR_EACH_WEIGHT <= count; i++)
        nonzero += wn_real_at(weights, i) != 0;
    return nonzero * FOR_EACH_WEIGHT <= count;
}

/* The driver wants a shader for one tap with both axes padded, and on some chips for a pair of
 * taps. Further rows would have to be fetched for each band, so columns are added where those do.
 */
static void widen_kernel(wn_builder *builder, const wn_node *node, const wn_window *window,
                         wn_plan_tensor *weights, wn_plan_call *call) {
    const wn_target *target = builder->target;
    const wn_value *x = node->inputs[0];
    int rows = 0, columns = 0;
    if (window->kernel[0] > 1 || window->kernel[1] > 1)
        rows =
            target->shuffles_on_shader && window->kernel[0] == 1 && wn_window_span(window, 1) == 2;
    else if (window->before[0] && window->before[1])
        rows = 1;
    else if (!wn_is_depthwise(node))
        rows = !target->has_depthwise && wn_is_unit_conv(node) && is_sparse(node->inputs[1]);
    else if (wn_npu_is_too_deep(target, x->type, x->shape.dims[1]))
        *(target->has_depthwise && wn_is_unit_conv(node) ? &columns : &rows) = 1;
    if (!rows && !columns)
        return;
    add_zero_taps(builder, weights, rows, 2 * columns);
    call->integers[WN_WINDOW_PAD_BOTTOM] += rows;
    call->integers[WN_WINDOW_PAD_RIGHT] += 2 * columns;
}

/* The driver lays a plane of one column out as a row, as if its elements were neighbours. */
static bool is_one_column(const wn_node *node, const wn_shape *kernel) {
    return kernel->dims[2] > 1 && kernel->dims[3] == 1 &&
           WN_MIN(wn_extent(node->inputs[0], 1), wn_extent(node->outputs[0], 1)) == 1;
}

static void lower_conv(wn_builder *builder, const wn_node *node) {
    wn_window window = wn_window_strided_evenly(node);
    wn_plan_call call = window_call(builder, WN_CALL_CONV, node, &window);
    wn_plan_tensor weights =
        wn_builder_constant(builder, node->inputs[1], wn_npu_shape(&node->inputs[1]->shape));
    widen_kernel(builder, node, &window, &weights, &call);
    if (wn_is_depthwise(node)) {
        int64_t outputs = weights.shape.dims[0];
        weights.shape = WN_SHAPE(1, outputs, weights.shape.dims[2], weights.shape.dims[3]);
        weights.channel_axis = weights.scale_count > 1;
        call.integers[WN_CONV_DEPTH_MULTIPLIER] =
            (int32_t)(outputs / node->inputs[0]->shape.dims[1]);
    }
    for (int axis = 0; axis < 2; axis++)
        call.integers[WN_CONV_RATE_H + axis] =
            window.kernel[axis] > 1 ? (int32_t)window.rate[axis] : 1;
    call.inputs[call.input_count++] = wn_builder_add(builder, weights);
    call.inputs[call.input_count++] = add_bias(builder, node);
    if (is_one_column(node, &weights.shape) ||
        wn_dilates_too_far(node, builder->target->max_kernel))
        wn_builder_call_on_wholes(builder, call);
    else
        wn_builder_call(builder, call);
}

const wn_lowering wn_lower_conv = {why_not_conv, lower_conv};

static const char *why_not_conv_transpose(const wn_target *target, const wn_node *node) {
    wn_window window;
    wn_window_of(node, &window);
    if (wn_node_int(node, "group", 1) > 1 || window.rate[0] > 1 || window.rate[1] > 1)
        return "the NPU's transposed convolution has neither groups nor dilation";
    for (int axis = 0; axis < 2; axis++)
        if (WN_MIN(window.before[axis], window.after[axis]) < 0)
            return "its padding is negative";
    return why_not_weights(target, node, 1);
}

/* ONNX has [C,M,KH,KW]. The driver wants [M,C,KH,KW], with the taps in reverse. */
static uint32_t add_flipped_weights(wn_builder *builder, const wn_value *value) {
    wn_shape shape = wn_npu_shape(&value->shape);
    wn_plan_tensor weights = wn_builder_constant(builder, value, shape);
    uint8_t *flipped = wn_builder_alloc(builder, weights.data.size, 1);
    size_t inputs = (size_t)shape.dims[0], outputs = (size_t)shape.dims[1];
    size_t taps = (size_t)(shape.dims[2] * shape.dims[3]), size = wn_type_size(weights.type);
    for (size_t i = 0; !builder->failure && i < inputs * outputs * taps; i++) {
        size_t tap = i % taps, output = i / taps % outputs, input = i / taps / outputs;
        memcpy(flipped + ((output * inputs + input) * taps + taps - 1 - tap) * size,
               weights.data.data + i * size, size);
    }
    weights.data.data = flipped;
    weights.shape = WN_SHAPE(shape.dims[1], shape.dims[0], shape.dims[2], shape.dims[3]);
    weights.channel_axis = 0;
    return wn_builder_add(builder, weights);
}

static void lower_conv_transpose(wn_builder *builder, const wn_node *node) {
    wn_window window;
    wn_window_of(node, &window);
    wn_plan_call call = window_call(builder, WN_CALL_DECONV, node, &window);
    for (int axis = 0; axis < 2; axis++) {
        int64_t reach = (wn_extent(node->inputs[0], axis) - 1) * window.stride[axis] +
                        window.kernel[axis] - window.before[axis] - window.after[axis];
        call.integers[WN_DECONV_EXTRA_H + axis] =
            (int32_t)(wn_extent(node->outputs[0], axis) - reach);
    }
    call.inputs[call.input_count++] = add_flipped_weights(builder, node->inputs[1]);
    call.inputs[call.input_count++] = add_bias(builder, node);
    wn_builder_call(builder, call);
}

const wn_lowering wn_lower_conv_transpose = {why_not_conv_transpose, lower_conv_transpose};

/* The driver is always told to round down, so what ceil_mode adds becomes padding. It has square
 * windows only; one that spans a whole axis is padded to a square. */
static wn_window pool_window(const wn_node *node) {
    wn_window window = wn_window_strided_evenly(node);
    for (int axis = 0; axis < 2; axis++) {
        int64_t extent = wn_extent(node->inputs[0], axis),
                count = wn_extent(node->outputs[0], axis);
        if (count == 1 && window.kernel[axis] - window.before[axis] >= extent)
            window.kernel[axis] = WN_MAX(window.kernel[0], window.kernel[1]);
        int64_t reach = (count - 1) * window.stride[axis] + window.kernel[axis];
        window.after[axis] = WN_MAX(0, reach - window.before[axis] - extent);
    }
    return window;
}

static const char *why_not_max_pool(const wn_target *target, const wn_node *node) {
    (void)target;
    wn_window window;
    if (!wn_window_of(node, &window) || window.rate[0] > 1 || window.rate[1] > 1)
        return "the NPU pools over one or two axes, without dilation";
    if (node->output_count > 1 && node->outputs[1])
        return "the NPU does not give the places of the maxima";
    window = pool_window(node);
    return window.kernel[0] != window.kernel[1] ? "the NPU's max pool has square windows only"
                                                : NULL;
}

static void lower_max_pool(wn_builder *builder, const wn_node *node) {
    wn_window window = pool_window(node);
    wn_plan_call call = window_call(builder, WN_CALL_POOL, node, &window);
    call.integers[WN_POOL_KERNEL_H] = (int32_t)window.kernel[0];
    call.integers[WN_POOL_KERNEL_W] = (int32_t)window.kernel[1];
    wn_builder_call(builder, call);
}

const wn_lowering wn_lower_max_pool = {why_not_max_pool, lower_max_pool};
