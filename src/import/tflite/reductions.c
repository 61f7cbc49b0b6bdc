/* Operators that work along an axis. */
#include "import/tflite/job.h"

enum { HEIGHT = 1 << 1, WIDTH = 1 << 2, CHANNELS = 1 << 3 };

/* The least length that a vector is divided by. */
#define LEAST_LENGTH 1e-6

/* Turns the job if the result has the file's order of axes either way, or keeps them all. The axes
 * then come each once, and as they lie for the job. */
static wn_status reduced_axes(wn_lite_job *job, bool keeps, wn_lite_list *out_axes) {
    wn_lite_list given;
    int rank = job->inputs[0]->shape.rank;
    unsigned chosen = 0;
    WN_TRY(wn_lite_list_at(job, 1, &given));
    for (size_t i = 0; i < given.count; i++) {
        if (given.items[i] < -rank || given.items[i] >= rank)
            return wn_fail(WAVENN_INVALID, "its input has no axis %lld", (long long)given.items[i]);
        chosen |= 1u << (given.items[i] + rank) % rank;
    }
    if (keeps || chosen & CHANNELS || (chosen & HEIGHT && chosen & WIDTH))
        wn_lite_follow(job, 1);
    *out_axes = (wn_lite_list){0};
    for (int axis = 0; axis < rank; axis++)
        if (chosen >> axis & 1)
            out_axes->items[out_axes->count++] = wn_lite_axis(job, axis);
    return WN_OK;
}

wn_status wn_lite_reduction(wn_lite_job *job) {
    bool keeps = wn_flat_byte(job->options, 0), is_logical = job->inputs[0]->type == WAVENN_BOOL;
    wn_lite_list axes;
    WN_TRY(reduced_axes(job, keeps, &axes));
    wn_value *x = wn_lite_real(job, 0), *list = wn_graph_ints(job->graph, axes.items, axes.count);
    wn_value *y = wn_lite_emit(
        job, job->op, WN_IN(is_logical ? wn_lite_cast_to(job, x, WAVENN_I32) : x, list),
        WN_ATTRS(WN_INTS("keepdims", keeps), WN_INTS("noop_with_empty_axes", !axes.count)));
    job->is_turned &= keeps;
    wn_lite_give(job, 0, is_logical ? wn_lite_cast_to(job, y, WAVENN_BOOL) : y);
    return WN_OK;
}

wn_status wn_lite_arg_extreme(wn_lite_job *job) {
    wn_lite_list axes;
    WN_TRY(reduced_axes(job, false, &axes));
    if (axes.count != 1)
        return wn_fail(WAVENN_INVALID, "it has %zu axes, not one", axes.count);
    wn_value *index =
        wn_lite_emit(job, job->op, WN_IN(wn_lite_real(job, 0)),
                     WN_ATTRS(WN_INTS("axis", axes.items[0]), WN_INTS("keepdims", 0)));
    job->is_turned = false;
    wn_lite_give_stored(job, 0, wn_lite_cast_to(job, index, job->outputs[0]->type));
    return WN_OK;
}

wn_status wn_lite_top_k(wn_lite_job *job) {
    if (job->output_count != 2)
        return wn_fail(WAVENN_INVALID, "it has %zu outputs, not two", job->output_count);
    wn_value *k = WN_LITE_EMIT(job, Reshape, WN_IN(wn_lite_indices(job, 1), WN_LITE_INTS(job, 1)));
    const wn_node *top =
        wn_lite_node(job, WN_OP_TopK, WN_IN(wn_lite_real(job, 0), k), 2, WN_ATTRS());
    if (top) {
        wn_lite_give(job, 0, top->outputs[0]);
        wn_lite_give_stored(job, 1, wn_lite_cast_to(job, top->outputs[1], job->outputs[1]->type));
    }
    return WN_OK;
}

wn_status wn_lite_running_sum(wn_lite_job *job) {
    wn_value *x = wn_lite_real(job, 0), *axis = wn_lite_indices(job, 1);
    wn_lite_give(job, 0,
                 WN_LITE_EMIT(job, CumSum, WN_IN(x, axis),
                              WN_INTS("exclusive", wn_flat_byte(job->options, 0) != 0),
                              WN_INTS("reverse", wn_flat_byte(job->options, 1) != 0)));
    return WN_OK;
}

wn_status wn_lite_softmax(wn_lite_job *job) {
    float beta = job->op == WN_OP_Softmax ? wn_flat_float(job->options, 0) : 1;
    wn_lite_follow(job, 1);
    wn_value *x = wn_lite_real(job, 0);
    if (beta != 1)
        x = WN_LITE_EMIT(job, Mul, WN_IN(x, wn_lite_number(job, beta)));
    wn_lite_give(
        job, 0,
        wn_lite_emit(job, job->op, WN_IN(x), WN_ATTRS(WN_INTS("axis", wn_lite_axis(job, -1)))));
    return WN_OK;
}

wn_status wn_lite_unit_length(wn_lite_job *job) {
    wn_lite_follow(job, 1);
    wn_value *x = wn_lite_real(job, 0);
    wn_value *length =
        WN_LITE_EMIT(job, ReduceL2, WN_IN(x, WN_LITE_INTS(job, wn_lite_axis(job, -1))));
    length = WN_LITE_EMIT(job, Max, WN_IN(length, wn_lite_number(job, LEAST_LENGTH)));
    return wn_lite_finish(job, 0, WN_LITE_EMIT(job, Div, WN_IN(x, length)));
}

/* ONNX divides alpha by the window's size. */
wn_status wn_lite_response_norm(wn_lite_job *job) {
    enum { RADIUS, BIAS, ALPHA, BETA };
    int64_t size = 2 * (int64_t)wn_flat_int(job->options, RADIUS, 0) + 1;
    job->is_turned = true;
    wn_lite_give(job, 0,
                 WN_LITE_EMIT(job, LRN, WN_IN(wn_lite_real(job, 0)), WN_INTS("size", size),
                              WN_FLOAT("bias", wn_flat_float(job->options, BIAS)),
                              WN_FLOAT("alpha", wn_flat_float(job->options, ALPHA) * (float)size),
                              WN_FLOAT("beta", wn_flat_float(job->options, BETA))));
    return WN_OK;
}
