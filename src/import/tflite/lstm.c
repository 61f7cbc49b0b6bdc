/* Keras's LSTM as the converter fuses it. It is written out step by step, since its cell is clipped
 * and that of ONNX cannot be. Each run starts from zeros. */
#include "import/tflite/job.h"

enum { ENTRY, FORGET, CANDIDATE, EXIT, GATES };
enum {
    WEIGHTS = 1,
    RECURRENT = 5,
    PEEPHOLES = 9,
    BIASES = 12,
    PROJECTION = 16,
    STATES = 18,
    NORMS = 20
};
enum { ACTIVATION, CELL_CLIP, TIME_FIRST = 3, IS_DIAGONAL = 5 };
enum { TANH = 4, MOST_STEPS = 1024 };

static wn_status check_form(const wn_lite_job *job) {
    for (size_t i = WEIGHTS; i < NORMS + GATES; i++) {
        bool is_plain =
            i < PEEPHOLES || (i >= BIASES && i < PROJECTION) || (i >= STATES && i < NORMS);
        const wn_lite_tensor *input = wn_lite_input(job, i);
        if (is_plain != (input != NULL) || wn_flat_byte(job->options, IS_DIAGONAL))
            return wn_fail(
                WAVENN_UNSUPPORTED,
                "it has peepholes, a projection, norms, coupled gates or diagonal weights");
        if (input && (i < STATES ? !input->data : !input->is_state))
            return wn_fail(WAVENN_UNSUPPORTED, "its weights or first states are computed");
    }
    if (wn_flat_byte(job->options, ACTIVATION) != TANH)
        return wn_fail(WAVENN_UNSUPPORTED, "its activation is not TANH");
    return WN_OK;
}

/* The four gates' operands from `first` on, as one. */
static wn_value *of_all_gates(wn_lite_job *job, size_t first) {
    wn_value *parts[GATES];
    for (size_t gate = 0; gate < GATES; gate++)
        parts[gate] = first == BIASES ? wn_lite_bias(job, first + gate, 0, WEIGHTS + gate)
                                      : wn_lite_weights(job, first + gate, WN_SHAPE(1, 0));
    return WN_LITE_EMIT(job, Concat, ((wn_operands){parts, GATES}), WN_INTS("axis", -1));
}

/* From the gates' sums to the step's result. `*cell` is NULL at first. */
static wn_value *step(wn_lite_job *job, wn_value *sums, wn_value **cell) {
    float clip = wn_flat_float(job->options, CELL_CLIP);
    wn_value *gates[GATES];
    const wn_node *split =
        wn_lite_node(job, WN_OP_Split, WN_IN(sums), GATES,
                     WN_ATTRS(WN_INTS("axis", -1), WN_INTS("num_outputs", GATES)));
    if (!split)
        return NULL;
    for (int gate = 0; gate < GATES; gate++)
        gates[gate] = wn_lite_emit(job, gate == CANDIDATE ? WN_OP_Tanh : WN_OP_Sigmoid,
                                   WN_IN(split->outputs[gate]), WN_ATTRS());
    wn_value *next = WN_LITE_EMIT(job, Mul, WN_IN(gates[ENTRY], gates[CANDIDATE]));
    if (*cell)
        next = WN_LITE_EMIT(job, Add,
                            WN_IN(next, WN_LITE_EMIT(job, Mul, WN_IN(gates[FORGET], *cell))));
    if (clip > 0) {
        wn_value *least = wn_lite_number(job, -clip);
        next = WN_LITE_EMIT(job, Clip, WN_IN(next, least, wn_lite_number(job, clip)));
    }
    *cell = next;
    return wn_lite_rounded(
        job, WN_LITE_EMIT(job, Mul, WN_IN(gates[EXIT], WN_LITE_EMIT(job, Tanh, WN_IN(next)))));
}

wn_status wn_lite_lstm(wn_lite_job *job) {
    const wn_shape *shape = &job->inputs[0]->shape;
    int axis = wn_flat_byte(job->options, TIME_FIRST) ? 0 : 1;
    int64_t count = shape->rank == 3 ? shape->dims[axis] : 0;
    WN_TRY(check_form(job));
    if (count < 1 || count > MOST_STEPS)
        return wn_fail(WAVENN_UNSUPPORTED, "it needs a fixed number of steps, up to %d",
                       MOST_STEPS);
    wn_value *x = wn_lite_real(job, 0), *weights = of_all_gates(job, WEIGHTS);
    wn_value *sums = WN_LITE_EMIT(job, MatMul, WN_IN(x, weights));
    sums = WN_LITE_EMIT(job, Add, WN_IN(sums, of_all_gates(job, BIASES)));
    wn_value *recurrent = of_all_gates(job, RECURRENT), *cell = NULL, **results;
    const wn_node *split =
        wn_lite_node(job, WN_OP_Split, WN_IN(sums), (size_t)count,
                     WN_ATTRS(WN_INTS("axis", axis), WN_INTS("num_outputs", count)));
    WN_NEW(job->store->arena, results, (size_t)count);
    for (int64_t t = 0; split && t < count; t++) {
        wn_value *own = split->outputs[t];
        if (t)
            own = WN_LITE_EMIT(
                job, Add, WN_IN(own, WN_LITE_EMIT(job, MatMul, WN_IN(results[t - 1], recurrent))));
        results[t] = step(job, own, &cell);
    }
    wn_lite_give(
        job, 0,
        WN_LITE_EMIT(job, Concat, ((wn_operands){results, (size_t)count}), WN_INTS("axis", axis)));
    return WN_OK;
}
