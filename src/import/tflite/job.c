#include "import/tflite/job.h"

#include <math.h>
#include <string.h>

#include "base/permute.h"

enum { NONE, RELU, RELU_N1_TO_1, RELU6, TANH };

static const wn_shape to_turned = {4, {0, 3, 1, 2}}, from_turned = {4, {0, 2, 3, 1}};

static wn_status claim(wn_lite_job *job, const char *wanted, const char **out_name) {
    WN_NEED(*out_name = wanted);
    WN_TRY(wn_lite_spend(job->store, strlen(wanted)));
    for (size_t serial = json_object_size(job->names); json_object_get(job->names, *out_name);
         serial++)
        WN_NEED(*out_name = wn_arena_printf(job->store->arena, "%s#%zu", wanted, serial));
    return wn_json_set(job->names, *out_name, json_null());
}

const char *wn_lite_claim(wn_lite_job *job, const char *wanted) {
    const char *name;
    return wn_graph_note(job->graph, claim(job, wanted, &name)) ? wn_graph_name(job->graph, name)
                                                                : "";
}

static const char *name_below(wn_lite_job *job, const char *whole, const char *part) {
    return wn_lite_claim(job, wn_arena_printf(job->store->arena, "%s/%s", whole, part));
}

wn_node *wn_lite_node(wn_lite_job *job, wn_op op, wn_operands inputs, size_t output_count,
                      const wn_attr *attrs) {
    wn_graph *graph = job->graph;
    while (inputs.count && !inputs.items[inputs.count - 1])
        inputs.count--;
    wn_node *node = wn_graph_node(graph, op, inputs.items, inputs.count, output_count);
    for (; attrs->name; attrs++)
        wn_node_set(graph, node, *attrs);
    if (graph->failure)
        return NULL;
    node->name = name_below(job, job->name, wn_op_name(op));
    return wn_graph_note(graph, wn_node_add_origin(graph, node, job->source)) ? node : NULL;
}

wn_value *wn_lite_emit(wn_lite_job *job, wn_op op, wn_operands inputs, const wn_attr *attrs) {
    wn_node *node = wn_lite_node(job, op, inputs, 1, attrs);
    return node ? node->outputs[0] : NULL;
}

wn_value *wn_lite_cast_to(wn_lite_job *job, wn_value *value, wn_type type) {
    return WN_LITE_EMIT(job, Cast, WN_IN(value), WN_INTS("to", type));
}

static wn_value *constant(wn_lite_job *job, wn_type type, wn_shape shape, const void *data) {
    size_t bytes = wn_shape_count(&shape) * wn_type_size(type);
    return wn_graph_note(job->graph, wn_lite_spend(job->store, bytes))
               ? wn_graph_constant(job->graph, type, shape, data)
               : NULL;
}

/* With the same numbers. */
static wn_value *retyped(wn_lite_job *job, wn_type type, wn_tensor from) {
    wn_value *value = constant(job, type, from.shape, NULL);
    for (size_t i = 0; value && i < wn_shape_count(&from.shape); i++)
        wn_element_store(type, (void *)value->data, i, wn_element_load(from.type, from.data, i));
    return value;
}

wn_value *wn_lite_number(wn_lite_job *job, double number) {
    const wn_lite_tensor *first = job->inputs[0];
    return retyped(job, first->grid.count ? WAVENN_F32 : first->type,
                   (wn_tensor){NULL, WAVENN_F64, {0}, &number});
}

wn_lite_tensor *wn_lite_input(const wn_lite_job *job, size_t index) {
    return index < job->input_count ? job->inputs[index] : NULL;
}

void wn_lite_follow(wn_lite_job *job, size_t count) {
    bool some = false, all = true;
    for (size_t i = 0; i < count; i++) {
        const wn_lite_tensor *input = job->inputs[i];
        some |= input->is_turned;
        all &= input->data ? input->shape.rank <= 4 : input->shape.rank == 4;
    }
    job->is_turned = some && all;
}

int64_t wn_lite_axis(const wn_lite_job *job, int64_t axis) {
    return job->is_turned && axis >= -4 && axis < 4 ? from_turned.dims[(axis + 4) % 4] : axis;
}

/* QuantizeLinear or DequantizeLinear. */
static wn_value *converted(wn_lite_job *job, wn_op op, wn_value *x, wn_type type, wn_quant grid) {
    wn_shape shape = grid.count > 1 ? WN_SHAPE((int64_t)grid.count) : (wn_shape){0};
    wn_value *scales = constant(job, WAVENN_F32, shape, grid.scales);
    wn_value *zeros =
        retyped(job, type, (wn_tensor){NULL, WAVENN_I32, shape, (void *)grid.zero_points});
    return wn_lite_emit(job, op, WN_IN(x, scales, zeros),
                        grid.count > 1 ? WN_ATTRS(WN_INTS("axis", grid.axis)) : WN_ATTRS());
}

static wn_value *transposed(wn_lite_job *job, wn_value *x, const wn_shape *perm) {
    return WN_LITE_EMIT(job, Transpose, WN_IN(x),
                        WN_INT_ARRAY("perm", perm->dims, (size_t)perm->rank));
}

static void dequantise(float *reals, wn_tensor from, wn_quant grid) {
    size_t count = wn_shape_count(&from.shape), run = grid.count > 1 ? 1 : count;
    for (int axis = grid.axis + 1; grid.count > 1 && axis < from.shape.rank; axis++)
        run *= (size_t)from.shape.dims[axis];
    for (size_t first = 0, channel = 0; first < count; first += run, channel++) {
        float zero = grid.count ? (float)grid.zero_points[channel % grid.count] : 0;
        float scale = grid.count ? grid.scales[channel % grid.count] : 1;
        for (size_t i = first; i < first + run; i++) {
            float stored = from.type == WAVENN_I8 ? (float)((const int8_t *)from.data)[i]
                                                  : (float)wn_element_load(from.type, from.data, i);
            reals[i] = (stored - zero) * scale;
        }
    }
}

/* The elements of a constant, with leading axes of 1 until it has as many as `perm`. */
static wn_tensor with_rank_of(wn_tensor from, const wn_shape *perm) {
    wn_shape own = from.shape;
    from.shape.rank = perm->rank;
    for (int axis = 0, at = own.rank - perm->rank; axis < perm->rank; axis++, at++)
        from.shape.dims[axis] = at < 0 ? 1 : own.dims[at];
    return from;
}

/* A scalar stays one. */
static wn_value *permuted(wn_lite_job *job, wn_tensor from, const wn_shape *perm) {
    if (!perm || !from.shape.rank)
        return constant(job, from.type, from.shape, from.data);
    from = with_rank_of(from, perm);
    wn_shape shape = {perm->rank};
    for (int axis = 0; axis < perm->rank; axis++)
        shape.dims[axis] = from.shape.dims[perm->dims[axis]];
    wn_value *value = constant(job, from.type, shape, NULL);
    if (value)
        wn_permute_elements((void *)value->data, &from, perm->dims);
    return value;
}

static wn_tensor elements_of(const wn_lite_tensor *tensor) {
    return (wn_tensor){tensor->name, tensor->type, tensor->shape, (void *)tensor->data};
}

static float *floats_in(wn_arena *arena, wn_lite_job *job, const wn_lite_tensor *tensor) {
    size_t count = wn_shape_count(&tensor->shape);
    if (!wn_graph_note(job->graph, wn_lite_spend(job->store, count * sizeof(float))))
        return NULL;
    float *reals = wn_arena_alloc(arena, count, sizeof *reals);
    if (wn_graph_note(job->graph, reals ? WN_OK : wn_no_memory()) && reals)
        dequantise(reals, elements_of(tensor), tensor->grid);
    return reals;
}

float *wn_lite_floats(wn_lite_job *job, const wn_lite_tensor *tensor) {
    return floats_in(job->store->arena, job, tensor);
}

/* Where the results are floats, a quantised constant is only a way to make the file small. */
static wn_value *real_constant(wn_lite_job *job, const wn_lite_tensor *tensor,
                               const wn_shape *perm) {
    wn_tensor elements = elements_of(tensor);
    wn_quant grid = tensor->grid;
    if (grid.count && !job->outputs[0]->grid.count) {
        WN_SCRATCH(scratch);
        elements.type = WAVENN_F32;
        elements.data = floats_in(&scratch, job, tensor);
        return elements.data ? permuted(job, elements, perm) : NULL;
    }
    wn_value *stored = permuted(job, elements, perm);
    for (int axis = 0; perm && axis < perm->rank; axis++)
        if (perm->dims[axis] == tensor->grid.axis + perm->rank - tensor->shape.rank)
            grid.axis = axis;
    return grid.count ? converted(job, WN_OP_DequantizeLinear, stored, tensor->type, grid) : stored;
}

static wn_value *stored_in(wn_lite_job *job, wn_lite_tensor *tensor, bool turned) {
    if (turned && !tensor->stored[true])
        tensor->stored[true] = transposed(job, tensor->stored[false], &to_turned);
    return tensor->stored[turned];
}

static wn_value *real_in(wn_lite_job *job, wn_lite_tensor *tensor, bool turned) {
    if (!tensor->grid.count)
        return stored_in(job, tensor, turned);
    if (!tensor->real[turned])
        tensor->real[turned] =
            converted(job, WN_OP_DequantizeLinear, stored_in(job, tensor, turned), tensor->type,
                      tensor->grid);
    return tensor->real[turned];
}

static bool can_take(wn_lite_job *job, const wn_lite_tensor *tensor, const wn_shape *perm) {
    return !perm || tensor->shape.rank <= perm->rank ||
           wn_graph_note(job->graph, wn_fail(WAVENN_INVALID, "'%s' has more than %d axes",
                                             tensor->name, perm->rank));
}

wn_value *wn_lite_real(wn_lite_job *job, size_t index) {
    wn_lite_tensor *tensor = wn_lite_input(job, index);
    const wn_shape *perm = job->is_turned ? &to_turned : NULL;
    if (!tensor || !can_take(job, tensor, perm))
        return NULL;
    return tensor->data ? real_constant(job, tensor, perm) : real_in(job, tensor, job->is_turned);
}

wn_value *wn_lite_stored(wn_lite_job *job, size_t index) {
    wn_lite_tensor *tensor = wn_lite_input(job, index);
    const wn_shape *perm = job->is_turned ? &to_turned : NULL;
    if (!tensor || !can_take(job, tensor, perm))
        return NULL;
    return tensor->data ? permuted(job, elements_of(tensor), perm)
                        : stored_in(job, tensor, job->is_turned);
}

wn_value *wn_lite_weights(wn_lite_job *job, size_t index, wn_shape perm) {
    wn_lite_tensor *tensor = wn_lite_input(job, index);
    if (!tensor || !can_take(job, tensor, &perm))
        return NULL;
    return tensor->data ? real_constant(job, tensor, &perm)
                        : transposed(job, real_in(job, tensor, false), &perm);
}

wn_value *wn_lite_bias(wn_lite_job *job, size_t index, size_t data, size_t weights) {
    wn_lite_tensor *bias = wn_lite_input(job, index);
    wn_quant x = job->inputs[data]->grid, w = job->inputs[weights]->grid;
    if (!bias || wn_type_is_float(bias->type) || !x.count || !w.count) {
        wn_shape perm = WN_SHAPE(0);
        return !bias        ? NULL
               : bias->data ? real_constant(job, bias, NULL)
                            : wn_lite_weights(job, index, perm);
    }
    if (!bias->data) {
        wn_graph_note(job->graph, wn_fail(WAVENN_UNSUPPORTED, "its integer bias is no constant"));
        return NULL;
    }
    size_t count = wn_shape_count(&bias->shape);
    wn_value *reals = constant(job, WAVENN_F32, WN_SHAPE((int64_t)count), NULL);
    for (size_t i = 0; reals && i < count; i++)
        ((float *)reals->data)[i] = (float)(wn_element_load(bias->type, bias->data, i) *
                                            x.scales[0] * w.scales[i % w.count]);
    return reals;
}

wn_value *wn_lite_indices(wn_lite_job *job, size_t index) {
    wn_lite_tensor *tensor = wn_lite_input(job, index);
    if (!tensor || tensor->data)
        return tensor ? retyped(job, WAVENN_I64, elements_of(tensor)) : NULL;
    return wn_lite_cast_to(job, tensor->stored[false], WAVENN_I64);
}

wn_status wn_lite_list_at(const wn_lite_job *job, size_t index, wn_lite_list *out_list) {
    const wn_lite_tensor *tensor = job->inputs[index];
    if (!tensor->data)
        return wn_fail(WAVENN_UNSUPPORTED, "its input '%s' is no constant", tensor->name);
    *out_list = (wn_lite_list){.count = wn_shape_count(&tensor->shape)};
    if (out_list->count > WN_COUNT(out_list->items))
        return wn_fail(WAVENN_INVALID, "its input '%s' has %zu elements", tensor->name,
                       out_list->count);
    for (size_t i = 0; i < out_list->count; i++) {
        int32_t item;
        wn_element_store(WAVENN_I32, &item, 0, wn_element_load(tensor->type, tensor->data, i));
        out_list->items[i] = item;
    }
    return WN_OK;
}

/* Converters choose an activation's grid so that it clamps by saturating. */
static bool saturates_within(const wn_lite_tensor *tensor, float least, float most) {
    if (!tensor->grid.count)
        return false;
    float scale = tensor->grid.scales[0], zero = (float)tensor->grid.zero_points[0];
    float span = tensor->type == WAVENN_I16 ? 65536 : 256;
    float lowest = tensor->type == WAVENN_U8 ? 0 : -span / 2;
    return roundf(least / scale) + zero <= lowest &&
           roundf(most / scale) + zero >= lowest + span - 1;
}

wn_status wn_lite_activate(wn_lite_job *job, int slot, wn_value **inout_real) {
    uint8_t kind = wn_flat_byte(job->options, slot);
    float least = kind == RELU_N1_TO_1 ? -1 : 0;
    float most = kind == RELU ? INFINITY : kind == RELU6 ? 6 : 1;
    if (kind > TANH)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks its fused activation, number %d", kind);
    if (kind == TANH)
        *inout_real = WN_LITE_EMIT(job, Tanh, WN_IN(*inout_real));
    else if (kind != NONE && !saturates_within(job->outputs[0], least, most))
        *inout_real = kind == RELU ? WN_LITE_EMIT(job, Relu, WN_IN(*inout_real))
                                   : WN_LITE_EMIT(job, Clip,
                                                  WN_IN(*inout_real, wn_lite_number(job, least),
                                                        wn_lite_number(job, most)));
    return WN_OK;
}

wn_value *wn_lite_rounded(wn_lite_job *job, wn_value *real) {
    const wn_lite_tensor *like = job->outputs[0];
    if (!like->grid.count)
        return real;
    wn_value *stored = converted(job, WN_OP_QuantizeLinear, real, like->type, like->grid);
    return converted(job, WN_OP_DequantizeLinear, stored, like->type, like->grid);
}

void wn_lite_give_stored(wn_lite_job *job, size_t index, wn_value *stored) {
    wn_lite_tensor *tensor = job->outputs[index];
    if (stored && (!stored->producer || !wn_name_is_made_up(stored->name)))
        stored = WN_LITE_EMIT(job, Identity, WN_IN(stored));
    if (!stored)
        return;
    tensor->is_turned = job->is_turned;
    if (job->is_turned) {
        wn_lite_assume_picture(tensor);
        tensor->stored[true] = stored;
        if (tensor->name)
            stored->name = name_below(job, tensor->name, "channels_first");
        stored = transposed(job, stored, &from_turned);
    }
    tensor->stored[false] = stored;
    if (stored && tensor->name)
        stored->name = tensor->name;
}

/* Where elements are only moved, their bytes stay, whatever grid the file gives the result. */
void wn_lite_give(wn_lite_job *job, size_t index, wn_value *real) {
    const wn_lite_tensor *like = job->outputs[index];
    if (job->moves && job->inputs[0]->grid.count <= 1)
        like = job->inputs[0];
    wn_lite_give_stored(job, index,
                        like->grid.count
                            ? converted(job, WN_OP_QuantizeLinear, real, like->type, like->grid)
                            : real);
}

wn_status wn_lite_finish(wn_lite_job *job, int activation_slot, wn_value *real) {
    WN_TRY(wn_lite_activate(job, activation_slot, &real));
    wn_lite_give(job, 0, real);
    return WN_OK;
}
