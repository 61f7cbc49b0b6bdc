/* Operators that give elements another shape, or make tensors from shapes. */
#include "import/tflite/job.h"

static wn_value *list_of(wn_lite_job *job, wn_value *numbers) {
    return WN_LITE_EMIT(job, Reshape, WN_IN(numbers, WN_LITE_INTS(job, -1)));
}

/* A list in the options. */
static wn_status option_list(wn_lite_job *job, wn_value **out_list) {
    wn_flat_list given = wn_flat_numbers(job->options, 0, sizeof(int32_t));
    int64_t items[WAVENN_MAX_RANK];
    if (given.count > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_UNSUPPORTED, "it has more than %d axes", WAVENN_MAX_RANK);
    for (size_t i = 0; i < given.count; i++)
        items[i] = wn_flat_int_at(given, i, sizeof(int32_t));
    *out_list = wn_graph_ints(job->graph, items, given.count);
    return WN_OK;
}

/* Old files have the shape in the options alone, and spell a scalar's as [0]. */
wn_status wn_lite_reshape(wn_lite_job *job) {
    const wn_lite_tensor *given = wn_lite_input(job, 1);
    wn_value *sizes;
    if (given && given->shape.rank == 1) {
        sizes = wn_lite_indices(job, 1);
    } else {
        WN_TRY(option_list(job, &sizes));
        if (sizes && sizes->shape.dims[0] == 1 && !*(const int64_t *)sizes->data)
            sizes = wn_graph_ints(job->graph, NULL, 0);
    }
    wn_lite_give(
        job, 0,
        WN_LITE_EMIT(job, Reshape, WN_IN(wn_lite_real(job, 0), sizes), WN_INTS("allowzero", 1)));
    return WN_OK;
}

wn_status wn_lite_squeeze(wn_lite_job *job) {
    wn_value *axes;
    WN_TRY(option_list(job, &axes));
    axes = axes && axes->shape.dims[0] ? axes : NULL;
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Squeeze, WN_IN(wn_lite_real(job, 0), axes)));
    return WN_OK;
}

/* The row's operator, whose second input is a list. */
wn_status wn_lite_by_list(wn_lite_job *job) {
    wn_value *x = wn_lite_real(job, 0), *list = list_of(job, wn_lite_indices(job, 1));
    wn_lite_give(job, 0, wn_lite_emit(job, job->op, WN_IN(x, list), WN_ATTRS()));
    return WN_OK;
}

wn_status wn_lite_transpose(wn_lite_job *job) {
    wn_lite_list perm;
    WN_TRY(wn_lite_list_at(job, 1, &perm));
    if (perm.count == 4)
        wn_lite_follow(job, 1);
    for (size_t i = 0; i < perm.count; i++)
        perm.items[i] =
            wn_lite_axis(job, perm.items[i] + (perm.items[i] < 0 ? (int)perm.count : 0));
    wn_value *x = wn_lite_real(job, 0);
    job->is_turned = false;
    wn_lite_give(
        job, 0,
        WN_LITE_EMIT(job, Transpose, WN_IN(x), WN_INT_ARRAY("perm", perm.items, perm.count)));
    return WN_OK;
}

wn_status wn_lite_blocks(wn_lite_job *job) {
    job->is_turned = true;
    wn_lite_give(job, 0,
                 wn_lite_emit(job, job->op, WN_IN(wn_lite_real(job, 0)),
                              WN_ATTRS(WN_INTS("blocksize", wn_flat_int(job->options, 0, 0)))));
    return WN_OK;
}

wn_status wn_lite_shape(wn_lite_job *job) {
    wn_value *sizes = WN_LITE_EMIT(job, Shape, WN_IN(wn_lite_real(job, 0)));
    wn_lite_give_stored(job, 0, wn_lite_cast_to(job, sizes, job->outputs[0]->type));
    return WN_OK;
}

wn_status wn_lite_zeros_like(wn_lite_job *job) {
    wn_value *sizes = WN_LITE_EMIT(job, Shape, WN_IN(wn_lite_real(job, 0)));
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Expand, WN_IN(wn_lite_number(job, 0), sizes)));
    return WN_OK;
}

wn_status wn_lite_fill(wn_lite_job *job) {
    wn_value *sizes = wn_lite_indices(job, 0);
    wn_lite_give_stored(job, 0, WN_LITE_EMIT(job, Expand, WN_IN(wn_lite_stored(job, 1), sizes)));
    return WN_OK;
}

wn_status wn_lite_range(wn_lite_job *job) {
    wn_value *first = wn_lite_real(job, 0), *end = wn_lite_real(job, 1);
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Range, WN_IN(first, end, wn_lite_real(job, 2))));
    return WN_OK;
}

/* ONNX's own would count a negative index from the end. */
wn_status wn_lite_one_hot(wn_lite_job *job) {
    enum { INDICES, DEPTH, ON, OFF };
    int rank = job->inputs[INDICES]->shape.rank, axis = wn_flat_int(job->options, 0, 0);
    wn_lite_list depth;
    WN_TRY(wn_lite_list_at(job, DEPTH, &depth));
    axis = axis == -1 ? rank : axis;
    if (axis < 0 || axis > rank || rank == WAVENN_MAX_RANK)
        return wn_fail(WAVENN_INVALID, "its result has no axis %d", axis);
    wn_shape line = {rank + 1};
    for (int i = 0; i <= rank; i++)
        line.dims[i] = i == axis ? depth.items[0] : 1;
    wn_value *ones = WN_LITE_EMIT(
        job, Expand,
        WN_IN(WN_LITE_INTS(job, 1), wn_graph_ints(job->graph, line.dims, (size_t)line.rank)));
    wn_value *along = wn_graph_constant(job->graph, WAVENN_I32, (wn_shape){0}, &axis);
    wn_value *classes = WN_LITE_EMIT(job, CumSum, WN_IN(ones, along), WN_INTS("exclusive", 1));
    wn_value *indices =
        WN_LITE_EMIT(job, Unsqueeze, WN_IN(wn_lite_indices(job, INDICES), WN_LITE_INTS(job, axis)));
    wn_value *is_hot = WN_LITE_EMIT(job, Equal, WN_IN(indices, classes));
    wn_value *on = wn_lite_stored(job, ON), *off = wn_lite_stored(job, OFF);
    wn_lite_give_stored(job, 0, WN_LITE_EMIT(job, Where, WN_IN(is_hot, on, off)));
    return WN_OK;
}
