#include "npu/simulate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "device/plans.h"
#include "graph/infer.h"
#include "oracle/oracle.h"

static void close_device(void *device) {
    wavenn_error_free(wn_device_close(device));
}

const char *chip_to_try(const char *usual) {
    const char *named = getenv("WAVENN_NPU_CHIP");
    return named ? named : usual;
}

bool is_tried(const char *target) {
    const wn_target *chip;
    assert_ok(wn_target_find(target, &chip));
    return strcmp(target, chip_to_try(chip->sdk == &wn_sdks[WN_NEWER_SDK] ? target : "")) == 0;
}

bool is_older_sdk(const char *target) {
    const wn_target *chip;
    const wn_sdk *named = wn_sdk_named(getenv("WAVENN_NPU_DEVICE"));
    assert_ok(wn_target_find(target, &chip));
    return (named ? named : chip->sdk) == &wn_sdks[WN_OLDER_SDK];
}

uint64_t seeds_to_try(uint64_t usual) {
    const char *asked = getenv("WAVENN_NPU_SEEDS");
    return asked ? strtoull(asked, NULL, 10) : usual;
}

wn_device *simulator_of(wn_arena *arena, const char *target) {
    if (strcmp(target, chip_to_try(target)) != 0)
        skip();
    const char *name = getenv("WAVENN_NPU_DEVICE");
    const wn_target *chip;
    assert_ok(wn_target_find(target, &chip));
    wn_device *device =
        open_simulator((wn_device_options){.name = name ? name : "sim",
                                           .product_id = chip->product_id,
                                           .simulator = chip->simulator,
                                           .has_shaders = wn_target_has(chip, WN_ENGINE_SHADER)});
    assert_ok(wn_arena_defer(arena, close_device, device));
    return device;
}

wn_fitted *fitted_to(wn_arena *arena, const wn_graph *graph, const char *target, bool fast) {
    wn_passes passes = {0};
    wn_fitted *fitted = wn_arena_alloc(arena, 1, sizeof *fitted);
    require(fitted);
    assert_ok(wn_target_find(target, &passes.target));
    assert_ok(wn_passes_fit(&passes, arena, graph, (wn_fit){fast}, fitted));
    return fitted;
}

wn_tensors random_inputs(wn_arena *arena, const wn_graph *graph, uint64_t seed) {
    wn_random random = {seed};
    wn_tensors inputs = {wn_arena_alloc(arena, graph->input_count, sizeof(wn_tensor)),
                         graph->input_count};
    require(inputs.items);
    for (size_t i = 0; i < inputs.count; i++) {
        const wn_value *input = graph->inputs[i];
        double high = wn_type_is_float(input->type) ? 1 : input->type == WAVENN_I16 ? 32767 : 127;
        double shift = input->type == WAVENN_U8 ? 128 : 0;
        inputs.items[i] = random_tensor(arena, &random, input->name, input->type, input->shape,
                                        shift - high, shift + high);
    }
    return inputs;
}

static void *port_buffer(wn_arena *arena, const wn_port *port) {
    void *buffer = wn_arena_alloc(arena, wn_shape_count(&port->shape), wn_type_size(port->type));
    require(buffer);
    return buffer;
}

static double worst_error(const wn_tensor *expected, const wn_port *port, const void *actual) {
    double worst = 0;
    for (size_t i = 0; i < wn_shape_count(&port->shape); i++) {
        double wanted = wn_element_load(expected->type, expected->data, i);
        double error = fabs(wn_element_load(port->type, actual, i) - wanted);
        error /= wn_type_is_float(port->type) ? 0.02 + 0.02 * fabs(wanted) : 1;
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

static double run_partition(wn_device *device, const wn_partition *partition, wn_bytes nbg,
                            wn_tensors values) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = partition->graph;
    void **ports =
        wn_arena_alloc(&scratch, graph->input_count + graph->output_count, sizeof *ports);
    require(ports);
    void **outputs = ports + graph->input_count;
    for (size_t i = 0; i < graph->input_count; i++) {
        const wn_tensor *value = wn_tensors_find(values, graph->inputs[i]->name);
        ports[i] = port_buffer(&scratch, &partition->inputs[i]);
        for (size_t j = 0; j < wn_shape_count(&value->shape); j++)
            wn_element_store(partition->inputs[i].type, ports[i], j,
                             wn_element_load(value->type, value->data, j));
    }
    for (size_t i = 0; i < graph->output_count; i++)
        outputs[i] = port_buffer(&scratch, &partition->outputs[i]);
    uint64_t macs = 0;
    WN_EACH_NODE (node, graph)
        macs += wn_node_macs(node);
    wn_network *network;
    assert_ok(wn_device_load(device, nbg, macs, &network));
    assert_ok(wn_network_run(network, 1, (const void *const *)ports, outputs));
    double worst = 0;
    for (size_t i = 0; i < graph->output_count; i++)
        worst = fmax(worst, worst_error(wn_tensors_find(values, graph->outputs[i]->name),
                                        &partition->outputs[i], outputs[i]));
    return worst;
}

double worst_npu_error(wn_device *device, const wn_npu_build *build, wn_tensors inputs) {
    WN_SCRATCH(scratch);
    const wn_program *program = build->program;
    wn_tensors values;
    assert_ok(wn_oracle_trace(&scratch, program->graph, inputs, &values));
    double worst = 0;
    for (size_t i = 0; i < program->partition_count; i++)
        if (program->partitions[i].on_npu)
            worst = fmax(worst, run_partition(device, &program->partitions[i],
                                              build->compiled[i].nbg, values));
    return worst;
}
