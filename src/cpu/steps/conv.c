/* Reads a convolution's geometry from its node, and chooses how to compute it. */
#include "cpu/steps/conv.h"

#include <math.h>
#include <string.h>

/* Drops the taps at either end that meet only padding. Returns how many went at the start. */
static size_t trim_taps(wn_conv_axis *axis) {
    size_t dropped = 0;
    for (; axis->taps > 1 && (axis->out - 1) * axis->stride < axis->pad; dropped++) {
        axis->taps--;
        axis->pad -= axis->dilation;
    }
    while (axis->taps > 1 && (axis->taps - 1) * axis->dilation - axis->pad >= axis->in)
        axis->taps--;
    if (axis->taps == 1)
        axis->dilation = 1;
    if (axis->out == 1)
        axis->stride = 1;
    return dropped;
}

static wn_status read_axes(wn_arena *arena, const wn_node *node, wn_conv *conv) {
    const wn_shape *kernel = &node->inputs[1]->shape;
    size_t *taps, count = 1;
    WN_NEW(arena, taps, wn_axes_count(kernel, 2, kernel->rank));
    for (int i = 0; i < kernel->rank - 2; i++) {
        wn_conv_axis axis = {node->inputs[0]->shape.dims[1 + i],
                             node->outputs[0]->shape.dims[1 + i],
                             kernel->dims[2 + i],
                             wn_node_int_at(node, "strides", (size_t)i, 1),
                             wn_node_int_at(node, "dilations", (size_t)i, 1),
                             wn_node_int_at(node, "pads", (size_t)i, 0)};
        size_t dropped = trim_taps(&axis), spacing = wn_axes_count(kernel, 3 + i, kernel->rank);
        count *= (size_t)axis.taps;
        for (size_t tap = count; tap-- > 0;)
            taps[tap] =
                taps[tap / (size_t)axis.taps] + (dropped + tap % (size_t)axis.taps) * spacing;
        if (axis.in > 1 || axis.out > 1 || axis.pad)
            conv->axes[conv->rank++] = axis;
    }
    conv->weights.taps = taps;
    conv->weights.tap_count = count;
    return WN_OK;
}

static wn_status read_conv(wn_arena *arena, const wn_node *node, wn_conv *conv) {
    const wn_shape *kernel = &node->inputs[1]->shape;
    conv->batch = (size_t)node->inputs[0]->shape.dims[0];
    conv->groups = (size_t)wn_node_int(node, "group", 1);
    conv->columns = (size_t)kernel->dims[0] / conv->groups;
    conv->weights.channels = (size_t)kernel->dims[1];
    conv->weights.column_stride = wn_axes_count(kernel, 1, kernel->rank);
    conv->weights.channel_stride = wn_axes_count(kernel, 2, kernel->rank);
    return read_axes(arena, node, conv);
}

static void read_matmul(const wn_node *node, wn_conv *conv) {
    const int64_t *dims = node->inputs[1]->shape.dims;
    bool transposed = wn_node_int(node, "transposed", 0);
    conv->groups = 1;
    conv->columns = (size_t)dims[!transposed];
    conv->weights = wn_weights_of_matrix(NULL, (size_t)dims[transposed], conv->columns, transposed);
    conv->batch = wn_shape_count(&node->inputs[0]->shape) / conv->weights.channels;
}

static void find_rows(const wn_node *node, wn_conv *conv) {
    const wn_conv_axis *axis = conv->axes;
    if (node->op == WN_OP_MatMul && conv->batch > 1) {
        conv->rows = wn_rows_of(node->inputs[0]);
        conv->window = (wn_row_window){conv->rows, 1, 0, 1};
    } else if (conv->batch == 1 && conv->rank) {
        conv->rows = (size_t)axis->out;
        conv->window =
            (wn_row_window){(size_t)axis->in, axis->stride, axis->pad, wn_conv_extent(axis, 1)};
    }
}

/* Where every output reads only the input at its own place, the axes are as good as one. */
static void count_pixels(wn_conv *conv) {
    bool pointwise = true;
    conv->in_pixels = conv->out_pixels = 1;
    for (int i = 0; i < conv->rank; i++) {
        const wn_conv_axis *axis = &conv->axes[i];
        pointwise &= axis->taps == 1 && axis->stride == 1 && !axis->pad && axis->in == axis->out;
        conv->in_pixels *= (size_t)axis->in;
        conv->out_pixels *= (size_t)axis->out;
    }
    if (!pointwise)
        return;
    conv->out_pixels = conv->in_pixels *= conv->batch;
    conv->axes[0] = (wn_conv_axis){(ptrdiff_t)conv->in_pixels, (ptrdiff_t)conv->in_pixels, 1, 1, 1};
    conv->batch = 1;
    conv->rank = 1;
}

static void read_fused(const wn_node *node, wn_conv *conv) {
    const wn_value *weights = node->inputs[1], *bias = wn_node_input(node, WN_BIAS_INPUT);
    const wn_attr *scales = wn_node_attr(node, "column_scales", WN_ATTR_FLOATS);
    int64_t outputs = (int64_t)(conv->groups * conv->columns);
    conv->weights.data = weights->data;
    conv->weights.type = weights->type;
    conv->weights.quant = weights->quant;
    conv->weights.column_scales = scales ? scales->floats : NULL;
    conv->bias = bias ? bias->data : NULL;
    conv->in_stride =
        (size_t)wn_node_int(node, "in_stride", (int64_t)(conv->groups * conv->weights.channels));
    conv->sink = (wn_sink){.out_stride = (size_t)wn_node_int(node, "out_stride", outputs),
                           .residual_stride = (size_t)wn_node_int(node, "residual_stride", outputs),
                           .low = -INFINITY,
                           .high = INFINITY};
    conv->table = wn_cpu_table(node);
    conv->stages = wn_cpu_stages(node);
    wn_cpu_stage *first = conv->stages.items;
    if (conv->stages.count && first->kind == WN_STAGE_CLAMP) {
        conv->sink.low = first->a;
        conv->sink.high = first->b;
        memmove(first, first + 1, --conv->stages.count * sizeof *first);
    }
}

wn_status wn_cpu_prepare_conv(wn_arena *arena, wn_cpu_step *step) {
    wn_conv *conv;
    WN_NEW(arena, conv, 1);
    if (step->node->op == WN_OP_Conv)
        WN_TRY(read_conv(arena, step->node, conv));
    else
        read_matmul(step->node, conv);
    find_rows(step->node, conv);
    count_pixels(conv);
    read_fused(step->node, conv);
    if (wn_cpu_is_depthwise(step->node))
        return wn_cpu_on_bytes(step->node) ? wn_conv_prepare_byte_depthwise(arena, conv, step)
                                           : wn_conv_prepare_depthwise(arena, conv, step);
    if (wn_conv_suits_winograd(conv, step))
        return wn_conv_prepare_winograd(arena, conv, step);
    return wn_conv_prepare_direct(arena, conv, step);
}

void wn_conv_offer_rows(const wn_conv *conv, wn_cpu_step *step,
                        void (*run)(const wn_cpu_step *step, size_t first, size_t end), size_t unit,
                        size_t least_pixels) {
    if (!conv->rows || !conv->weights.data || wn_node_input(step->node, WN_ZERO_POINT_INPUT))
        return;
    size_t least = wn_divide_up(least_pixels, conv->out_pixels / conv->rows);
    step->rowwise = (wn_rowwise){
        run, conv->rows, unit, WN_MAX(least, 2 * unit), conv->window, 1 << WN_RESIDUAL_INPUT};
}

wn_sink wn_conv_sink(const wn_conv *conv, const wn_cpu_step *step, size_t pixel, size_t channel) {
    wn_sink sink = conv->sink;
    const float *residual = step->inputs[WN_RESIDUAL_INPUT];
    sink.out = (float *)step->outputs[0] + pixel * sink.out_stride + channel;
    sink.residual = residual ? residual + pixel * sink.residual_stride + channel : NULL;
    return sink;
}

void *wn_conv_list(wn_arena *arena, const wn_conv *conv, const void *list, size_t groups,
                   size_t padded) {
    size_t columns = conv->groups * conv->columns / groups;
    int32_t *words = wn_arena_alloc(arena, groups * padded, sizeof *words);
    for (size_t group = 0; words && list && group < groups; group++)
        memcpy(words + group * padded, (const int32_t *)list + group * columns,
               columns * sizeof *words);
    return words;
}
