#include "session/halves.h"

#include <math.h>

#include "session/inputs.h"
#include "session/judge.h"
#include "session/seeded.h"

/* The last style is the first one, louder, and halves are scaled to their range anyway. */
enum { STYLES = WN_SEEDED_STYLES - 1, SEED = 1 };

typedef struct {
    wn_arena arena;
    wn_cpu *cpu;
} candidate;

static void release_candidate(void *object) {
    wn_arena_release(&((candidate *)object)->arena);
}

static wn_status create(wn_arena *owner, const wn_graph *graph, wn_cpu_options options,
                        candidate **out_candidate) {
    WN_NEW(owner, *out_candidate, 1);
    WN_TRY(wn_arena_defer(owner, release_candidate, *out_candidate));
    return wn_cpu_create(&(*out_candidate)->arena, graph, options, &(*out_candidate)->cpu);
}

static wn_status run_on(wn_cpu *cpu, wn_tensors inputs) {
    wn_tensors_assign(wn_cpu_inputs(cpu), inputs.items);
    return wn_cpu_run(cpu);
}

static bool has_numbers(wn_tensors tensors) {
    for (const wn_tensor *own = tensors.items; own < tensors.items + tensors.count; own++)
        for (size_t i = 0; wn_type_is_float(own->type) && i < wn_shape_count(&own->shape); i++)
            if (isnan(wn_element_load(own->type, own->data, i)))
                return false;
    return true;
}

static wn_status judge(const wn_graph *graph, wn_tensors actual, wn_tensors expected,
                       bool *is_close) {
    WN_SCRATCH(scratch);
    for (size_t i = 0; *is_close && i < expected.count; i++) {
        wn_expectation wanted = {expected.items[i], wn_grid_of(expected.items[i].type)};
        wn_finding found;
        WN_TRY(wn_channels_find(&scratch, graph, graph->outputs[i], &wanted.channels));
        WN_TRY(wn_judge(&wanted, &actual.items[i], NULL, &found));
        *is_close = found.outcome == WN_CLOSE;
    }
    return WN_OK;
}

/* Inputs on which the model has no answer say nothing, and one set at least must say something. */
static wn_status compare(const wn_graph *graph, wn_cpu *halves, wn_cpu *floats, bool *out_passes) {
    bool is_close = true, is_judged = false;
    for (int style = 0; is_close && style < STYLES; style++) {
        WN_SCRATCH(scratch);
        wn_tensors inputs;
        WN_TRY(wn_seeded_inputs(&scratch, wn_cpu_inputs(floats), (wn_tensors){0}, style, SEED,
                                &inputs));
        wn_status refusal = run_on(floats, inputs);
        if (!refusal && !has_numbers(wn_cpu_outputs(floats)))
            continue;
        refusal = refusal ? refusal : run_on(halves, inputs);
        is_close = !refusal;
        is_judged = true;
        WN_TRY(wn_dismiss(refusal));
        WN_TRY(judge(graph, wn_cpu_outputs(halves), wn_cpu_outputs(floats), &is_close));
    }
    *out_passes = is_close && is_judged;
    return WN_OK;
}

wn_status wn_cpu_create_in_halves(wn_arena *owner, const wn_graph *graph, wn_cpu_options options,
                                  wn_cpu **out_cpu) {
    candidate *halves, *floats;
    bool passes = false;
    options.halves = true;
    WN_TRY(create(owner, graph, options, &halves));
    *out_cpu = halves->cpu;
    if (!wn_cpu_uses_halves(halves->cpu))
        return WN_OK;
    options.halves = false;
    WN_TRY(create(owner, graph, options, &floats));
    WN_TRY(compare(graph, halves->cpu, floats->cpu, &passes));
    *out_cpu = (passes ? halves : floats)->cpu;
    release_candidate(passes ? floats : halves);
    return WN_OK;
}
