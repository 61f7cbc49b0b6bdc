/* What only the shader core does: products, softmax, layer norm, and a Resize that no convolution
 * stands for. */
#include <string.h>

#include "compiler/npu/lower.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/layer_norm.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

static const char only_integers[] = "the shader core is given quantised values only";

static bool is_wide(const wn_value *value) {
    return value->type == WAVENN_I16;
}

/* A new tensor of int16 that holds the range of an 8-bit value. */
static uint32_t add_wide(wn_builder *builder, const wn_value *bytes, wn_shape shape) {
    wn_scale *pair = wn_builder_alloc(builder, 1, sizeof *pair);
    double low, high;
    if (!pair)
        return 0;
    wn_real_range(bytes, &low, &high);
    *pair = wn_scale_for_range(WAVENN_I16, low, high, true);
    return wn_builder_add(builder, (wn_plan_tensor){WN_PLAN_VIRTUAL, WAVENN_I16, shape, 1, 0,
                                                    &pair->scale, &pair->zero_point});
}

/* A shader gets whole tensors, and no views. With `widens`, they are int16. */
static uint32_t operand(wn_builder *builder, const wn_value *value, wn_shape shape, bool widens) {
    uint32_t tensor = wn_builder_reshape(builder, value, shape);
    if (widens && !is_wide(value)) {
        uint32_t wide = add_wide(builder, value, shape);
        wn_builder_copy(builder, tensor, wide);
        return wide;
    }
    bool is_view = !builder->failure && builder->plan.tensors[tensor].role == WN_PLAN_VIEW;
    return is_view ? wn_builder_duplicate(builder, value, tensor) : tensor;
}

static void call_into(wn_builder *builder, wn_plan_call call, const wn_value *y, wn_shape shape,
                      bool widens) {
    uint32_t result = wn_builder_target(builder, y, shape);
    call.output = widens && !is_wide(y) ? add_wide(builder, y, shape) : result;
    wn_builder_call(builder, call);
    if (call.output != result)
        wn_builder_copy(builder, call.output, result);
    wn_builder_written(builder, result, y);
}

/* A call whose first input is the node's. It works in int16 if either end does, or `widens`. */
static void shade(wn_builder *builder, wn_plan_call call, wn_shape before, wn_shape after,
                  bool widens) {
    const wn_value *x = builder->node->inputs[0], *y = builder->node->outputs[0];
    widens |= is_wide(x) || is_wide(y);
    call.inputs[0] = operand(builder, x, before, widens);
    call_into(builder, call, y, after, widens);
}

static const char *why_not_shaded(const wn_node *node, wn_shape shape) {
    if (!node->inputs[0]->quant.count || !node->outputs[0]->quant.count)
        return only_integers;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] > UINT16_MAX)
            return "it has more rows, or longer ones, than the NPU's 65,535";
    return NULL;
}

static const char *why_not_product(const wn_target *target, const wn_node *node) {
    (void)target;
    if (node->inputs[0]->data || node->inputs[1]->data)
        return "its constant does not fit a convolution";
    if (node->outputs[0]->shape.rank > 4)
        return "the NPU's tensors have at most four axes";
    return node->inputs[1]->quant.count ? why_not_shaded(node, (wn_shape){0}) : only_integers;
}

/* A factor's axes lie where the NPU holds those of the product. */
static wn_shape aligned(const wn_shape *factor, const wn_shape *product) {
    wn_shape held = WN_SHAPE(1, 1, 1, 1);
    for (int axis = 0; axis < factor->rank; axis++)
        held.dims[wn_npu_axis(product, axis + product->rank - factor->rank)] = factor->dims[axis];
    return held;
}

/* The driver mixes widths only where the first factor has 8 bits, and so has one of the others. */
static void lower_product(wn_builder *builder, const wn_node *node) {
    const wn_value *y = node->outputs[0];
    bool swaps = is_wide(node->inputs[0]) && !is_wide(node->inputs[1]);
    bool widens = is_wide(node->inputs[0]) + is_wide(node->inputs[1]) + is_wide(y) > 1;
    wn_plan_call call = {WN_CALL_MULTIPLY, 2};
    for (size_t i = 0; i < 2; i++) {
        const wn_value *factor = node->inputs[i != swaps];
        call.inputs[i] = operand(builder, factor, aligned(&factor->shape, &y->shape), widens);
    }
    call_into(builder, call, y, wn_npu_shape(&y->shape), widens);
}

const wn_lowering wn_lower_product = {why_not_product, lower_product};

static int axis_of(const wn_node *node) {
    return (int)wn_node_int(node, "axis", node->inputs[0]->shape.rank - 1);
}

static int64_t count_of(const wn_shape *shape, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= shape->dims[axis];
    return count;
}

/* Its axis becomes the width if no elements lie between two of its own, and else the height. */
static wn_shape softmax_shape(const wn_node *node, int *out_axis) {
    const wn_shape *shape = &node->inputs[0]->shape;
    int axis = axis_of(node);
    int64_t outer = count_of(shape, 0, axis), inner = count_of(shape, axis + 1, shape->rank);
    *out_axis = inner == 1 ? 3 : 2;
    return inner == 1 ? WN_SHAPE(1, 1, outer, shape->dims[axis])
                      : WN_SHAPE(1, outer, shape->dims[axis], inner);
}

static const char *why_not_softmax(const wn_target *target, const wn_node *node) {
    (void)target;
    int axis;
    return why_not_shaded(node, softmax_shape(node, &axis));
}

static void lower_softmax(wn_builder *builder, const wn_node *node) {
    int axis;
    wn_shape shape = softmax_shape(node, &axis);
    shade(builder, (wn_plan_call){WN_CALL_SOFTMAX, 1, .integers = {axis}}, shape, shape, false);
}

const wn_lowering wn_lower_softmax = {why_not_softmax, lower_softmax};

static wn_shape rows_of(const wn_node *norm) {
    int64_t rows = count_of(&norm->inputs[0]->shape, 0, axis_of(norm));
    return WN_SHAPE(1, 1, rows, wn_norm_row_length(norm));
}

static const char *why_not_layer_norm(const wn_target *target, const wn_node *node) {
    (void)target;
    return wn_is_plain_layer_norm(node)
               ? why_not_shaded(node, rows_of(node))
               : "the shader's layer norm has one result, and a row of constant gains and shifts";
}

/* Zeros if there is no constant. */
static uint32_t add_row(wn_builder *builder, const wn_value *constant, int64_t length) {
    float *row = wn_builder_alloc(builder, (size_t)length, sizeof *row);
    for (size_t i = 0; row && constant && i < (size_t)length; i++)
        row[i] = (float)wn_real_at(constant, i % wn_shape_count(&constant->shape));
    return wn_builder_add(
        builder, (wn_plan_tensor){WN_PLAN_CONSTANT, WAVENN_F32, WN_SHAPE(1, length),
                                  .data = {(const uint8_t *)row, (size_t)length * sizeof *row}});
}

/* In 8 bits the driver's shader is right only for rows of whole vectors. */
static void lower_layer_norm(wn_builder *builder, const wn_node *node) {
    enum { VECTOR = 16 };
    wn_shape shape = rows_of(node);
    wn_plan_call call = {WN_CALL_LAYER_NORM, 3, .floats = {wn_node_float(node, "epsilon", 1e-5f)}};
    call.inputs[1] = add_row(builder, wn_node_input(node, 2), shape.dims[3]);
    call.inputs[2] = add_row(builder, node->inputs[1], shape.dims[3]);
    shade(builder, call, shape, shape, shape.dims[3] % VECTOR != 0);
}

const wn_lowering wn_lower_layer_norm = {why_not_layer_norm, lower_layer_norm};

static bool says(const wn_node *node, const char *name, const char *usual, const char *text) {
    return strcmp(wn_node_text(node, name, usual), text) == 0;
}

static bool maps_places(const wn_node *resize, const char *how) {
    return says(resize, "coordinate_transformation_mode", "half_pixel", how);
}

/* The driver knows only the two shapes, so a scale must be just their ratio. */
static bool scales_plane(const wn_node *resize) {
    const wn_value *x = resize->inputs[0], *y = resize->outputs[0];
    const wn_value *scales = wn_node_input(resize, 2);
    if (!wn_is_map(x) || !wn_is_map(y))
        return false;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        double ratio = (double)y->shape.dims[axis] / (double)x->shape.dims[axis];
        if ((axis < 2 && ratio != 1) ||
            (scales && wn_shape_count(&scales->shape) && wn_real_at(scales, (size_t)axis) != ratio))
            return false;
    }
    return true;
}

/* For other factors, the driver's float division would take a neighbour here and there. */
static bool steps_exactly(const wn_node *resize) {
    for (int axis = 0; axis < 2; axis++) {
        int64_t from = wn_extent(resize->inputs[0], axis), to = wn_extent(resize->outputs[0], axis);
        if (from * 256 % to)
            return false;
    }
    return true;
}

static const char *why_not_resize(const wn_target *target, const wn_node *node) {
    (void)target;
    bool is_linear = says(node, "mode", "nearest", "linear") &&
                     !wn_node_int(node, "antialias", 0) &&
                     (maps_places(node, "half_pixel") || maps_places(node, "align_corners") ||
                      maps_places(node, "asymmetric"));
    bool is_nearest = says(node, "mode", "nearest", "nearest") && maps_places(node, "asymmetric") &&
                      says(node, "nearest_mode", "round_prefer_floor", "floor");
    if (!scales_plane(node) || !(is_linear || (is_nearest && steps_exactly(node))))
        return "neither convolutions nor the shader core resize in this way";
    return why_not_shaded(node, (wn_shape){0});
}

static void lower_resize(wn_builder *builder, const wn_node *node) {
    wn_plan_call call = {WN_CALL_RESIZE, 1};
    call.integers[WN_RESIZE_IS_LINEAR] = says(node, "mode", "nearest", "linear");
    call.integers[WN_RESIZE_ALIGNS_CORNERS] = maps_places(node, "align_corners");
    call.integers[WN_RESIZE_HAS_HALF_PIXELS] = maps_places(node, "half_pixel");
    shade(builder, call, wn_npu_shape(&node->inputs[0]->shape),
          wn_npu_shape(&node->outputs[0]->shape), false);
}

const wn_lowering wn_lower_resize = {why_not_resize, lower_resize};
