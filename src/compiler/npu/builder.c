#include "compiler/npu/builder.h"

#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"

wn_shape wn_npu_shape(const wn_shape *shape) {
    wn_shape held = WN_SHAPE(1, 1, 1, 1);
    for (int axis = 0; axis < shape->rank; axis++) {
        int to = shape->rank <= 4 ? wn_npu_axis(shape, axis) : WN_MAX(1, axis + 4 - shape->rank);
        held.dims[to] *= shape->dims[axis];
    }
    return held;
}

int wn_npu_axis(const wn_shape *shape, int axis) {
    switch (shape->rank) {
    case 1: return 3;
    case 2: return shape->dims[0] == 1 ? axis : axis + 2;
    case 3: return axis == 2 ? 3 : axis;
    default: return axis;
    }
}

static wn_type npu_type(const wn_value *value) {
    return wn_type_is_float(value->type) ? WAVENN_F16 : value->type;
}

wn_port wn_npu_port(const wn_value *value) {
    wn_port port = {npu_type(value), wn_npu_shape(&value->shape)};
    if (value->quant.count) {
        port.scale = value->quant.scales[0];
        port.zero_point = value->quant.zero_points[0];
    }
    return port;
}

wn_type wn_npu_bias_type(wn_type input) {
    return input == WAVENN_F16 ? WAVENN_F32 : wn_bias_type(input);
}

bool wn_npu_same_storage(const wn_value *a, const wn_value *b) {
    return (wn_type_is_float(a->type) && wn_type_is_float(b->type)) || wn_same_storage(a, b);
}

static void note(wn_builder *builder, wn_status status) {
    builder->failure = wn_first_failure(builder->failure, status);
}

void *wn_builder_alloc(wn_builder *builder, size_t count, size_t size) {
    void *memory = wn_arena_alloc(builder->arena, count, size);
    if (!memory)
        note(builder, wn_no_memory());
    return memory;
}

static wn_status append_tensor(wn_builder *builder, wn_plan_tensor tensor) {
    size_t count = builder->plan.tensor_count;
    WN_APPEND(builder->arena, builder->usages, count, (wn_npu_usage){tensor.role == WN_PLAN_VIEW});
    if (tensor.role == WN_PLAN_VIEW)
        builder->usages[tensor.parent].has_views = true;
    WN_APPEND(builder->arena, builder->plan.tensors, builder->plan.tensor_count, tensor);
    return WN_OK;
}

uint32_t wn_builder_add(wn_builder *builder, wn_plan_tensor tensor) {
    if (!builder->failure)
        note(builder, append_tensor(builder, tensor));
    return builder->failure ? 0 : (uint32_t)builder->plan.tensor_count - 1;
}

static wn_status append_call(wn_builder *builder, wn_plan_call call) {
    size_t count = builder->plan.call_count;
    WN_APPEND(builder->arena, builder->call_nodes, count, builder->node);
    WN_APPEND(builder->arena, builder->plan.calls, builder->plan.call_count, call);
    return WN_OK;
}

void wn_builder_call(wn_builder *builder, wn_plan_call call) {
    if (!builder->failure)
        note(builder, append_call(builder, call));
}

static wn_plan_tensor stored_like(const wn_value *model, wn_plan_role role, wn_shape shape) {
    return (wn_plan_tensor){.role = role,
                            .type = npu_type(model),
                            .shape = shape,
                            .scale_count = (uint32_t)model->quant.count,
                            .channel_axis = model->quant.count > 1 ? model->quant.axis : 0,
                            .scales = model->quant.scales,
                            .zero_points = model->quant.zero_points};
}

static uint32_t settle(wn_builder *builder, const wn_value *value, uint32_t tensor) {
    builder->homes[value->id].bound = true;
    builder->homes[value->id].tensor = tensor;
    return tensor;
}

uint32_t wn_builder_bind(wn_builder *builder, const wn_value *value, wn_plan_role role) {
    return settle(builder, value,
                  wn_builder_add(builder, stored_like(value, role, wn_npu_shape(&value->shape))));
}

uint32_t wn_builder_temporary(wn_builder *builder, const wn_value *model, wn_shape shape) {
    return wn_builder_add(builder, stored_like(model, WN_PLAN_VIRTUAL, shape));
}

wn_plan_tensor wn_builder_constant(wn_builder *builder, const wn_value *constant, wn_shape shape) {
    wn_plan_tensor tensor = stored_like(constant, WN_PLAN_CONSTANT, shape);
    size_t count = wn_shape_count(&shape), size = wn_type_size(tensor.type);
    tensor.data = (wn_bytes){constant->data, count * size};
    if (tensor.type != constant->type) {
        void *halves = wn_builder_alloc(builder, count, size);
        for (size_t i = 0; halves && i < count; i++)
            wn_element_store(tensor.type, halves, i, wn_real_at(constant, i));
        tensor.data.data = halves;
    }
    return tensor;
}

uint32_t wn_builder_view(wn_builder *builder, uint32_t tensor, const uint32_t *start,
                         wn_shape shape) {
    if (builder->failure)
        return 0;
    const wn_plan_tensor *whole = &builder->plan.tensors[tensor];
    if (wn_shape_equal(&whole->shape, &shape))
        return tensor;
    bool nested = whole->role == WN_PLAN_VIEW;
    wn_plan_tensor view = {WN_PLAN_VIEW, whole->type, shape,
                           .parent = nested ? whole->parent : tensor};
    for (int axis = 0; axis < shape.rank; axis++)
        view.start[axis] = start[axis] + (nested ? whole->start[axis] : 0);
    return wn_builder_add(builder, view);
}

static uint32_t alias(wn_builder *builder, uint32_t tensor, wn_shape shape) {
    if (builder->failure)
        return 0;
    const wn_plan_tensor *whole = &builder->plan.tensors[tensor];
    if (wn_shape_equal(&whole->shape, &shape))
        return tensor;
    uint32_t parent = whole->role == WN_PLAN_RESHAPE ? whole->parent : tensor;
    return wn_builder_add(builder,
                          (wn_plan_tensor){WN_PLAN_RESHAPE, whole->type, shape, .parent = parent});
}

uint32_t wn_builder_tensor(wn_builder *builder, const wn_value *value) {
    const wn_npu_home *home = &builder->homes[value->id];
    wn_shape shape = wn_npu_shape(&value->shape);
    if (home->bound)
        return home->tensor;
    if (value->data)
        return settle(builder, value,
                      wn_builder_add(builder, wn_builder_constant(builder, value, shape)));
    if (!home->host)
        return wn_builder_bind(builder, value, WN_PLAN_VIRTUAL);
    if (!home->is_part)
        return settle(builder, value,
                      alias(builder, wn_builder_tensor(builder, home->host), shape));
    uint32_t whole = wn_builder_assembly(builder, home->host);
    return settle(builder, value, wn_builder_view(builder, whole, home->start, shape));
}

/* The older driver cuts the views of a reshaped output from the output's own shape. Nothing else
 * uses an output that has such an alias, so it takes the alias's shape. */
static uint32_t unaliased(wn_builder *builder, const wn_value *value) {
    uint32_t index = wn_builder_tensor(builder, value);
    if (builder->failure)
        return 0;
    wn_plan_tensor *tensors = builder->plan.tensors, *own = &tensors[index];
    if (own->role != WN_PLAN_RESHAPE || tensors[own->parent].role != WN_PLAN_OUTPUT)
        return index;
    tensors[own->parent].shape = own->shape;
    return settle(builder, value, own->parent);
}

uint32_t wn_builder_assembly(wn_builder *builder, const wn_value *value) {
    wn_npu_home *home = &builder->homes[value->id];
    if (!home->assembly)
        home->assembly = home->is_sliced
                             ? wn_builder_temporary(builder, value, wn_npu_shape(&value->shape))
                             : unaliased(builder, value);
    return home->assembly;
}

const wn_plan_tensor *wn_builder_owner(const wn_builder *builder, uint32_t index) {
    const wn_plan_tensor *tensor = &builder->plan.tensors[index];
    while (tensor->role == WN_PLAN_VIEW || tensor->role == WN_PLAN_RESHAPE)
        tensor = &builder->plan.tensors[tensor->parent];
    return tensor;
}

/* A constant whose rows start with `first`, and are zero after it. */
static uint32_t add_rows(wn_builder *builder, wn_plan_tensor tensor, double first) {
    size_t count = wn_shape_count(&tensor.shape), size = wn_type_size(tensor.type);
    void *data = wn_builder_alloc(builder, count, size);
    for (size_t i = 0; data && i < count; i += (size_t)tensor.shape.dims[tensor.shape.rank - 1])
        wn_element_store(tensor.type, data, i, first);
    tensor.data = (wn_bytes){data, count * size};
    return wn_builder_add(builder, tensor);
}

bool wn_npu_is_fragile(wn_type type, const wn_shape *part, const wn_shape *whole) {
    return wn_type_size(type) == 1 &&
           (part->dims[2] != whole->dims[2] || part->dims[3] != whole->dims[3]);
}

bool wn_npu_has_depthwise(const wn_target *target, wn_type type) {
    return type == WAVENN_I16 ? target->has_int16_depthwise : target->has_depthwise;
}

bool wn_npu_is_too_deep(const wn_target *target, wn_type type, int64_t channels) {
    return (wn_npu_has_depthwise(target, type) || wn_type_size(type) == 1) && channels >= 48;
}

static bool is_fragile_view(const wn_builder *builder, uint32_t index) {
    const wn_plan_tensor *tensor = &builder->plan.tensors[index];
    return tensor->role == WN_PLAN_VIEW &&
           wn_npu_is_fragile(tensor->type, &tensor->shape,
                             &builder->plan.tensors[tensor->parent].shape);
}

/* The whole number that stands for the weight of a copy. With int16 the older chips only shift to
 * the right, so the weight does what a shift to the left would. */
static float weight_count(const wn_plan_tensor *from, const wn_plan_tensor *to, float factor) {
    if (!from->scale_count)
        return factor;
    bool only_shifts = from->type == WAVENN_I16 && to->type == WAVENN_I16;
    return only_shifts ? fmaxf(1, factor * from->scales[0] / to->scales[0]) : 1;
}

/* A depthwise convolution on the NN engine copies ten times faster than the TP engine. */
void wn_builder_scale(wn_builder *builder, uint32_t from, uint32_t to, float factor) {
    static const int32_t zero = 0;
    float *steps = wn_builder_alloc(builder, 2, sizeof *steps); /* of the weight and the bias */
    if (!steps || builder->failure)
        return;
    wn_plan_tensor source = *wn_builder_owner(builder, from);
    float count = weight_count(&source, wn_builder_owner(builder, to), factor);
    steps[0] = factor / count;
    steps[1] = source.scale_count ? source.scales[0] * steps[0] : 0;
    int64_t channels = builder->plan.tensors[from].shape.dims[1];
    /* See wn_npu_is_fragile. Two taps would send it to the shader core on some chips. */
    bool is_too_deep = wn_npu_is_too_deep(builder->target, source.type, channels);
    int taps = wn_type_size(source.type) == 1 || is_too_deep ? 3 : 1;
    wn_plan_tensor ones = {
        WN_PLAN_CONSTANT, source.type, WN_SHAPE(1, channels, 1, taps), source.scale_count, 0,
        &steps[0],        &zero};
    wn_plan_tensor bias = {WN_PLAN_CONSTANT,
                           wn_npu_bias_type(source.type),
                           WN_SHAPE(channels),
                           source.scale_count,
                           0,
                           &steps[1],
                           &zero};
    wn_plan_call call = {WN_CALL_CONV, 3, {from}, to};
    call.inputs[1] = add_rows(builder, ones, count);
    call.inputs[2] = add_rows(builder, bias, 0);
    call.integers[WN_WINDOW_STRIDE_H] = call.integers[WN_WINDOW_STRIDE_W] = 1;
    call.integers[WN_WINDOW_PAD_RIGHT] = taps - 1;
    call.integers[WN_CONV_RATE_H] = call.integers[WN_CONV_RATE_W] = 1;
    call.integers[WN_CONV_DEPTH_MULTIPLIER] = channels > 1;
    wn_builder_call(builder, call);
}

bool wn_builder_is_whole(const wn_builder *builder, const wn_value *value, uint32_t tensor) {
    return !builder->homes[value->id].is_sliced && !builder->usages[tensor].has_views;
}

uint32_t wn_builder_duplicate(wn_builder *builder, const wn_value *value, uint32_t tensor) {
    if (builder->failure)
        return 0;
    uint32_t copy = wn_builder_temporary(builder, value, builder->plan.tensors[tensor].shape);
    wn_builder_copy(builder, tensor, copy);
    return copy;
}

/* Whether it is a view, and more than a range of the channels of one image. */
static bool is_scattered(const wn_builder *builder, uint32_t index) {
    if (builder->failure || builder->trusts_views ||
        builder->plan.tensors[index].role != WN_PLAN_VIEW)
        return false;
    const wn_plan_tensor *view = &builder->plan.tensors[index];
    const int64_t *box = view->shape.dims, *all = builder->plan.tensors[view->parent].shape.dims;
    return all[0] > 1 || box[2] != all[2] || box[3] != all[3];
}

void wn_builder_call_on_wholes(wn_builder *builder, wn_plan_call call) {
    const wn_value *x = builder->node->inputs[0], *y = builder->node->outputs[0];
    uint32_t output = call.output;
    if (is_scattered(builder, call.inputs[0]))
        call.inputs[0] = wn_builder_duplicate(builder, x, call.inputs[0]);
    if (is_scattered(builder, output))
        call.output = wn_builder_temporary(builder, y, wn_npu_shape(&y->shape));
    wn_builder_call(builder, call);
    if (call.output != output)
        wn_builder_copy(builder, call.output, output);
}

uint32_t wn_builder_reshape(wn_builder *builder, const wn_value *value, wn_shape shape) {
    uint32_t tensor = wn_builder_tensor(builder, value);
    if (builder->failure || wn_shape_equal(&builder->plan.tensors[tensor].shape, &shape))
        return tensor;
    if (!wn_builder_is_whole(builder, value, tensor))
        tensor = wn_builder_duplicate(builder, value, tensor);
    return alias(builder, tensor, shape);
}

bool wn_builder_can_alias(const wn_builder *builder, const wn_value *value) {
    const wn_npu_home *home = &builder->homes[value->id];
    return (home->bound || home->host) && !home->is_part && value->uses == 1;
}

uint32_t wn_builder_target(wn_builder *builder, const wn_value *value, wn_shape shape) {
    if (!wn_builder_can_alias(builder, value))
        return wn_builder_temporary(builder, value, shape);
    return alias(builder, wn_builder_tensor(builder, value), shape);
}

void wn_builder_written(wn_builder *builder, uint32_t tensor, const wn_value *value) {
    if (!wn_builder_can_alias(builder, value))
        wn_builder_deliver(builder, value, alias(builder, tensor, wn_npu_shape(&value->shape)),
                           value);
}

void wn_builder_deliver(wn_builder *builder, const wn_value *source, uint32_t tensor,
                        const wn_value *value) {
    const wn_npu_home *home = &builder->homes[value->id];
    if (builder->failure)
        return;
    bool is_reshaped = builder->plan.tensors[tensor].role == WN_PLAN_RESHAPE;
    if (home->bound || home->host || (home->is_sliced && is_reshaped) ||
        is_fragile_view(builder, tensor) || !wn_npu_same_storage(source, value))
        wn_builder_copy(builder, tensor, wn_builder_tensor(builder, value));
    else
        settle(builder, value, tensor);
}
