#include "session/reference.h"

#include <math.h>

#include "oracle/oracle.h"
#include "session/inputs.h"
#include "session/rounding.h"

/* How much worse than the imitation of FP16 an honest NPU may be. It rounds in other places. */
#define ROUNDING_SNR_MARGIN 10.0
#define ROUNDING_ERROR_FACTOR 8.0

static wn_status partition_inputs(wn_arena *arena, const wn_partition *partition, wn_tensors values,
                                  wn_tensors *out_inputs) {
    WN_TRY(wn_input_ports(arena, partition->graph, out_inputs));
    for (size_t i = 0; i < out_inputs->count; i++) {
        const wn_tensor *value = wn_tensors_find(values, out_inputs->items[i].name);
        if (!value)
            return wn_fail(WAVENN_INTERNAL, "no partition computes '%s'",
                           out_inputs->items[i].name);
        out_inputs->items[i] = *value;
    }
    return WN_OK;
}

static wn_status append_all(wn_arena *arena, wn_tensors *list, wn_tensors more) {
    for (size_t i = 0; i < more.count; i++)
        WN_APPEND(arena, list->items, list->count, more.items[i]);
    return WN_OK;
}

static wn_status run_chain(wn_arena *arena, const wn_reference *reference, bool in_half,
                           wn_tensors *out_values) {
    *out_values = (wn_tensors){0};
    WN_TRY(append_all(arena, out_values, reference->inputs));
    for (size_t i = 0; i < reference->program->partition_count; i++) {
        const wn_partition *partition = &reference->program->partitions[i];
        wn_tensors inputs, outputs;
        WN_TRY(partition_inputs(arena, partition, *out_values, &inputs));
        WN_TRY(in_half && partition->on_npu
                   ? wn_run_in_half(arena, partition, inputs, &outputs)
                   : wn_oracle_run(arena, partition->graph, inputs, &outputs));
        WN_TRY(append_all(arena, out_values, outputs));
    }
    return WN_OK;
}

static wn_grid grid_at(const wn_value *value, const wn_port *port) {
    if (wn_type_is_float(port->type))
        return (wn_grid){0};
    return wn_type_is_float(value->type) ? (wn_grid){port->scale, 0}
                                         : (wn_grid){1, port->zero_point};
}

static wn_status add_check(wn_arena *arena, wn_reference *reference, const wn_value *value,
                           wn_check check) {
    check.expected = (wn_tensor){value->name, value->type, value->shape};
    const wn_program *program = reference->program;
    const wn_value *whole = wn_graph_find(program->graph, value->name);
    if (whole && whole->producer && !wn_is_output(program->graph, value->name))
        check.node = wn_node_source(program->graph, whole->producer).name;
    WN_APPEND(arena, reference->checks, reference->check_count, check);
    return WN_OK;
}

static bool has_integers(const wn_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i]->quant.count)
            return true;
    return false;
}

static wn_status list_checks(wn_arena *arena, wn_reference *reference) {
    const wn_program *program = reference->program;
    for (size_t i = 0, nbg = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        for (size_t j = 0; partition->on_npu && j < partition->graph->output_count; j++) {
            const wn_value *value = partition->graph->outputs[j];
            wn_grid grid = grid_at(value, &partition->outputs[j]);

            WN_TRY(add_check(arena, reference, value,
                             (wn_check){.grid = grid, .partition = partition, .nbg = nbg}));
        }
        reference->quantised |= partition->on_npu && has_integers(partition->graph);
        nbg += partition->on_npu;
    }
    for (size_t i = 0; !reference->quantised && i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        for (size_t j = 0; !partition->on_npu && j < partition->graph->output_count; j++) {
            const wn_value *value = partition->graph->outputs[j];
            if (wn_type_is_float(value->type) && wn_is_output(program->graph, value->name))
                WN_TRY(add_check(arena, reference, value, (wn_check){0}));
        }
    }
    return WN_OK;
}

/* Runs the source graph with the values that the checks want as further outputs. */
static wn_status run_source(wn_arena *arena, const wn_graph *graph, wn_reference *reference) {
    wn_graph *tapped;
    WN_TRY(wn_graph_clone(arena, graph, &tapped));
    for (size_t i = 0; !reference->quantised && i < reference->check_count; i++) {
        const wn_tensor *wanted = &reference->checks[i].expected;
        wn_value *value = wn_graph_find(tapped, wanted->name);
        if (value && value->producer && wn_type_is_float(value->type) &&
            wn_shape_equal(&value->shape, &wanted->shape) && !wn_is_output(tapped, value->name))
            wn_graph_output(tapped, value);
    }
    WN_TRY(wn_graph_tidy(tapped));
    wn_tensors values;
    WN_TRY(wn_oracle_run(arena, tapped, reference->inputs, &values));
    reference->outputs = (wn_tensors){values.items, graph->output_count};
    for (size_t i = 0; !reference->quantised && i < reference->check_count; i++) {
        const wn_tensor *value = wn_tensors_find(values, reference->checks[i].expected.name);
        if (value)
            reference->checks[i].expected = *value;
    }
    return WN_OK;
}

wn_status wn_reference_create(wn_arena *arena, const wn_graph *graph, const wn_program *program,
                              wn_tensors inputs, wn_reference *out_reference) {
    *out_reference = (wn_reference){.program = program, .inputs = inputs};
    WN_TRY(list_checks(arena, out_reference));
    WN_TRY(run_source(arena, graph, out_reference));
    for (size_t i = 0; i < out_reference->check_count; i++) {
        wn_tensor *expected = &out_reference->checks[i].expected;
        if (expected->data)
            continue;
        if (!out_reference->chain.count)
            WN_TRY(
                run_chain(arena, out_reference, out_reference->quantised, &out_reference->chain));
        *expected = *wn_tensors_find(out_reference->chain, expected->name);
    }
    return WN_OK;
}

/* Gives no outputs if the partition had the very inputs that the chain gave it. */
static wn_status rerun_partition(wn_arena *arena, const wn_reference *reference,
                                 const wn_partition *partition, wn_tensors values,
                                 wn_tensors *out_outputs) {
    wn_tensors inputs;
    WN_TRY(partition_inputs(arena, partition, values, &inputs));
    *out_outputs = (wn_tensors){0};
    for (size_t i = 0; i < inputs.count; i++)
        if (!wn_tensor_same_bytes(&inputs.items[i],
                                  wn_tensors_find(reference->chain, inputs.items[i].name)))
            return wn_run_in_half(arena, partition, inputs, out_outputs);
    return WN_OK;
}

wn_status wn_reference_compare(wn_arena *arena, wn_reference *reference, wn_tensors values) {
    wn_tensors rerun = {0};
    for (size_t i = 0; i < reference->check_count; i++) {
        wn_check *check = &reference->checks[i];
        if (reference->quantised && (i == 0 || check->partition != check[-1].partition))
            WN_TRY(rerun_partition(arena, reference, check->partition, values, &rerun));
        const wn_tensor *expected = wn_tensors_find(rerun, check->expected.name);
        if (expected)
            check->expected = *expected;
        check->found = wn_compare(wn_tensors_find(values, check->expected.name), &check->expected,
                                  check->grid);
    }
    return WN_OK;
}

/* What rounding to FP16 alone changes: the oracle with it, against the oracle without. */
static wn_status imitate_half(const wn_reference *reference, const wn_check *check,
                              wn_comparison *out_comparison) {
    WN_SCRATCH(scratch);
    wn_tensors values;
    WN_TRY(run_chain(&scratch, reference, !reference->quantised, &values));
    *out_comparison =
        wn_compare(wn_tensors_find(values, check->expected.name), &check->expected, check->grid);
    return WN_OK;
}

static wn_status describe_miss(const wn_check *check, double min_snr) {
    wn_status status = wn_gate_failure(&check->found, check->grid, min_snr);
    if (!check->partition)
        return wn_context(status, "output '%s'", check->expected.name);
    return wn_context(status, "%s'%s' in NPU partition %zu",
                      check->node ? "the result of node " : "",
                      check->node ? check->node : check->expected.name, check->nbg);
}

wn_status wn_reference_blame(const wn_reference *reference, const wn_check *check, double min_snr,
                             bool *out_rounding) {
    *out_rounding = false;
    wn_roundings roundings = {.halves = true};
    if (reference->quantised)
        roundings = wn_partition_roundings(check->partition);
    if (!roundings.halves)
        return wn_hint(describe_miss(check, min_snr),
                       "the NPU's result differs from the oracle's exact integers%s",
                       roundings.tables ? "; its tables are right to within a step only, and such "
                                          "steps can grow, which --min-snr DB allows for"
                                        : "");
    wn_comparison half;
    WN_TRY(imitate_half(reference, check, &half));
    double snr = wn_comparison_snr(&half);
    *out_rounding = snr <= wn_comparison_snr(&check->found) + ROUNDING_SNR_MARGIN &&
                    check->found.worst_error <= ROUNDING_ERROR_FACTOR * half.worst_error;
    if (*out_rounding)
        return wn_hint(describe_miss(check, min_snr),
                       "the cause is rounding to FP16, not the NPU: with that rounding alone the "
                       "oracle reaches %.1f dB and misses %zu values",
                       snr, half.misses);
    return wn_hint(describe_miss(check, min_snr),
                   "FP16 precision does not explain it (that alone leaves %.1f dB), so the NPU's "
                   "result is wrong",
                   snr);
}
