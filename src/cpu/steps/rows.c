/* Softmax, layer and RMS normalisation, and reductions over neighbouring axes. */
#include "cpu/steps/steps.h"

/* A tensor as [rows][columns][inner]; the work runs along the columns. */
typedef struct {
    const wn_kernels *kernels;
    wn_pool_task *task;
    size_t rows, columns, inner;
    float number; /* a normalisation's epsilon, or what a sum is multiplied by */
} row_work;

static wn_status run(const wn_cpu_step *step) {
    const row_work *self = step->state;
    wn_cpu_share(step->machine, self->task, step, self->rows,
                 self->rows * (self->columns * self->inner / 2 + 20));
    return WN_OK;
}

static wn_status prepare(wn_arena *arena, wn_cpu_step *step, wn_pool_task *task, int first, int end,
                         float number) {
    const wn_shape *shape = &step->node->inputs[0]->shape;
    row_work work = {NULL,
                     task,
                     wn_axes_count(shape, 0, first),
                     wn_axes_count(shape, first, end),
                     wn_axes_count(shape, end, shape->rank),
                     number};
    work.kernels = wn_kernels_for(step->machine, work.inner > 1 ? work.inner : work.columns);
    WN_NEED(step->state = wn_arena_copy(arena, &work, sizeof work));
    step->run = run;
    return WN_OK;
}

static void softmax_rows(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const wn_cpu_step *step = context;
    const row_work *self = step->state;
    size_t at = first * self->columns;
    self->kernels->softmax((float *)step->outputs[0] + at, (const float *)step->inputs[0] + at,
                           end - first, self->columns, step->node->op == WN_OP_LogSoftmax);
}

static void softmax_band(const wn_cpu_step *step, size_t first, size_t end) {
    const row_work *self = step->state;
    size_t each = self->rows / step->rowwise.rows;
    softmax_rows(step, first * each, end * each, 0);
}

wn_status wn_cpu_prepare_softmax(wn_arena *arena, wn_cpu_step *step) {
    const wn_value *x = step->node->inputs[0];
    int rank = x->shape.rank;
    step->in_place = true;
    if (wn_axes_count(&x->shape, 0, rank - 1) > 1)
        step->rowwise = (wn_rowwise){softmax_band, wn_rows_of(x), 1, 1, .in_step = 1};
    return prepare(arena, step, softmax_rows, rank - 1, rank, 0);
}

static void normalise_rows(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const wn_cpu_step *step = context;
    const row_work *self = step->state;
    for (size_t at = first * self->columns; at < end * self->columns; at += self->columns)
        self->kernels->normalise((float *)step->outputs[0] + at,
                                 (const float *)step->inputs[0] + at, self->columns,
                                 step->node->op == WN_OP_LayerNormalization, self->number,
                                 step->inputs[1], step->inputs[2]);
}

bool wn_cpu_layer_norm_is_fast(const wn_node *node) {
    const wn_shape *shape = &node->inputs[0]->shape;
    int axis = (int)wn_node_int(node, "axis", 0);
    for (size_t i = 1; i < node->output_count; i++)
        if (node->outputs[i])
            return false;
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && (node->inputs[i]->type != WAVENN_F32 ||
                                !wn_cpu_spans_axes(node->inputs[i], shape, axis)))
            return false;
    return true;
}

wn_status wn_cpu_prepare_layer_norm(wn_arena *arena, wn_cpu_step *step) {
    const wn_node *node = step->node;
    return prepare(arena, step, normalise_rows, (int)wn_node_int(node, "axis", 0),
                   node->inputs[0]->shape.rank, wn_node_float(node, "epsilon", 1e-5f));
}

static void reduce_rows(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const wn_cpu_step *step = context;
    const row_work *self = step->state;
    wn_cpu_window window = {0, self->columns, NULL, self->number};
    wn_axis axis = {&window, self->columns, 1, step->node->op == WN_OP_ReduceMax};
    for (size_t row = first; row < end; row++) {
        const float *in = (const float *)step->inputs[0] + row * self->columns * self->inner;
        float *out = (float *)step->outputs[0] + row * self->inner;
        if (self->inner > 1)
            self->kernels->resample(&axis, 0, 1, self->inner, out, in);
        else if (axis.maximum)
            *out = self->kernels->largest(in, self->columns);
        else
            *out = self->kernels->sum(in, self->columns) * self->number;
    }
}

bool wn_cpu_reduction_is_fast(const wn_node *node) {
    int first = 0, end = 0;
    return wn_cpu_reduced_axes(node, &first, &end);
}

wn_status wn_cpu_prepare_reduction(wn_arena *arena, wn_cpu_step *step) {
    int first = 0, end = 0;
    wn_cpu_reduced_axes(step->node, &first, &end);
    size_t count = wn_axes_count(&step->node->inputs[0]->shape, first, end);
    return prepare(arena, step, reduce_rows, first, end,
                   step->node->op == WN_OP_ReduceMean ? 1 / (float)count : 1);
}
