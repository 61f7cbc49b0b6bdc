/* Operators that cut, join, pad and pick. */
#include "import/tflite/job.h"

static wn_value *ints_of(wn_lite_job *job, const wn_lite_list *list) {
    return wn_graph_ints(job->graph, list->items, list->count);
}

static wn_status join(wn_lite_job *job, int64_t axis, bool stacks, wn_value **out_whole) {
    wn_value **parts;
    WN_NEW(job->store->arena, parts, job->input_count);
    for (size_t i = 0; i < job->input_count; i++)
        if (!job->inputs[i])
            return wn_fail(WAVENN_INVALID, "its input %zu is missing", i);
    if (!stacks)
        wn_lite_follow(job, job->input_count);
    for (size_t i = 0; i < job->input_count; i++) {
        parts[i] = wn_lite_real(job, i);
        if (stacks)
            parts[i] = WN_LITE_EMIT(job, Unsqueeze, WN_IN(parts[i], WN_LITE_INTS(job, axis)));
    }
    *out_whole = WN_LITE_EMIT(job, Concat, ((wn_operands){parts, job->input_count}),
                              WN_INTS("axis", wn_lite_axis(job, axis)));
    return WN_OK;
}

wn_status wn_lite_concatenation(wn_lite_job *job) {
    enum { AXIS, ACTIVATION };
    wn_value *whole;
    WN_TRY(join(job, wn_flat_int(job->options, AXIS, 0), false, &whole));
    return wn_lite_finish(job, ACTIVATION, whole);
}

wn_status wn_lite_pack(wn_lite_job *job) {
    wn_value *whole;
    WN_TRY(join(job, wn_flat_int(job->options, 1, 0), true, &whole));
    wn_lite_give(job, 0, whole);
    return WN_OK;
}

/* Into equal parts if there are no `sizes`. */
static wn_status cut(wn_lite_job *job, int64_t axis, wn_value *sizes, bool unstacks) {
    if (!unstacks)
        wn_lite_follow(job, 1);
    wn_attr equal = sizes ? (wn_attr){0} : WN_INTS("num_outputs", (int64_t)job->output_count);
    const wn_node *split =
        wn_lite_node(job, WN_OP_Split, WN_IN(wn_lite_real(job, 0), sizes), job->output_count,
                     WN_ATTRS(WN_INTS("axis", wn_lite_axis(job, axis)), equal));
    for (size_t i = 0; split && i < job->output_count; i++)
        wn_lite_give(
            job, i,
            unstacks ? WN_LITE_EMIT(job, Squeeze, WN_IN(split->outputs[i], WN_LITE_INTS(job, axis)))
                     : split->outputs[i]);
    return WN_OK;
}

wn_status wn_lite_unpack(wn_lite_job *job) {
    return cut(job, wn_flat_int(job->options, 1, 0), NULL, true);
}

/* Its axis comes first. */
wn_status wn_lite_split(wn_lite_job *job) {
    wn_lite_list axis;
    WN_TRY(wn_lite_list_at(job, 0, &axis));
    job->inputs[0] = job->inputs[1];
    job->moves = true;
    return cut(job, axis.items[0], NULL, false);
}

/* A size of -1 is what the others leave. */
wn_status wn_lite_split_by_sizes(wn_lite_job *job) {
    wn_lite_list axis;
    WN_TRY(wn_lite_list_at(job, 2, &axis));
    wn_value *sizes = wn_lite_indices(job, 1);
    wn_value *all = WN_LITE_EMIT(job, Shape, WN_IN(wn_lite_real(job, 0)));
    wn_value *length = WN_LITE_EMIT(job, Gather, WN_IN(all, WN_LITE_INTS(job, axis.items[0])));
    wn_value *known = WN_LITE_EMIT(job, Max, WN_IN(sizes, WN_LITE_INTS(job, 0)));
    wn_value *rest =
        WN_LITE_EMIT(job, Sub, WN_IN(length, WN_LITE_EMIT(job, ReduceSum, WN_IN(known))));
    wn_value *is_known = WN_LITE_EMIT(job, Equal, WN_IN(sizes, known));
    return cut(job, axis.items[0], WN_LITE_EMIT(job, Where, WN_IN(is_known, sizes, rest)), false);
}

/* The first `count` axes of the file, as they lie for the job. */
static wn_value *leading_axes(wn_lite_job *job, size_t count) {
    wn_lite_list axes = {.count = count};
    for (size_t i = 0; i < count; i++)
        axes.items[i] = wn_lite_axis(job, (int64_t)i);
    return ints_of(job, &axes);
}

static wn_status length_of(const wn_lite_tensor *list, size_t *out_length) {
    if (list->shape.rank != 1 || list->shape.dims[0] < 0 || list->shape.dims[0] > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_INVALID, "'%s' is no list with an entry for each axis", list->name);
    *out_length = (size_t)list->shape.dims[0];
    return WN_OK;
}

/* A size of -1 reaches the end. */
wn_status wn_lite_slice(wn_lite_job *job) {
    size_t count = 0;
    WN_TRY(length_of(job->inputs[1], &count));
    wn_lite_follow(job, 1);
    wn_value *starts = wn_lite_indices(job, 1), *sizes = wn_lite_indices(job, 2);
    wn_value *is_open = WN_LITE_EMIT(job, Less, WN_IN(sizes, WN_LITE_INTS(job, 0)));
    wn_value *ends = WN_LITE_EMIT(job, Add, WN_IN(starts, sizes));
    ends = WN_LITE_EMIT(job, Where, WN_IN(is_open, WN_LITE_INTS(job, INT32_MAX), ends));
    wn_value *x = wn_lite_real(job, 0);
    wn_lite_give(job, 0,
                 WN_LITE_EMIT(job, Slice, WN_IN(x, starts, ends, leading_axes(job, count))));
    return WN_OK;
}

/* What the masks of a strided slice make of its entries. Those that cut an axis are kept. */
typedef struct {
    wn_lite_list entries, axes, steps;
    wn_lite_list starts_kept, starts_added, ends_kept, ends_added; /* see `bounds` */
    wn_lite_list dropped, added; /* axes of the input, and of the result */
    wn_lite_list is_single;
} subscript;

static void append(wn_lite_list *list, int64_t item) {
    list->items[list->count++] = item;
}

static bool has_bit(wn_flat options, int slot, size_t entry) {
    return (uint32_t)wn_flat_int(options, slot, 0) >> entry & 1;
}

static wn_status read_subscript(const wn_lite_job *job, subscript *self) {
    enum { FROM_START, TO_END, ELLIPSIS, NEW_AXIS, SINGLE, IS_OFFSET };
    wn_flat options = job->options;
    wn_lite_list steps;
    WN_TRY(wn_lite_list_at(job, 3, &steps));
    if (wn_flat_byte(options, IS_OFFSET))
        return wn_fail(WAVENN_UNSUPPORTED, "its ends are offsets");
    int64_t axis = 0, place = 0, spare = job->inputs[0]->shape.rank;
    for (size_t i = 0; i < steps.count; i++)
        spare -= !has_bit(options, ELLIPSIS, i) && !has_bit(options, NEW_AXIS, i);
    for (size_t i = 0; i < steps.count; i++) {
        if (has_bit(options, ELLIPSIS, i)) {
            axis += spare, place += spare;
            continue;
        }
        if (has_bit(options, NEW_AXIS, i)) {
            append(&self->added, place++);
            continue;
        }
        bool is_single = has_bit(options, SINGLE, i), rises = is_single || steps.items[i] > 0;
        bool from_start = has_bit(options, FROM_START, i), to_end = has_bit(options, TO_END, i);
        append(&self->entries, (int64_t)i);
        append(&self->steps, is_single ? 1 : steps.items[i]);
        append(&self->starts_kept, !from_start);
        append(&self->starts_added, from_start && !rises ? -1 : 0);
        append(&self->ends_kept, !to_end);
        append(&self->ends_added, !to_end ? 0 : rises ? INT32_MAX : INT32_MIN);
        append(&self->is_single, is_single);
        if (is_single)
            append(&self->dropped, axis);
        append(&self->axes, axis++);
        place += !is_single;
    }
    return WN_OK;
}

/* The bounds may be computed, so a mask is applied as `bound * kept + added`. */
static wn_value *bounds(wn_lite_job *job, size_t input, const subscript *form,
                        const wn_lite_list *kept, const wn_lite_list *added) {
    wn_value *all = wn_lite_indices(job, input);
    wn_value *own = WN_LITE_EMIT(job, Gather, WN_IN(all, ints_of(job, &form->entries)));
    own = WN_LITE_EMIT(job, Mul, WN_IN(own, ints_of(job, kept)));
    return WN_LITE_EMIT(job, Add, WN_IN(own, ints_of(job, added)));
}

/* A single index ends after itself, or at the end of the axis if it is -1. */
static wn_value *end_singles(wn_lite_job *job, const subscript *form, wn_value *starts,
                             wn_value *ends) {
    wn_value *one = WN_LITE_INTS(job, 1), *next = WN_LITE_EMIT(job, Add, WN_IN(starts, one));
    wn_value *is_last = WN_LITE_EMIT(job, Equal, WN_IN(next, WN_LITE_INTS(job, 0)));
    next = WN_LITE_EMIT(job, Where, WN_IN(is_last, WN_LITE_INTS(job, INT32_MAX), next));
    wn_value *is_single = WN_LITE_EMIT(job, Equal, WN_IN(ints_of(job, &form->is_single), one));
    return WN_LITE_EMIT(job, Where, WN_IN(is_single, next, ends));
}

wn_status wn_lite_strided_slice(wn_lite_job *job) {
    subscript form = {0};
    WN_TRY(read_subscript(job, &form));
    if (!form.dropped.count && !form.added.count)
        wn_lite_follow(job, 1);
    for (size_t i = 0; i < form.axes.count; i++)
        form.axes.items[i] = wn_lite_axis(job, form.axes.items[i]);
    wn_value *x = wn_lite_real(job, 0);
    if (form.axes.count) {
        wn_value *starts = bounds(job, 1, &form, &form.starts_kept, &form.starts_added);
        wn_value *ends = bounds(job, 2, &form, &form.ends_kept, &form.ends_added);
        if (form.dropped.count)
            ends = end_singles(job, &form, starts, ends);
        wn_value *axes = ints_of(job, &form.axes);
        x = WN_LITE_EMIT(job, Slice, WN_IN(x, starts, ends, axes, ints_of(job, &form.steps)));
    }
    if (form.dropped.count)
        x = WN_LITE_EMIT(job, Squeeze, WN_IN(x, ints_of(job, &form.dropped)));
    if (form.added.count)
        x = WN_LITE_EMIT(job, Unsqueeze, WN_IN(x, ints_of(job, &form.added)));
    wn_lite_give(job, 0, x);
    return WN_OK;
}

/* x[start:end:-1] along one axis. */
static wn_value *backwards(wn_lite_job *job, wn_value *x, int64_t axis, int64_t start,
                           int64_t end) {
    wn_value *starts = WN_LITE_INTS(job, start), *ends = WN_LITE_INTS(job, end);
    wn_value *axes = WN_LITE_INTS(job, wn_lite_axis(job, axis));
    return WN_LITE_EMIT(job, Slice, WN_IN(x, starts, ends, axes, WN_LITE_INTS(job, -1)));
}

wn_status wn_lite_reverse(wn_lite_job *job) {
    wn_lite_list axes;
    WN_TRY(wn_lite_list_at(job, 1, &axes));
    wn_lite_follow(job, 1);
    wn_value *x = wn_lite_real(job, 0);
    for (size_t i = 0; i < axes.count; i++)
        x = backwards(job, x, axes.items[i], -1, INT32_MIN);
    wn_lite_give(job, 0, x);
    return WN_OK;
}

/* The file has a pair of amounts for each axis. */
static wn_status give_padded(wn_lite_job *job, const char *mode) {
    wn_value *fill = wn_lite_real(job, 2);
    if (fill)
        fill = WN_LITE_EMIT(job, Reshape, WN_IN(fill, wn_graph_ints(job->graph, NULL, 0)));
    wn_lite_follow(job, 1);
    wn_value *amounts = wn_lite_indices(job, 1);
    if (job->is_turned)
        amounts = WN_LITE_EMIT(job, Gather, WN_IN(amounts, WN_LITE_INTS(job, 0, 3, 1, 2)));
    amounts = WN_LITE_EMIT(job, Transpose, WN_IN(amounts), WN_INTS("perm", 1, 0));
    amounts = WN_LITE_EMIT(job, Reshape, WN_IN(amounts, WN_LITE_INTS(job, -1)));
    wn_lite_give(
        job, 0,
        WN_LITE_EMIT(job, Pad, WN_IN(wn_lite_real(job, 0), amounts, fill), WN_TEXT("mode", mode)));
    return WN_OK;
}

wn_status wn_lite_pad(wn_lite_job *job) {
    return give_padded(job, "constant");
}

/* ONNX has no mirror that repeats the edge. */
wn_status wn_lite_mirror_pad(wn_lite_job *job) {
    wn_lite_list amounts;
    if (!wn_flat_byte(job->options, 0))
        return give_padded(job, "reflect");
    WN_TRY(wn_lite_list_at(job, 1, &amounts));
    wn_lite_follow(job, 1);
    wn_value *x = wn_lite_real(job, 0);
    for (int64_t axis = 0; axis < (int64_t)amounts.count / 2; axis++) {
        int64_t before = amounts.items[2 * axis], after = amounts.items[2 * axis + 1];
        wn_value *parts[3];
        size_t count = 0;
        if (before > 0)
            parts[count++] = backwards(job, x, axis, before - 1, INT32_MIN);
        parts[count++] = x;
        if (after > 0)
            parts[count++] = backwards(job, x, axis, -1, -1 - after);
        if (count > 1)
            x = WN_LITE_EMIT(job, Concat, ((wn_operands){parts, count}),
                             WN_INTS("axis", wn_lite_axis(job, axis)));
    }
    wn_lite_give(job, 0, x);
    return WN_OK;
}

wn_status wn_lite_gather(wn_lite_job *job) {
    enum { AXIS, BATCH_AXES };
    int64_t axis = wn_flat_int(job->options, AXIS, 0),
            batch = wn_flat_int(job->options, BATCH_AXES, 0);
    axis += axis < 0 ? job->inputs[0]->shape.rank : 0;
    batch += batch < 0 ? job->inputs[1]->shape.rank : 0;
    if (batch && batch != axis)
        return wn_fail(WAVENN_UNSUPPORTED, "its axis is not the first after those of the batch");
    wn_value *x = wn_lite_real(job, 0), *indices = wn_lite_indices(job, 1);
    if (batch)
        indices = WN_LITE_EMIT(job, Unsqueeze, WN_IN(indices, WN_LITE_INTS(job, -1)));
    wn_lite_give(job, 0,
                 batch
                     ? WN_LITE_EMIT(job, GatherND, WN_IN(x, indices), WN_INTS("batch_dims", batch))
                     : WN_LITE_EMIT(job, Gather, WN_IN(x, indices), WN_INTS("axis", axis)));
    return WN_OK;
}

wn_status wn_lite_gather_points(wn_lite_job *job) {
    wn_value *x = wn_lite_real(job, 0);
    wn_lite_give(job, 0, WN_LITE_EMIT(job, GatherND, WN_IN(x, wn_lite_indices(job, 1))));
    return WN_OK;
}

wn_status wn_lite_embedding(wn_lite_job *job) {
    wn_value *table = wn_lite_real(job, 1);
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Gather, WN_IN(table, wn_lite_indices(job, 0))));
    return WN_OK;
}
