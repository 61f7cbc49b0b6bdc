/* Each layer as an NBG of its own, run on the oracle's inputs and on those that the NPU gave. */

#include "compiler/npu/lower.h"
#include "compiler/passes/edit.h"
#include "graph/extract.h"
#include "graph/infer.h"
#include "oracle/oracle.h"
#include "session/inputs.h"
#include "tools/diagnosis/study.h"

static wn_status load_layer(const wn_study *study, wn_layer *layer) {
    WN_SCRATCH(scratch);
    wn_device *device = study->subject->device;
    wn_partition *partition = &layer->partition;
    wn_compiled compiled = {0};
    uint64_t macs = 0;
    for (size_t i = 0; i < layer->node_count; i++)
        macs += wn_node_macs(layer->nodes[i]);
    partition->on_npu = true;
    WN_TRY(wn_graph_extract(study->arena, study->graph, layer->nodes, layer->node_count,
                            &partition->graph));
    WN_TRY(wn_lower_partition(study->arena, study->subject->program->target, partition));
    wn_status status =
        wn_device_compile(device, &scratch, partition->plan, (wn_npu_schedule){0}, macs, &compiled);
    if (!status)
        return wn_device_load(device, compiled.nbg, macs, &layer->network);
    if (wavenn_error_code(status) != WAVENN_GRAPH_CREATE || !wn_device_refused(device, status))
        return status;
    layer->refusal = wn_arena_text(study->arena, wavenn_error_message(status));
    wavenn_error_free(status);
    return layer->refusal ? WN_OK : wn_no_memory();
}

/* Inside the whole network these are views of memory, and alone they would be copies. */
static bool is_only_a_view(const wn_layer *layer) {
    for (size_t i = 0; i < layer->node_count; i++)
        if (!wn_is_reshape(layer->nodes[i]))
            return false;
    return true;
}

wn_status wn_study_load(wn_study *study) {
    for (size_t i = 0; i < study->layer_count; i++) {
        wn_layer *layer = &study->layers[i];
        wn_progress(study->subject->reporter, "compiling layers",
                    (double)i / (double)study->layer_count);
        if (layer->on_npu && !is_only_a_view(layer))
            WN_TRY(wn_at_node(load_layer(study, layer), layer->nodes[0]));
    }
    return WN_OK;
}

static void copy_elements(const wn_tensor *from, wn_tensor *to) {
    for (size_t i = 0, count = wn_shape_count(&from->shape); i < count; i++)
        wn_element_store(to->type, to->data, i,
                         wn_mask_for_half(wn_element_load(from->type, from->data, i)));
}

static wn_tensor *entry_for(const wn_study *study, const wn_value *port, wn_tensor *values) {
    return &values[wn_graph_find(study->graph, port->name)->id];
}

/* Reads the layer's inputs from `values`, and gives its outputs there new data. */
static wn_status run_layer(wn_arena *arena, const wn_study *study, const wn_layer *layer,
                           wn_tensor *values) {
    WN_SCRATCH(scratch);
    const wn_partition *partition = &layer->partition;
    size_t input_count = partition->graph->input_count,
           count = input_count + partition->graph->output_count;
    wn_tensor *raw;
    void **buffers;
    WN_NEW(&scratch, raw, count);
    WN_NEW(&scratch, buffers, count);
    for (size_t i = 0; i < count; i++) {
        const wn_port *port =
            i < input_count ? &partition->inputs[i] : &partition->outputs[i - input_count];
        raw[i] = (wn_tensor){NULL, port->type, port->shape};
        WN_TRY(wn_tensor_alloc(&scratch, &raw[i]));
        buffers[i] = raw[i].data;
        if (i < input_count)
            copy_elements(entry_for(study, partition->graph->inputs[i], values), &raw[i]);
    }
    WN_TRY(wn_network_run(layer->network, 1, (const void *const *)buffers, buffers + input_count));
    for (size_t i = input_count; i < count; i++) {
        wn_tensor *result = entry_for(study, partition->graph->outputs[i - input_count], values);
        WN_TRY(wn_tensor_alloc(arena, result));
        copy_elements(&raw[i], result);
    }
    return WN_OK;
}

static bool same_inputs(const wn_study *study, const wn_layer *layer, wn_tensor *a, wn_tensor *b) {
    const wn_graph *part = layer->partition.graph;
    for (size_t i = 0; i < part->input_count; i++)
        if (!wn_tensor_same_bytes(entry_for(study, part->inputs[i], a),
                                  entry_for(study, part->inputs[i], b)))
            return false;
    return true;
}

/* `spread` may be NULL. */
static wn_status compare(const wn_value *value, const wn_tensor *found, const wn_tensor *ideal,
                         wn_comparison *total, wn_spread *spread) {
    WN_SCRATCH(scratch);
    wn_tensor actual, expected;
    WN_TRY(wn_real_tensor(&scratch, value, found[value->id].data, &actual));
    WN_TRY(wn_real_tensor(&scratch, value, ideal[value->id].data, &expected));
    wn_grid grid = value->quant.count ? (wn_grid){value->quant.scales[0]} : wn_grid_of(value->type);
    wn_comparison_add(total, &actual, &expected, grid);
    if (spread)
        wn_spread_add(spread, value, &actual, NULL);
    return WN_OK;
}

/* The NPU's own gate, on a layer that had the oracle's inputs. */
static wn_status judge_layer(const wn_study *study, wn_layer *layer, const wn_value *value,
                             wn_tensor *found, wn_tensor *ideal) {
    WN_SCRATCH(scratch);
    const wn_partition *partition = &layer->partition;
    wn_imitation imitation = {&scratch, partition, 1, .rounding = WN_AS_NPU};
    WN_TRY(wn_input_ports(&scratch, partition->graph, &imitation.inputs));
    for (size_t i = 0; i < imitation.inputs.count; i++)
        imitation.inputs.items[i].data = entry_for(study, partition->graph->inputs[i], ideal)->data;
    wn_expectation wanted = {ideal[value->id], wn_grid_of(value->type),
                             .floor = value->quant.count ? 0 : WN_LEAST_HALF_DB};
    wn_finding finding;
    WN_TRY(wn_channels_find(&scratch, study->graph, value, &wanted.channels));
    WN_TRY(wn_judge(&wanted, &found[value->id],
                    value->quant.count && wn_partition_is_exact(partition) ? NULL : &imitation,
                    &finding));
    if (finding.outcome > layer->npu_miss.outcome)
        layer->npu_miss = finding;
    return WN_OK;
}

static wn_status study_layer(wn_arena *arena, const wn_study *study, wn_layer *layer,
                             wn_tensors ideal, wn_tensor *chained) {
    WN_SCRATCH(scratch);
    wn_tensor *alone = chained;
    WN_TRY(run_layer(arena, study, layer, chained));
    if (!same_inputs(study, layer, ideal.items, chained)) {
        WN_NEED(alone = wn_arena_copy(&scratch, ideal.items, ideal.count * sizeof *alone));
        WN_TRY(run_layer(&scratch, study, layer, alone));
    }
    const wn_graph *part = layer->partition.graph;
    for (size_t i = 0; i < part->output_count; i++) {
        const wn_value *value = wn_graph_find(study->graph, part->outputs[i]->name);
        WN_TRY(compare(value, alone, ideal.items, &layer->npu_own, NULL));
        WN_TRY(judge_layer(study, layer, value, alone, ideal.items));
        WN_TRY(compare(value, chained, ideal.items, &layer->npu_total, &layer->npu_spread));
    }
    return WN_OK;
}

wn_status wn_study_npu(wn_study *study, wn_tensors values) {
    WN_SCRATCH(scratch);
    wn_tensor *chained;
    WN_NEED(chained = wn_arena_copy(&scratch, values.items, values.count * sizeof *chained));
    for (size_t i = 0; i < study->layer_count; i++) {
        wn_layer *layer = &study->layers[i];
        wn_progress(study->subject->reporter, "running layers on the NPU",
                    (double)i / (double)study->layer_count);
        if (layer->network)
            WN_TRY(
                wn_at_node(study_layer(&scratch, study, layer, values, chained), layer->nodes[0]));
        for (size_t k = 0; !layer->network && k < layer->node_count; k++)
            WN_TRY(wn_oracle_step(&scratch, layer->nodes[k], chained));
    }
    for (size_t i = 0; i < study->graph->output_count; i++)
        WN_TRY(compare(study->graph->outputs[i], chained, values.items, &study->outputs[i].npu,
                       &study->outputs[i].npu_spread));
    return WN_OK;
}
