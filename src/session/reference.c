#include "session/reference.h"

#include <string.h>

#include "graph/stream_layout.h"
#include "oracle/oracle.h"
#include "session/inputs.h"

static wn_grid grid_at(const wn_value *value, const wn_port *port) {
    if (wn_type_is_float(port->type))
        return (wn_grid){0};
    return wn_type_is_float(value->type) ? (wn_grid){port->scale, 0}
                                         : (wn_grid){1, port->zero_point};
}

static wn_status add_check(wn_arena *arena, wn_reference *reference, const wn_value *value,
                           wn_check check) {
    check.wanted.expected = (wn_tensor){value->name, value->type, value->shape};
    const wn_program *program = reference->program;
    const wn_value *whole = wn_graph_find(program->graph, value->name);
    if (whole && whole->producer && !wn_is_output(program->graph, value->name))
        check.node = wn_node_source(program->graph, whole->producer).name;
    WN_APPEND(arena, reference->checks, reference->check_count, check);
    return WN_OK;
}

/* The source tells best what a value is, as rewrites turn moves into convolutions. */
static wn_status find_channels(wn_arena *arena, const wn_graph *source, const wn_program *program,
                               wn_expectation *wanted) {
    const wn_graph *graph = source;
    const wn_value *value = wn_graph_find(source, wanted->expected.name);
    if (!value || value->type != wanted->expected.type ||
        !wn_shape_equal(&value->shape, &wanted->expected.shape))
        value = wn_graph_find(graph = program->graph, wanted->expected.name);
    if (!value)
        return wn_fail(WAVENN_INTERNAL, "no partition computes '%s'", wanted->expected.name);
    return wn_channels_find(arena, graph, value, &wanted->channels);
}

static bool has_only_float_outputs(const wn_graph *graph) {
    for (size_t i = 0; i < graph->output_count; i++)
        if (!wn_type_is_float(graph->outputs[i]->type))
            return false;
    return true;
}

/* What rounding does to an inner value matters only by what it does to the outputs. The task's gate
 * sees those of a quantised package, and later checks the float ones of any other. A stream's state
 * is an inner value too, but shows only in later runs. */
static wn_status set_floors(const wn_graph *graph, wn_reference *reference) {
    WN_SCRATCH(scratch);
    wn_stream_layout stream = {0};
    if (wn_graph_streams(graph))
        WN_TRY(wn_stream_layout_of(&scratch, graph, (wn_time_axes){0}, &stream));
    for (size_t i = 0; i < reference->check_count; i++) {
        wn_expectation *wanted = &reference->checks[i].wanted;
        wanted->floor = reference->quantised            ? WN_NOISE_DB
                        : has_only_float_outputs(graph) ? 0
                                                        : WN_LEAST_HALF_DB;
        for (size_t k = 0; !reference->quantised && k < graph->output_count; k++)
            if (strcmp(graph->outputs[k]->name, wanted->expected.name) == 0) {
                wanted->floor = WN_LEAST_HALF_DB;
                wanted->floors_each = !stream.outputs || stream.outputs[k].role != WN_PORT_STATE;
            }
    }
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
                             (wn_check){.wanted.grid = grid, .partition = partition, .nbg = nbg}));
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
        const wn_tensor *wanted = &reference->checks[i].wanted.expected;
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
        const wn_tensor *value = wn_tensors_find(values, reference->checks[i].wanted.expected.name);
        if (value)
            reference->checks[i].wanted.expected = *value;
    }
    return WN_OK;
}

wn_status wn_reference_create(wn_arena *arena, const wn_graph *graph, const wn_program *program,
                              wn_tensors inputs, wn_reference *out_reference) {
    *out_reference = (wn_reference){.program = program, .inputs = inputs};
    WN_TRY(list_checks(arena, out_reference));
    WN_TRY(set_floors(graph, out_reference));
    WN_TRY(run_source(arena, graph, out_reference));
    for (size_t i = 0; i < out_reference->check_count; i++) {
        wn_expectation *wanted = &out_reference->checks[i].wanted;
        WN_TRY(find_channels(arena, graph, program, wanted));
        if (wanted->expected.data)
            continue;
        if (!out_reference->chain.count)
            WN_TRY(wn_rounded_run(arena, program->partitions, program->partition_count, inputs,
                                  out_reference->quantised ? WN_IN_HALF : WN_UNROUNDED, 0,
                                  &out_reference->chain));
        wanted->expected = *wn_tensors_find(out_reference->chain, wanted->expected.name);
    }
    return WN_OK;
}

/* A partition of integers is held to the inputs that it really had, which may be the chain's. */
static wn_status imitate_partition(wn_arena *arena, const wn_reference *reference,
                                   const wn_partition *partition, wn_tensors values,
                                   wn_imitation *imitation) {
    wn_tensors inputs;
    bool as_in_chain = true;
    WN_TRY(wn_input_ports(arena, partition->graph, &inputs));
    for (size_t i = 0; i < inputs.count; i++) {
        inputs.items[i] = *wn_tensors_find(values, inputs.items[i].name);
        as_in_chain &= wn_tensor_same_bytes(
            &inputs.items[i], wn_tensors_find(reference->chain, inputs.items[i].name));
    }
    *imitation = (wn_imitation){imitation->arena, partition,       1, inputs, WN_AS_NPU,
                                WN_IN_HALF,       reference->chain};
    return as_in_chain
               ? WN_OK
               : wn_rounded_run(arena, partition, 1, inputs, WN_IN_HALF, 0, &imitation->base);
}

wn_status wn_reference_compare(wn_arena *arena, wn_reference *reference, wn_tensors values) {
    WN_SCRATCH(scratch);
    const wn_program *program = reference->program;
    wn_imitation imitation = {&scratch,          program->partitions, program->partition_count,
                              reference->inputs, WN_AS_NPU,           WN_UNROUNDED,
                              reference->chain};
    for (size_t i = 0; i < reference->check_count; i++) {
        wn_check *check = &reference->checks[i];
        wn_tensor *expected = &check->wanted.expected;
        if (reference->quantised) {
            if (i == 0 || check->partition != check[-1].partition)
                WN_TRY(imitate_partition(arena, reference, check->partition, values, &imitation));
            *expected = *wn_tensors_find(imitation.base, expected->name);
        }
        bool is_exact = check->wanted.grid.step && wn_partition_is_exact(check->partition);
        WN_TRY(wn_judge(&check->wanted, wn_tensors_find(values, expected->name),
                        is_exact ? NULL : &imitation, &check->found));
    }
    return WN_OK;
}

bool wn_check_reaches(const wn_check *check, double min_snr) {
    const wn_finding *found = &check->found;
    return wn_comparison_snr(&found->whole) >= min_snr &&
           (wn_finding_passes(found) || check->node || min_snr < WN_RUIN_DB ||
            (found->lowest_snr >= WN_RUIN_DB && !found->has_ruined_channel));
}
