#include "tools/task_gate.h"

#include "tasks/vad/contract.h"

#define DEFAULT_AGREEMENT 0.95

/* A model that came quantised is a noisy rounding itself. In a deep one, a change in the last bit
 * of a scale gives another rounding, under 20 dB away. A wrong result is near 0 dB. */
#define DEFAULT_SNR_BETWEEN_ROUNDINGS 12.0

wn_status wn_task_gate_task(const wn_task *stored, const wn_graph *graph, wn_task *out_task) {
    *out_task = *stored;
    const wn_shape *scores = &graph->outputs[0]->shape;
    if (stored->kind || scores->rank < 2 || scores->dims[scores->rank - 1] > 2)
        return WN_OK;
    wn_vad_contract contract;
    wn_status other = wn_vad_contract_of(graph, stored, 0, &contract);
    out_task->kind = other ? NULL : &wn_task_vad;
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
    const wn_task_kind *kind = gate->task.kind;
    return kind && kind->agree ? kind->agree(&gate->task, actual, expected, &gate->tally) : WN_OK;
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
    return gate->tally.answers && !gate->min_snr;
}

static double lowest_snr(const wn_task_gate *gate) {
    return wn_comparison_snr(&gate->outputs[worst_output(gate)]);
}

static double reached(const wn_task_gate *gate) {
    return counts_answers(gate) ? (double)gate->tally.agreed / (double)gate->tally.answers
                                : lowest_snr(gate);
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
                       gate->tally.agreed, gate->tally.answers, gate->task.kind->answers,
                       100 * minimum(gate));
    return wn_fail(WAVENN_GATE_FAILED,
                   "output '%s' has a signal-to-noise ratio of %.1f dB against the source "
                   "model's, and --min-task-snr asks for %g dB",
                   gate->ports.items[worst_output(gate)].name, reached(gate), minimum(gate));
}

json_t *wn_task_gate_json(const wn_task_gate *gate) {
    const char *metric = counts_answers(gate) ? gate->task.kind->metric : "snr_db";
    return json_pack("{ss so sf so sI sb}", "metric", metric, "value",
                     wn_json_number(reached(gate)), "minimum", minimum(gate), "snr_db",
                     wn_json_number(lowest_snr(gate)), "inputs", (json_int_t)gate->sets, "passed",
                     reached(gate) >= minimum(gate));
}
