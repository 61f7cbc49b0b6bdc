/* From a model as imported to its step graph. */
#include "compiler/stream/stream.h"

#include <string.h>

#include "compiler/passes/specialise.h"

/* Lengths at which a model is examined: beyond common receptive fields, multiples of common
 * strides, and with a prime factor that no other axis is likely to have. */
enum { FIRST_LENGTH = 1920 * 11, SECOND_LENGTH = 1920 * 13 };

wn_status wn_stream_shapes(wn_arena *arena, const wn_graph *model, wn_time_axes axes,
                           int64_t frames, wn_tensors *out_bindings) {
    wn_tensors bindings = {0};
    for (size_t i = 0; i < model->input_count; i++) {
        wn_tensor binding = wn_value_tensor(model->inputs[i]);
        int64_t *dims = binding.shape.dims;
        for (size_t j = 0; j < axes.count; j++) {
            int axis = axes.items[j].axis;
            if (!strcmp(axes.items[j].input, binding.name) && axis >= 0 &&
                axis < binding.shape.rank && dims[axis] < 0)
                dims[axis] = frames;
        }
        for (int axis = 0; axis < binding.shape.rank; axis++)
            dims[axis] = dims[axis] < 0 ? 1 : dims[axis];
        WN_APPEND(arena, bindings.items, bindings.count, binding);
    }
    *out_bindings = bindings;
    return WN_OK;
}

static wn_status step_graph_from(wn_arena *owner, const wn_graph *model, wn_stream_form form,
                                 int64_t length, wn_graph **out_graph) {
    wn_tensors bindings;
    wn_timing *timings;
    WN_TRY(wn_stream_shapes(owner, model, form.axes, length, &bindings));
    WN_TRY(wn_specialise(owner, model, bindings, out_graph));
    WN_TRY(wn_timing_find(owner, *out_graph, form.axes, &timings));
    int64_t stride = wn_timing_stride(*out_graph, timings);
    form.step = (WN_MAX(form.step, 1) + stride - 1) / stride * stride;
    return wn_apply_rewrite(*out_graph, &wn_rewrite_stream, &(wn_parameters){.stream = form});
}

static bool same_constant(const wn_value *a, const wn_value *b) {
    if (!a || !b || !a->data || !b->data)
        return !(a && a->data) == !(b && b->data);
    wn_tensor tensor = wn_value_tensor(a);
    return a->data == b->data || (wn_shape_equal(&a->shape, &b->shape) &&
                                  !memcmp(a->data, b->data, wn_tensor_bytes(&tensor)));
}

/* Folding hides what a model computes from its input's length, such as a division by it or a crop
 * to a fixed size. The step graphs made from two lengths then differ. */
static wn_status check_same(const wn_graph *first, const wn_graph *second) {
    const wn_node *a = first->first, *b = second->first;
    for (; a && b; a = a->next, b = b->next) {
        bool same = a->op == b->op && a->input_count == b->input_count;
        for (size_t i = 0; same && i < a->input_count; i++)
            same = same_constant(a->inputs[i], b->inputs[i]);
        if (!same)
            break;
    }
    if (!a && !b)
        return WN_OK;
    const wn_node *node = a ? a : b;
    wn_source source = node->origin_count ? (a ? first : second)->sources[node->origins[0]]
                                          : (wn_source){node->name, wn_op_name(node->op)};
    return wn_fail(
        WAVENN_UNSUPPORTED,
        "cannot stream: node '%s' (%s): its result depends on the length of the sequence",
        source.name, source.op);
}

wn_status wn_stream_specialise(wn_arena *owner, const wn_graph *model, wn_stream_form form,
                               wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_graph *other;
    WN_TRY(step_graph_from(owner, model, form, FIRST_LENGTH, out_graph));
    WN_TRY(step_graph_from(&scratch, model, form, SECOND_LENGTH, &other));
    return check_same(*out_graph, other);
}
