/* The engine: a graph is lowered, scheduled, prepared step by step, and given memory. */
#include "cpu/engine.h"

#include "base/clock.h"
#include "cpu/chains.h"
#include "cpu/denormals.h"
#include "cpu/lower/lower.h"
#include "cpu/machine.h"
#include "cpu/schedule.h"
#include "cpu/steps/steps.h"
#include "cpu/store.h"

struct wn_cpu {
    wn_cpu_machine machine;
    wn_cpu_step *steps;
    size_t step_count;
    wn_tensors inputs, outputs;
    bool uses_halves;
};

static wn_cpu_prepare *general_operator(wn_op op) {
    static const wn_cpu_operator *const tables[] = {
#define WN_CPU_OPS(name) wn_cpu_ops_##name,
#include "cpu/ops.def"
#undef WN_CPU_OPS
        NULL};
    for (size_t i = 0; tables[i]; i++)
        for (const wn_cpu_operator *row = tables[i]; row->prepare; row++)
            if (row->op == op)
                return row->prepare;
    return NULL;
}

static wn_status prepare(wn_arena *arena, wn_cpu_task *task) {
    if (task->target)
        return wn_cpu_prepare_copies(arena, &task->step, task->target, task->regions);
    wn_cpu_prepare *function = wn_cpu_fast_operator(task->step.node);
    if (!function && !(function = general_operator(task->step.node->op)))
        return wn_fail(WAVENN_UNSUPPORTED, "the CPU engine lacks this operator for %s",
                       wn_type_name(task->step.node->inputs[0]->type));
    return function(arena, &task->step);
}

static wn_status list_ports(wn_arena *arena, wn_value *const *declared, wn_value *const *lowered,
                            size_t count, void *const *addresses, wn_tensors *out_ports) {
    WN_NEW(arena, out_ports->items, count);
    out_ports->count = count;
    for (size_t i = 0; i < count; i++) {
        out_ports->items[i] = wn_value_tensor(declared[i]);
        out_ports->items[i].data = addresses[lowered[i]->id];
    }
    return WN_OK;
}

wn_status wn_cpu_create(wn_arena *owner, const wn_graph *graph, wn_cpu_options options,
                        wn_cpu **out_cpu) {
    wn_cpu *cpu;
    wn_graph *lowered;
    wn_schedule schedule;
    void **addresses;
    WN_NEW(owner, cpu, 1);
    WN_TRY(wn_cpu_machine_open(owner, options, &cpu->machine));
    WN_TRY(wn_graph_clone(owner, graph, &lowered));
    WN_TRY(wn_cpu_lower(lowered));
    WN_TRY(wn_cpu_schedule(owner, lowered, &schedule));
    schedule.machine = &cpu->machine;
    WN_TRY(wn_cpu_store_survey(owner, &schedule, &cpu->machine));
    for (size_t i = 0; i < schedule.task_count; i++) {
        wn_cpu_task *task = &schedule.tasks[i];
        task->step.machine = &cpu->machine;
        WN_TRY(wn_at_node(prepare(owner, task), task->step.node));
        cpu->uses_halves |= task->step.halves;
    }
    WN_TRY(wn_cpu_form_chains(owner, &schedule));
    WN_TRY(wn_cpu_plan_memory(owner, &schedule, &addresses));

    WN_NEW(owner, cpu->steps, schedule.task_count);
    for (; cpu->step_count < schedule.task_count; cpu->step_count++)
        cpu->steps[cpu->step_count] = schedule.tasks[cpu->step_count].step;
    WN_TRY(list_ports(owner, graph->inputs, lowered->inputs, graph->input_count, addresses,
                      &cpu->inputs));
    WN_TRY(list_ports(owner, graph->outputs, lowered->outputs, graph->output_count, addresses,
                      &cpu->outputs));
    *out_cpu = cpu;
    return WN_OK;
}

wn_tensors wn_cpu_inputs(const wn_cpu *cpu) {
    return cpu->inputs;
}

wn_tensors wn_cpu_outputs(const wn_cpu *cpu) {
    return cpu->outputs;
}

bool wn_cpu_uses_halves(const wn_cpu *cpu) {
    return cpu->uses_halves;
}

size_t wn_cpu_step_count(const wn_cpu *cpu) {
    return cpu->step_count;
}

const wn_node *wn_cpu_step_node(const wn_cpu *cpu, size_t step) {
    return cpu->steps[step].node;
}

wn_status wn_cpu_run_timed(wn_cpu *cpu, double *out_seconds) {
    uint64_t mode = wn_flush_denormals();
    wn_status status = WN_OK;
    for (size_t i = 0; i < cpu->step_count && !status; i++) {
        const wn_cpu_step *step = &cpu->steps[i];
        double start = out_seconds ? wn_clock_wall() : 0;
        if ((status = step->run(step)))
            status = wn_at_node(status, step->node);
        if (out_seconds)
            out_seconds[i] = wn_clock_wall() - start;
    }
    wn_float_mode_set(mode);
    return status;
}

wn_status wn_cpu_run(wn_cpu *cpu) {
    return wn_cpu_run_timed(cpu, NULL);
}
