/* Operators that work element by element. */
#include "import/tflite/job.h"

enum { ACTIVATION = 0 };

static wn_status check_all_given(const wn_lite_job *job) {
    for (size_t i = 0; i < job->input_count; i++)
        if (!job->inputs[i])
            return wn_fail(WAVENN_INVALID, "its input %zu is missing", i);
    return WN_OK;
}

/* The row's operator on all the inputs. */
static wn_status apply(wn_lite_job *job, const wn_attr *attrs, wn_value **out_result) {
    wn_value **inputs;
    WN_TRY(check_all_given(job));
    WN_NEW(job->store->arena, inputs, job->input_count);
    wn_lite_follow(job, job->input_count);
    for (size_t i = 0; i < job->input_count; i++)
        inputs[i] = wn_lite_real(job, i);
    *out_result = wn_lite_emit(job, job->op, (wn_operands){inputs, job->input_count}, attrs);
    return WN_OK;
}

static wn_status give_applied(wn_lite_job *job, const wn_attr *attrs) {
    wn_value *result;
    WN_TRY(apply(job, attrs, &result));
    wn_lite_give(job, 0, result);
    return WN_OK;
}

wn_status wn_lite_pointwise(wn_lite_job *job) {
    return give_applied(job, WN_ATTRS());
}

wn_status wn_lite_leaky_relu(wn_lite_job *job) {
    return give_applied(job, WN_ATTRS(WN_FLOAT("alpha", wn_flat_float(job->options, 0))));
}

wn_status wn_lite_gelu(wn_lite_job *job) {
    const char *form = wn_flat_byte(job->options, 0) ? "tanh" : "none";
    return give_applied(job, WN_ATTRS(WN_TEXT("approximate", form)));
}

wn_status wn_lite_fused_pair(wn_lite_job *job) {
    wn_value *result;
    WN_TRY(apply(job, WN_ATTRS(), &result));
    return wn_lite_finish(job, ACTIVATION, result);
}

static wn_status give_chained(wn_lite_job *job, wn_op second, size_t operands) {
    wn_value *first;
    WN_TRY(apply(job, WN_ATTRS(), &first));
    wn_operands inputs = {(wn_value *[]){first, first}, operands};
    wn_lite_give(job, 0, wn_lite_emit(job, second, inputs, WN_ATTRS()));
    return WN_OK;
}

wn_status wn_lite_not_equal(wn_lite_job *job) {
    return give_chained(job, WN_OP_Not, 1);
}

wn_status wn_lite_inverse_root(wn_lite_job *job) {
    return give_chained(job, WN_OP_Reciprocal, 1);
}

wn_status wn_lite_square(wn_lite_job *job) {
    return give_chained(job, WN_OP_Mul, 2);
}

static wn_status clamp(wn_lite_job *job, double least, double most) {
    wn_lite_follow(job, 1);
    wn_value *x = wn_lite_real(job, 0), *low = wn_lite_number(job, least);
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Clip, WN_IN(x, low, wn_lite_number(job, most))));
    return WN_OK;
}

wn_status wn_lite_clamp_signed(wn_lite_job *job) {
    return clamp(job, -1, 1);
}

wn_status wn_lite_clamp_to_one(wn_lite_job *job) {
    return clamp(job, 0, 1);
}

wn_status wn_lite_clamp_to_six(wn_lite_job *job) {
    return clamp(job, 0, 6);
}

/* The quotient rounded down, or for Mod what that leaves. */
wn_status wn_lite_floor_division(wn_lite_job *job) {
    wn_lite_follow(job, 2);
    wn_value *a = wn_lite_real(job, 0), *b = wn_lite_real(job, 1), *quotient, *rest;
    if (wn_type_is_float(job->inputs[0]->type) || job->inputs[0]->grid.count) {
        quotient = WN_LITE_EMIT(job, Floor, WN_IN(WN_LITE_EMIT(job, Div, WN_IN(a, b))));
        rest = WN_LITE_EMIT(job, Sub, WN_IN(a, WN_LITE_EMIT(job, Mul, WN_IN(quotient, b))));
    } else {
        rest = WN_LITE_EMIT(job, Mod, WN_IN(a, b));
        quotient = WN_LITE_EMIT(job, Div, WN_IN(WN_LITE_EMIT(job, Sub, WN_IN(a, rest)), b));
    }
    wn_lite_give(job, 0, job->op == WN_OP_Mod ? rest : quotient);
    return WN_OK;
}

/* A list of conditions chooses along the first axis. */
wn_status wn_lite_select(wn_lite_job *job) {
    int rank = job->inputs[1]->shape.rank;
    if (job->inputs[0]->shape.rank != 1 || rank <= 1)
        return wn_lite_pointwise(job);
    wn_shape column = {rank, {-1}};
    for (int axis = 1; axis < rank; axis++)
        column.dims[axis] = 1;
    wn_value *sizes = wn_graph_ints(job->graph, column.dims, (size_t)rank);
    wn_value *chosen = WN_LITE_EMIT(job, Reshape, WN_IN(wn_lite_stored(job, 0), sizes));
    wn_value *first = wn_lite_real(job, 1), *second = wn_lite_real(job, 2);
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Where, WN_IN(chosen, first, second)));
    return WN_OK;
}

static wn_value *as_output_type(wn_lite_job *job, wn_value *value) {
    return wn_lite_cast_to(job, value, job->outputs[0]->type);
}

wn_status wn_lite_cast(wn_lite_job *job) {
    wn_lite_follow(job, 1);
    wn_lite_give_stored(job, 0, as_output_type(job, wn_lite_stored(job, 0)));
    return WN_OK;
}

wn_status wn_lite_quantise(wn_lite_job *job) {
    if (!job->outputs[0]->grid.count)
        return wn_fail(WAVENN_INVALID, "its result has no scale");
    wn_lite_follow(job, 1);
    wn_lite_give(job, 0, wn_lite_real(job, 0));
    return WN_OK;
}

/* A result that is known already is a constant for those who read it, as weights must be. */
static wn_status give_constant(wn_lite_job *job, wn_type type, const void *data) {
    wn_lite_tensor *result = job->outputs[0];
    if (result->type != type)
        return wn_fail(WAVENN_INVALID, "its result is %s, not %s", wn_type_name(result->type),
                       wn_type_name(type));
    result->shape = job->inputs[0]->shape;
    result->data = data;
    return WN_OK;
}

wn_status wn_lite_dequantise(wn_lite_job *job) {
    const wn_lite_tensor *x = job->inputs[0];
    if (x->data)
        return give_constant(job, WAVENN_F32, wn_lite_floats(job, x));
    wn_lite_follow(job, 1);
    wn_lite_give(job, 0, as_output_type(job, wn_lite_real(job, 0)));
    return WN_OK;
}

wn_status wn_lite_densify_input(wn_lite_job *job) {
    const wn_lite_tensor *x = job->inputs[0];
    if (!x->data)
        return wn_fail(WAVENN_INVALID, "its input is no constant");
    WN_TRY(give_constant(job, x->type, x->data));
    job->outputs[0]->grid = x->grid;
    return WN_OK;
}
