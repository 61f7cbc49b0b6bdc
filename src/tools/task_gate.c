#include "tools/task_gate.h"

#include "tasks/vad/contract.h"

#define DEFAULT_AGREEMENT 0.95

/* A model that came quantised is a noisy rounding itself. In a deep one, a change in the last bit
 * of a scale gives another rounding, under 20 dB away. A wrong result is near 0 dB. */
#define DEFAULT_SNR_BETWEEN_ROUNDINGS 12.0

static double element(const wn_tensor *tensor, size_t index) {
    return wn_element_load(tensor->type, tensor->data, index);
}

/* Which of `count` scores, `stride` apart, is the highest. */
static size_t best_of(const wn_tensor *scores, size_t first, size_t count, size_t stride) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (element(scores, first + i * stride) > element(scores, first + best * stride))
            best = i;
    return best;
}

static void count_choices(wn_task_gate *gate, const wn_tensor *actual, const wn_tensor *expected,
                          size_t choices, size_t stride) {
    for (size_t i = 0; i < wn_shape_count(&expected->shape) / choices; i++) {
        size_t first = i / stride * stride * choices + i % stride;
        gate->answers++;
        gate->agreed +=
            best_of(actual, first, choices, stride) == best_of(expected, first, choices, stride);
    }
}

/* A lone score is a probability if it stays within [0, 1], and a logit otherwise. */
static void count_thresholds(wn_task_gate *gate, const wn_tensor *actual,
                             const wn_tensor *expected) {
    size_t count = wn_shape_count(&expected->shape);
    double threshold = 0.5;
    for (size_t i = 0; i < count; i++)
        if (element(expected, i) < 0 || element(expected, i) > 1)
            threshold = 0;
    gate->answers += count;
    for (size_t i = 0; i < count; i++)
        gate->agreed += (element(actual, i) > threshold) == (element(expected, i) > threshold);
}

static void count_decisions(wn_task_gate *gate, const wn_tensor *actual,
                            const wn_tensor *expected) {
    size_t stride = 1;
    for (int axis = expected->shape.rank - 1; axis > 0; axis--) {
        if (expected->shape.dims[axis] == 2) {
            count_choices(gate, actual, expected, 2, stride);
            return;
        }
        stride *= (size_t)expected->shape.dims[axis];
    }
    count_thresholds(gate, actual, expected);
}

wn_status wn_task_gate_kind(const wn_task *task, const wn_graph *graph, wn_task_kind *out_kind) {
    *out_kind = task->kind;
    const wn_shape *scores = &graph->outputs[0]->shape;
    if (task->kind || scores->rank < 2 || scores->dims[scores->rank - 1] > 2)
        return WN_OK;
    wn_vad_contract contract;
    wn_status other = wn_vad_contract_of(graph, task, 0, &contract);
    *out_kind = other ? WN_TASK_NONE : WN_TASK_VAD;
    return wn_dismiss(other);
}

wn_status wn_task_gate_add(wn_arena *arena, wn_task_gate *gate, wn_tensors actual,
                           wn_tensors expected) {
    if (!gate->outputs)
        WN_NEW(arena, gate->outputs, expected.count);
    gate->ports = expected;
    gate->sets++;
    for (size_t i = 0; i < expected.count; i++) {
        wn_comparison found = wn_compare(&actual.items[i], &expected.items[i], (wn_grid){0});
        wn_comparison_merge(&gate->outputs[i], &found);
    }
    size_t scores = wn_shape_count(&expected.items->shape);
    if (gate->kind == WN_TASK_VAD)
        count_decisions(gate, actual.items, expected.items);
    else if (gate->kind == WN_TASK_CLASSIFY && scores)
        count_choices(gate, actual.items, expected.items, scores, 1);
    return WN_OK;
}

static size_t worst_output(const wn_task_gate *gate) {
    size_t worst = 0;
    for (size_t i = 1; i < gate->ports.count; i++)
        if (wn_comparison_snr(&gate->outputs[i]) < wn_comparison_snr(&gate->outputs[worst]))
            worst = i;
    return worst;
}

/* Asking for a ratio chooses that measure, whatever the task. */
static bool counts_answers(const wn_task_gate *gate) {
    return gate->answers && !gate->min_snr;
}

static double lowest_snr(const wn_task_gate *gate) {
    return wn_comparison_snr(&gate->outputs[worst_output(gate)]);
}

static double reached(const wn_task_gate *gate) {
    return counts_answers(gate) ? (double)gate->agreed / (double)gate->answers : lowest_snr(gate);
}

static double minimum(const wn_task_gate *gate) {
    if (counts_answers(gate))
        return gate->min_agreement ? gate->min_agreement : DEFAULT_AGREEMENT;
    if (gate->min_snr)
        return gate->min_snr;
    return gate->source_is_quantised ? DEFAULT_SNR_BETWEEN_ROUNDINGS : WN_DEFAULT_MIN_TASK_SNR;
}

wn_status wn_task_gate_verdict(const wn_task_gate *gate) {
    if (reached(gate) >= minimum(gate))
        return WN_OK;
    if (counts_answers(gate))
        return wn_fail(WAVENN_GATE_FAILED,
                       "%zu of %zu %s equal the source model's, and --min-agreement asks for "
                       "%g%%",
                       gate->agreed, gate->answers,
                       gate->kind == WN_TASK_VAD ? "decisions" : "top classes",
                       100 * minimum(gate));
    return wn_fail(WAVENN_GATE_FAILED,
                   "output '%s' has a signal-to-noise ratio of %.1f dB against the source "
                   "model's, and --min-task-snr asks for %g dB",
                   gate->ports.items[worst_output(gate)].name, reached(gate), minimum(gate));
}

json_t *wn_task_gate_json(const wn_task_gate *gate) {
    const char *metric = !counts_answers(gate)       ? "snr_db"
                         : gate->kind == WN_TASK_VAD ? "decisions"
                                                     : "top-1";
    return json_pack("{ss so sf so sI sb}", "metric", metric, "value",
                     wn_json_number(reached(gate)), "minimum", minimum(gate), "snr_db",
                     wn_json_number(lowest_snr(gate)), "inputs", (json_int_t)gate->sets, "passed",
                     reached(gate) >= minimum(gate));
}
