#include "session/halves.h"

#include <math.h>
#include <string.h>

#include "base/half.h"
#include "graph/build.h"
#include "graph/traits.h"
#include "package/build.h"
#include "session/inputs.h"
#include "session/judge.h"
#include "session/seeded.h"

/* The last style is the first one, louder, and halves are scaled to their range anyway. */
enum { STYLES = WN_SEEDED_STYLES - 1, SEED = 1 };

wn_status wn_package_suits_halves(const wn_package *package, bool *out_suits) {
    bool has_failed = true;
    if (strcmp(package->manifest.precision, "fp16") == 0)
        WN_TRY(wn_package_has_failed(package, &has_failed));
    *out_suits = !has_failed;
    return WN_OK;
}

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

static wn_value *rounded(wn_graph *graph, wn_value *value) {
    if (!value->data) {
        value = WN_EMIT(graph, WN_OP_Cast, WN_IN(value), WN_INTS("to", WAVENN_F16));
        return WN_EMIT(graph, WN_OP_Cast, WN_IN(value), WN_INTS("to", WAVENN_F32));
    }
    wn_value *copy = wn_graph_constant(graph, WAVENN_F32, value->shape, value->data);
    float *numbers = copy ? (float *)copy->data : NULL;
    for (size_t i = 0; numbers && i < wn_shape_count(&value->shape); i++)
        numbers[i] = wn_half_to_float(wn_half_from_double(numbers[i]));
    return copy;
}

/* An engine whose arithmetic meets operands in FP16, as the NPU's does. The gate lets the oracle
 * imitate that, which would take a board minutes. */
static wn_status create_imitator(wn_arena *owner, const wn_graph *graph, wn_cpu **out_cpu) {
    wn_graph *copy;
    WN_TRY(wn_graph_clone(owner, graph, &copy));
    WN_EACH_NODE (node, copy) {
        bool is_product =
            node->op == WN_OP_Conv || node->op == WN_OP_MatMul || node->op == WN_OP_Gemm;
        wn_graph_edit_at(copy, node);
        for (size_t i = 0; wn_does_arithmetic(node) && i < node->input_count; i++) {
            wn_value *input = node->inputs[i];
            if (input && input->type == WAVENN_F32 && (!input->data || (is_product && i == 1)))
                wn_node_set_input(copy, node, i, rounded(copy, input));
        }
    }
    WN_TRY(wn_graph_tidy(copy));
    return wn_cpu_create(owner, copy, (wn_cpu_options){0}, out_cpu);
}

/* Without an imitation, every output must be close. */
static wn_status judge(const wn_graph *graph, wn_tensors actual, wn_tensors expected,
                       wn_imitation *imitation, bool *out_passes) {
    WN_SCRATCH(scratch);
    *out_passes = true;
    for (size_t i = 0; *out_passes && i < expected.count; i++) {
        wn_expectation wanted = {expected.items[i], wn_grid_of(expected.items[i].type),
                                 .floor = WN_LEAST_HALF_DB, .floors_each = true};
        wn_finding found;
        WN_TRY(wn_channels_find(&scratch, graph, graph->outputs[i], &wanted.channels));
        WN_TRY(wn_judge(&wanted, &actual.items[i], imitation, &found));
        *out_passes = wn_finding_passes(&found);
    }
    return WN_OK;
}

typedef struct {
    wn_arena *arena;
    const wn_graph *graph;
    wn_cpu *halves, *floats, *imitator; /* the last is made when it is needed */
} trial;

/* The floats have run on these inputs. */
static wn_status try_inputs(trial *self, wn_tensors inputs, bool *out_passes) {
    wn_tensors actual = wn_cpu_outputs(self->halves), expected = wn_cpu_outputs(self->floats);
    WN_TRY(run_on(self->halves, inputs));
    WN_TRY(judge(self->graph, actual, expected, NULL, out_passes));
    if (*out_passes)
        return WN_OK;
    if (!self->imitator)
        WN_TRY(create_imitator(self->arena, self->graph, &self->imitator));
    WN_TRY(run_on(self->imitator, inputs));
    wn_imitation imitation = {.base = expected};
    for (size_t i = 0; i < WN_COUNT(imitation.draws); i++)
        imitation.draws[i] = wn_cpu_outputs(self->imitator);
    return has_numbers(imitation.draws[0])
               ? judge(self->graph, actual, expected, &imitation, out_passes)
               : WN_OK;
}

/* Inputs on which the model has no answer say nothing, and one set at least must say something. */
static wn_status compare(const wn_graph *graph, wn_cpu *halves, wn_cpu *floats, bool *out_passes) {
    WN_SCRATCH(arena);
    trial self = {&arena, graph, halves, floats};
    bool passes = true, is_judged = false;
    for (int style = 0; passes && style < STYLES; style++) {
        wn_tensors inputs;
        WN_TRY(
            wn_seeded_inputs(&arena, wn_cpu_inputs(floats), (wn_tensors){0}, style, SEED, &inputs));
        WN_TRY(run_on(floats, inputs));
        if (!has_numbers(wn_cpu_outputs(floats)))
            continue;
        WN_TRY(try_inputs(&self, inputs, &passes));
        is_judged = true;
    }
    *out_passes = passes && is_judged;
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
    WN_TRY(wn_dismiss(compare(graph, halves->cpu, floats->cpu, &passes)));
    *out_cpu = (passes ? halves : floats)->cpu;
    release_candidate(passes ? floats : halves);
    return WN_OK;
}
