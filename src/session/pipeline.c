#include "session/pipeline.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/half.h"
#include "cpu/engine.h"
#include "session/gate.h"
#include "session/inputs.h"

/* A partition's outputs are consecutive values of a frame. */
typedef struct {
    const wn_partition *partition;
    wn_network *network;
    wn_cpu *cpu;
    size_t *reads, first_write;
} stage;

struct wn_pipeline {
    const wn_program *program;
    stage *stages;
    wn_tensors slots; /* describes a frame's values, the program's inputs first */
    wn_ledger *ledger;
};

static wn_status add_slots(wn_arena *arena, wn_tensors *slots, wn_value *const *values,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        wn_tensor slot = {values[i]->name, values[i]->type, values[i]->shape};
        WN_APPEND(arena, slots->items, slots->count, slot);
    }
    return WN_OK;
}

static wn_status find_slot(wn_tensors slots, const wn_value *value, size_t *out_index) {
    const wn_tensor *slot = wn_tensors_find(slots, value->name);
    if (!slot)
        return wn_fail(WAVENN_INTERNAL, "no partition computes '%s'", value->name);
    *out_index = (size_t)(slot - slots.items);
    return WN_OK;
}

static wn_status connect_stage(wn_arena *arena, wn_tensors *slots, stage *step) {
    const wn_graph *graph = step->partition->graph;
    WN_NEW(arena, step->reads, graph->input_count);
    for (size_t i = 0; i < graph->input_count; i++)
        WN_TRY(find_slot(*slots, graph->inputs[i], &step->reads[i]));
    step->first_write = slots->count;
    return add_slots(arena, slots, graph->outputs, graph->output_count);
}

wn_status wn_pipeline_create(wn_arena *owner, const wn_program *program,
                             wn_network *const *networks, int threads, wn_ledger *ledger,
                             wn_pipeline **out_pipeline) {
    wn_pipeline *pipeline;
    WN_NEW(owner, pipeline, 1);
    *pipeline = (wn_pipeline){.program = program, .ledger = ledger};
    WN_NEW(owner, pipeline->stages, program->partition_count);
    WN_TRY(add_slots(owner, &pipeline->slots, program->graph->inputs, program->graph->input_count));
    for (size_t i = 0; i < program->partition_count; i++) {
        stage *step = &pipeline->stages[i];
        step->partition = &program->partitions[i];
        WN_TRY(connect_stage(owner, &pipeline->slots, step));
        if (step->partition->on_npu) {
            step->network = *networks++;
            continue;
        }
        wn_cpu_options options = {.threads = threads, .constants.mappings = owner};
        WN_TRY(wn_cpu_create(owner, step->partition->graph, options, &step->cpu));
        ledger->cpu_sessions += step->partition->arithmetic;
    }
    *out_pipeline = pipeline;
    return WN_OK;
}

static wn_status create_frame(wn_arena *arena, const wn_pipeline *pipeline, wn_frame *frame) {
    const wn_graph *graph = pipeline->program->graph;
    WN_TRY(wn_tensors_alloc(arena, pipeline->slots, &frame->values));
    frame->inputs = (wn_tensors){frame->values.items, graph->input_count};
    WN_TRY(wn_output_ports(arena, graph, &frame->outputs));
    for (size_t i = 0; i < graph->output_count; i++) {
        size_t index = 0;
        WN_TRY(find_slot(frame->values, graph->outputs[i], &index));
        frame->outputs.items[i] = frame->values.items[index];
    }
    return WN_OK;
}

static wn_status create_raw(wn_arena *arena, const wn_port *ports, size_t port_count, size_t runs,
                            void ***out_raw) {
    WN_NEW(arena, *out_raw, runs * port_count);
    for (size_t i = 0; i < runs * port_count; i++) {
        const wn_port *port = &ports[i % port_count];
        WN_NEED((*out_raw)[i] =
                    wn_arena_alloc(arena, wn_shape_count(&port->shape), wn_type_size(port->type)));
    }
    return WN_OK;
}

wn_status wn_batch_create(wn_arena *arena, const wn_pipeline *pipeline, size_t count,
                          wn_batch *out_batch) {
    const wn_program *program = pipeline->program;
    *out_batch = (wn_batch){.count = count};
    WN_NEW(arena, out_batch->frames, count);
    for (size_t i = 0; i < count; i++)
        WN_TRY(create_frame(arena, pipeline, &out_batch->frames[i]));
    WN_NEW(arena, out_batch->raw_inputs, program->partition_count);
    WN_NEW(arena, out_batch->raw_outputs, program->partition_count);
    for (size_t i = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        if (!partition->on_npu)
            continue;
        WN_TRY(create_raw(arena, partition->inputs, partition->graph->input_count, count,
                          &out_batch->raw_inputs[i]));
        WN_TRY(create_raw(arena, partition->outputs, partition->graph->output_count, count,
                          &out_batch->raw_outputs[i]));
    }
    return WN_OK;
}

static void to_port(const wn_tensor *value, const wn_port *port, void *raw) {
    size_t count = wn_shape_count(&value->shape);
    if (value->type == port->type) {
        memcpy(raw, value->data, wn_tensor_bytes(value));
    } else if (value->type == WAVENN_F32 && port->type == WAVENN_F16) {
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)raw)[i] =
                wn_half_from_double(wn_mask_for_half(((const float *)value->data)[i]));
    } else {
        for (size_t i = 0; i < count; i++) {
            double real = wn_element_load(value->type, value->data, i);
            wn_element_store(port->type, raw, i,
                             port->scale ? nearbyint(real / port->scale) + port->zero_point : real);
        }
    }
}

static void from_port(const wn_port *port, const void *raw, wn_tensor *value) {
    size_t count = wn_shape_count(&value->shape);
    if (value->type == port->type) {
        memcpy(value->data, raw, wn_tensor_bytes(value));
    } else if (value->type == WAVENN_F32 && port->type == WAVENN_F16) {
        for (size_t i = 0; i < count; i++)
            ((float *)value->data)[i] = wn_half_to_float(((const uint16_t *)raw)[i]);
    } else {
        for (size_t i = 0; i < count; i++) {
            double stored = wn_element_load(port->type, raw, i);
            wn_element_store(value->type, value->data, i,
                             port->scale ? (stored - port->zero_point) * port->scale : stored);
        }
    }
}

static int64_t first_non_finite(const wn_port *port, void *raw) {
    enum { EXPONENT = 0x7c00 };
    bool any = port->type != WAVENN_F16;
    for (size_t i = 0, count = any ? 0 : wn_shape_count(&port->shape); i < count; i++)
        any |= (((const uint16_t *)raw)[i] & EXPONENT) == EXPONENT;
    return any ? wn_tensor_first_non_finite(&(wn_tensor){NULL, port->type, port->shape, raw}) : -1;
}

void wn_pipeline_fetch(const wn_pipeline *pipeline, const wn_batch *batch) {
    wn_tensor *values = batch->frames->values.items;
    for (size_t i = 0; i < pipeline->program->partition_count; i++) {
        const stage *step = &pipeline->stages[i];
        const wn_partition *partition = step->partition;
        for (size_t j = 0; step->network && j < partition->graph->input_count; j++)
            if (wn_shared_holds(&batch->shared, batch->raw_inputs[i][j]))
                from_port(&partition->inputs[j], batch->raw_inputs[i][j], &values[step->reads[j]]);
        for (size_t j = 0; step->network && j < partition->graph->output_count; j++)
            if (wn_shared_holds(&batch->shared, batch->raw_outputs[i][j]))
                from_port(&partition->outputs[j], batch->raw_outputs[i][j],
                          &values[step->first_write + j]);
    }
}

static wn_status submit(const stage *step, const wn_shared *shared, const wn_frame *frame,
                        void *const *raw) {
    for (size_t i = 0; i < step->partition->graph->input_count; i++) {
        if (wn_shared_holds(shared, raw[i]))
            continue;
        const wn_tensor *value = &frame->values.items[step->reads[i]];
        const wn_port *port = &step->partition->inputs[i];
        to_port(value, port, raw[i]);
        int64_t at = first_non_finite(port, raw[i]);
        if (at >= 0)
            return wn_fail(WAVENN_UNSUPPORTED,
                           "element %" PRId64 " of '%s' is %g, past the NPU's FP16 range of 65504",
                           at, value->name, wn_element_load(value->type, value->data, (size_t)at));
    }
    return WN_OK;
}

static bool holds_mask(const wn_tensor *tensor) {
    bool is_float = tensor->data && wn_type_is_float(tensor->type);
    for (size_t i = 0, count = wn_shape_count(&tensor->shape); is_float && i < count; i++)
        if (wn_element_load(tensor->type, tensor->data, i) <= -WN_LARGEST_HALF)
            return true;
    return false;
}

static bool works_with_masks(const stage *step, const wn_frame *frame) {
    const wn_graph *graph = step->partition->graph;
    bool found = false;
    for (size_t i = 0; !found && i < graph->input_count; i++)
        found = holds_mask(&frame->values.items[step->reads[i]]);
    for (size_t i = 0; !found && i < graph->value_count; i++) {
        wn_tensor constant = wn_value_tensor(graph->values[i]);
        found = holds_mask(&constant);
    }
    return found;
}

/* Where a mask was applied, minus infinity is no fault. */
static void keep_masks_finite(wn_tensor *value) {
    for (size_t i = 0, count = wn_shape_count(&value->shape); i < count; i++)
        wn_element_store(value->type, value->data, i,
                         wn_mask_for_half(wn_element_load(value->type, value->data, i)));
}

static wn_status retrieve(const stage *step, const wn_shared *shared, void *const *raw,
                          wn_frame *frame, bool all_finite) {
    for (size_t i = 0; i < step->partition->graph->output_count; i++) {
        wn_tensor *value = &frame->values.items[step->first_write + i];
        const wn_port *port = &step->partition->outputs[i];
        if (wn_shared_holds(shared, raw[i]) && all_finite)
            continue;
        from_port(port, raw[i], value);
        int64_t at = wn_tensor_first_non_finite(value);
        if (at >= 0 && works_with_masks(step, frame)) {
            keep_masks_finite(value);
            if (wn_shared_holds(shared, raw[i]))
                to_port(value, port, raw[i]);
            at = wn_tensor_first_non_finite(value);
        }
        if (at >= 0)
            return wn_label(wn_fail(WAVENN_OUTPUT_VERIFY,
                                    "element %" PRId64 " of the NPU's '%s' is not finite: it was "
                                    "never written, or it overflowed FP16",
                                    at, value->name),
                            WN_NBG_STAGE, "semantic");
    }
    return WN_OK;
}

static bool outputs_are_finite(const wn_partition *partition, void *const *raw) {
    for (size_t i = 0; i < partition->graph->output_count; i++)
        if (first_non_finite(&partition->outputs[i], raw[i]) >= 0)
            return false;
    return true;
}

static wn_status run_on_npu(const wn_pipeline *pipeline, size_t index, wn_batch *batch) {
    const stage *step = &pipeline->stages[index];
    const wn_graph *graph = step->partition->graph;
    const wn_shared *shared = &batch->shared;
    void **inputs = batch->raw_inputs[index], **outputs = batch->raw_outputs[index];
    wn_ledger *ledger = pipeline->ledger;
    for (size_t i = 0; i < batch->count; i++)
        WN_TRY(submit(step, shared, &batch->frames[i], &inputs[i * graph->input_count]));
    ledger->dispatches += batch->count;
    const void *const *sent = (const void *const *)inputs;
    wn_status status = shared->data ? wn_network_run_shared(step->network, shared, sent, outputs)
                                    : wn_network_run(step->network, batch->count, sent, outputs);
    if (status) {
        ledger->dispatch_failed = true;
        return status;
    }
    ledger->confirmed += batch->count;
    bool all_finite = shared->data && outputs_are_finite(step->partition, outputs);
    if (shared->data && !all_finite)
        wn_pipeline_fetch(pipeline, batch); /* a state may hold the mask that excuses it */
    for (size_t i = 0; i < batch->count; i++)
        WN_TRY(retrieve(step, shared, &outputs[i * graph->output_count], &batch->frames[i],
                        all_finite));
    return WN_OK;
}

static wn_status run_on_cpu(const stage *step, wn_batch *batch) {
    wn_tensors inputs = wn_cpu_inputs(step->cpu), outputs = wn_cpu_outputs(step->cpu);
    for (size_t i = 0; i < batch->count; i++) {
        wn_tensor *values = batch->frames[i].values.items;
        for (size_t j = 0; j < inputs.count; j++)
            wn_tensors_assign((wn_tensors){&inputs.items[j], 1}, &values[step->reads[j]]);
        WN_TRY(wn_cpu_run(step->cpu));
        wn_tensors_assign((wn_tensors){&values[step->first_write], outputs.count}, outputs.items);
    }
    return WN_OK;
}

wn_status wn_pipeline_run(wn_pipeline *pipeline, wn_batch *batch) {
    wn_ledger *ledger = pipeline->ledger;
    for (size_t i = batch->first_partition; i < pipeline->program->partition_count; i++) {
        const stage *step = &pipeline->stages[i];
        double start = wn_clock_wall();
        wn_status status = step->cpu ? run_on_cpu(step, batch) : run_on_npu(pipeline, i, batch);
        *(step->cpu ? &ledger->cpu_time : &ledger->npu_time) += wn_clock_wall() - start;
        WN_TRY(status);
    }
    return WN_OK;
}
