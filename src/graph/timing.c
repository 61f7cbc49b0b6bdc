/* Strides, lengths and receptive fields along time. */
#include "graph/timing.h"

#include "graph/tail.h"

/* Hours at any frame rate, and small enough that no product of two overflows. */
#define LONGEST_REACH (INT64_C(1) << 24)

bool wn_node_is_recurrent(const wn_node *node) {
    return node->op == WN_OP_LSTM || node->op == WN_OP_GRU || node->op == WN_OP_RNN;
}

wn_reach wn_node_reach(const wn_node *node, int axis) {
    const wn_shape *shape = &node->inputs[0]->shape;
    wn_reach reach = {1, 1, 0, 0};
    if (node->op == WN_OP_Pad) {
        const int64_t *pads = node->inputs[1]->data;
        reach = (wn_reach){1, 1, pads[axis], pads[axis + shape->rank]};
    } else if (node->op == WN_OP_Slice) {
        int64_t start = ((const int64_t *)node->inputs[1]->data)[axis];
        int64_t end = start + node->outputs[0]->shape.dims[axis];
        reach = (wn_reach){1, 1, -start, end - shape->dims[axis]};
    } else if (axis >= 2 && wn_node_attr(node, "kernel_shape", WN_ATTR_INTS)) {
        size_t at = (size_t)axis - 2;
        int64_t taps = wn_node_int_at(node, "kernel_shape", at, 1);
        reach =
            (wn_reach){(taps - 1) * wn_node_int_at(node, "dilations", at, 1) + 1,
                       wn_node_int_at(node, "strides", at, 1), wn_node_int_at(node, "pads", at, 0),
                       wn_node_int_at(node, "pads", at + (size_t)shape->rank - 2, 0)};
    }
    return reach;
}

static wn_status join(wn_timing *joined, const wn_timing *other) {
    if (joined->kind != WN_TIMED)
        *joined = *other;
    if (joined->stride != other->stride)
        return wn_fail(WAVENN_UNSUPPORTED, "its inputs have different frame rates");
    joined->offset = WN_MIN(joined->offset, other->offset);
    joined->before = WN_MAX(joined->before, other->before);
    joined->after = WN_MAX(joined->after, other->after);
    joined->remembers |= other->remembers;
    return WN_OK;
}

static wn_status widen(wn_timing *timing, wn_reach reach) {
    int64_t unit = timing->stride;
    int64_t widest =
        WN_MAX(WN_MAX(reach.extent, reach.stride), WN_MAX(reach.pad_start, reach.pad_end));
    if (widest > LONGEST_REACH / unit)
        return wn_fail(WAVENN_UNSUPPORTED, "it reaches over more than %lld frames",
                       (long long)LONGEST_REACH);
    timing->stride *= reach.stride;
    timing->offset += unit * (reach.pad_start + reach.pad_end - reach.extent + reach.stride);
    timing->before += unit * reach.pad_start;
    timing->after += unit * (reach.extent - 1 - reach.pad_start);
    /* A frame that a window is too short to hold must count as reaching outside it. */
    timing->before = WN_MAX(timing->before, 0);
    timing->after = WN_MAX(timing->after, timing->stride - 1 - timing->offset);
    return WN_OK;
}

static wn_status time_node(const wn_node *node, wn_timing *timings) {
    wn_timing timing = {WN_TIMELESS};
    bool reads_final = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_timing *input = node->inputs[i] ? &timings[node->inputs[i]->id] : NULL;
        reads_final |= input && input->kind == WN_FINAL;
        if (input && input->kind == WN_TIMED)
            WN_TRY(join(&timing, input));
    }
    if (reads_final && timing.kind == WN_TIMED)
        return wn_fail(WAVENN_UNSUPPORTED, "it reads a state that is known only at the end");
    if (reads_final)
        timing.kind = WN_FINAL;
    if (timing.kind == WN_TIMED) {
        const wn_value *first = node->inputs[0];
        WN_TRY(wn_follow_time(node, timings, &timing.axis));
        if (first && timings[first->id].kind == WN_TIMED)
            WN_TRY(widen(&timing, wn_node_reach(node, timings[first->id].axis)));
        timing.remembers |= wn_node_is_recurrent(node);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        const wn_value *output = node->outputs[i];
        if (i == 1 && timing.kind == WN_TIMED && wn_node_is_recurrent(node))
            timing.kind = WN_FINAL;
        if (!output)
            continue;
        /* An axis of length 1 cannot be told from its neighbours, nor a last frame from a crop. */
        if (timing.kind == WN_TIMED && output->shape.dims[timing.axis] < 2)
            return wn_fail(WAVENN_UNSUPPORTED, "it leaves a single frame of the sequence");
        timings[output->id] = timing;
    }
    return WN_OK;
}

static wn_status time_inputs(const wn_graph *graph, wn_time_axes axes, wn_timing *timings) {
    int64_t frames = 0;
    for (size_t i = 0; i < axes.count; i++) {
        const char *name = axes.items[i].input;
        const wn_value *input = wn_graph_find(graph, name);
        int axis = axes.items[i].axis;
        if (!input || input->producer || input->data)
            return wn_fail(WAVENN_INVALID, "the model has no input '%s' to stream", name);
        if (axis < 0 || axis >= input->shape.rank)
            return wn_fail(WAVENN_INVALID, "input '%s' is %s, which has no axis %d", name,
                           wn_shape_text(&input->shape).text, axis);
        if (input->shape.dims[axis] < 2 || (frames && frames != input->shape.dims[axis]))
            return wn_fail(WAVENN_INVALID,
                           "input '%s' is %s, but streamed inputs need one length, of at least 2",
                           name, wn_shape_text(&input->shape).text);
        frames = input->shape.dims[axis];
        timings[input->id] = (wn_timing){WN_TIMED, axis, .stride = 1};
    }
    return WN_OK;
}

wn_status wn_timing_find(wn_arena *arena, const wn_graph *graph, wn_time_axes axes,
                         wn_timing **out_timings) {
    wn_timing *timings;
    WN_TRY(wn_refuse_tail(graph, "a stream"));
    WN_NEW(arena, timings, graph->value_count);
    WN_TRY(time_inputs(graph, axes, timings));
    const wn_node *last_recurrent = NULL;
    for (const wn_node *node = graph->first; node; node = node->next) {
        WN_TRY(wn_context(wn_at_node(time_node(node, timings), node), "cannot stream"));
        last_recurrent = wn_node_is_recurrent(node) ? node : last_recurrent;
    }
    *out_timings = timings;
    for (size_t i = 0; i < graph->output_count; i++)
        if (timings[graph->outputs[i]->id].kind == WN_TIMED)
            return WN_OK;
    wn_status status = wn_fail(WAVENN_UNSUPPORTED, "no output of the model is a sequence");
    return wn_context(last_recurrent ? wn_at_node(status, last_recurrent) : status,
                      "cannot stream");
}

int64_t wn_timing_stride(const wn_graph *graph, const wn_timing *timings) {
    int64_t common = 1;
    for (size_t i = 0; i < graph->value_count; i++) {
        int64_t known = common;
        while (timings[i].kind == WN_TIMED && common % timings[i].stride && common <= LONGEST_REACH)
            common += known;
    }
    return common;
}
