#include "compiler/npu/estimate.h"

#include "compiler/npu/cost.h"
#include "graph/infer.h"
#include "graph/traits.h"

/* In a microsecond. An element that crosses to or from the NPU is converted, and then copied. */
#define CPU_MACS 2000.0
#define CPU_ELEMENTS 500.0
#define CROSSING_ELEMENTS (CPU_ELEMENTS / 2)

/* The vendor's cycles are seldom under this share of the rough ones. */
#define LEAST_OF_ROUGH 0.5

static double elements_of(wn_value *const *values, size_t count) {
    double elements = 0;
    for (size_t i = 0; i < count; i++)
        elements += values[i] ? (double)wn_shape_count(&values[i]->shape) : 0;
    return elements;
}

double wn_cpu_microseconds(const wn_node *node) {
    if (wn_is_reshape(node))
        return 0;
    double elements = elements_of(node->outputs, node->output_count);
    if (wn_does_arithmetic(node) && node->input_count)
        elements = WN_MAX(elements, elements_of(node->inputs, 1));
    return (double)wn_node_macs(node) / CPU_MACS + elements / CPU_ELEMENTS;
}

double wn_crossing_microseconds(const wn_value *value) {
    return (double)wn_shape_count(&value->shape) / CROSSING_ELEMENTS;
}

wn_estimate wn_program_estimate(const wn_program *program, double cycles) {
    wn_estimate parts = {.npu = cycles / program->target->megahertz};
    for (size_t i = 0; i < program->partition_count; i++) {
        const wn_graph *graph = program->partitions[i].graph;
        if (!program->partitions[i].on_npu) {
            WN_EACH_NODE (node, graph)
                parts.cpu += wn_cpu_microseconds(node);
            continue;
        }
        parts.calls += program->target->call_microseconds;
        parts.copies += (elements_of(graph->inputs, graph->input_count) +
                         elements_of(graph->outputs, graph->output_count)) /
                        CROSSING_ELEMENTS;
    }
    return parts;
}

static size_t bytes_on_npu(const wn_value *value) {
    return value && value->quant.count ? wn_type_size(value->type) : 2;
}

static double rough_cycles(const wn_target *target, const wn_node *node) {
    return wn_npu_cycles(target, node, bytes_on_npu(wn_node_input(node, 0)),
                         bytes_on_npu(node->outputs[0]));
}

double wn_npu_least_microseconds(const wn_target *target, const wn_node *node) {
    return LEAST_OF_ROUGH * rough_cycles(target, node) / target->megahertz;
}

double wn_program_rough_cycles(const wn_program *program) {
    double cycles = 0;
    for (size_t i = 0; i < program->placement_count; i++)
        if (!program->placements[i].reason)
            cycles += rough_cycles(program->target, program->placements[i].node);
    return cycles;
}

double wn_program_least_microseconds(const wn_program *program) {
    return wn_estimate_total(
        wn_program_estimate(program, LEAST_OF_ROUGH * wn_program_rough_cycles(program)));
}
