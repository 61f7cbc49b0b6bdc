#include "compiler/quantise/evaluation.h"

#include <math.h>
#include <string.h>

#include "graph/infer.h"
#include "session/inputs.h"

#define EXAMPLES_WORK 1e11
#define EXAMPLES_BYTES 0x1p28
enum { LEAST_EXAMPLES = 8, MOST_EXAMPLES = 256, MACS_PER_ELEMENT = 30 };

double wn_work_of(const wn_graph *graph) {
    double work = 1;
    for (const wn_node *node = graph->first; node; node = node->next) {
        work += (double)wn_node_macs(node);
        if (node->outputs[0])
            work += MACS_PER_ELEMENT * (double)wn_shape_count(&node->outputs[0]->shape);
    }
    return work;
}

/* Minus infinity is a mask. */
static bool is_sound(const wn_tensor *output) {
    int64_t first = wn_tensor_first_non_finite(output);
    for (size_t i = (size_t)first, count = wn_shape_count(&output->shape); first >= 0 && i < count;
         i++)
        if (!(wn_element_load(output->type, output->data, i) < INFINITY))
            return false;
    return true;
}

static wn_status run_checked(wn_cpu *engine, const wn_graph *graph, wn_tensors set) {
    wn_tensors inputs = wn_cpu_inputs(engine);
    for (wn_tensor *input = inputs.items; input < inputs.items + inputs.count; input++)
        if (wn_tensor_bytes(input))
            memcpy(input->data, wn_tensors_find(set, input->name)->data, wn_tensor_bytes(input));
    WN_TRY(wn_cpu_run(engine));
    for (size_t i = 0; graph && i < graph->output_count; i++)
        if (!is_sound(&wn_cpu_outputs(engine).items[i]))
            return wn_fail(WAVENN_INVALID, "the float model's output '%s' is not finite",
                           graph->outputs[i]->name);
    return WN_OK;
}

wn_status wn_run_set(wn_cpu *engine, const wn_graph *graph, wn_input_sets sets, size_t index) {
    return wn_context(run_checked(engine, graph, sets.items[index]), "calibrating on %s",
                      sets.paths ? sets.paths[index] : "an input");
}

wn_status wn_examples_thin(wn_arena *arena, const wn_examples *all, double most,
                           wn_examples *out_few) {
    wn_examples few = *all;
    few.sets.count = (size_t)fmin(most, (double)all->sets.count);
    WN_NEW(arena, few.sets.items, few.sets.count);
    WN_NEW(arena, few.answers, few.sets.count);
    if (all->sets.paths)
        WN_NEW(arena, few.sets.paths, few.sets.count);
    for (size_t i = 0; i < few.sets.count; i++) {
        size_t from = i * all->sets.count / few.sets.count;
        few.sets.items[i] = all->sets.items[from];
        if (all->sets.paths)
            few.sets.paths[i] = all->sets.paths[from];
        if (all->answers)
            few.answers[i] = all->answers[from];
    }
    *out_few = few;
    return WN_OK;
}

wn_status wn_examples_fill(wn_arena *arena, wn_input_sets sets, wn_examples *examples) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = examples->graph;
    double bytes = 1;
    for (size_t i = 0; i < graph->output_count; i++)
        bytes += (double)sizeof(float) * (double)wn_shape_count(&graph->outputs[i]->shape);
    double most = fmin(EXAMPLES_WORK / wn_work_of(graph), EXAMPLES_BYTES / bytes);
    wn_cpu *engine;
    examples->sets = sets;
    examples->answers = NULL;
    WN_TRY(wn_examples_thin(arena, examples, fmin(fmax(most, LEAST_EXAMPLES), MOST_EXAMPLES),
                            examples));
    WN_TRY(wn_cpu_create(&scratch, graph, (wn_cpu_options){0}, &engine));
    for (size_t i = 0; i < examples->sets.count; i++) {
        WN_TRY(wn_run_set(engine, graph, examples->sets, i));
        WN_TRY(wn_tensors_copy(arena, wn_cpu_outputs(engine), &examples->answers[i]));
    }
    return WN_OK;
}

/* Only floats have errors of a size. */
static void enlarge_errors(wn_tensors actual, wn_tensors expected, double gain, wn_tensors result) {
    wn_tensors_assign(result, actual.items);
    for (size_t i = 0; i < actual.count; i++) {
        wn_type type = actual.items[i].type;
        size_t count = wn_type_is_float(type) ? wn_shape_count(&actual.items[i].shape) : 0;
        for (size_t k = 0; k < count; k++) {
            double right = wn_element_load(type, expected.items[i].data, k);
            double error = wn_element_load(type, actual.items[i].data, k) - right;
            if (isfinite(right))
                wn_element_store(type, result.items[i].data, k, right + gain * error);
        }
    }
}

wn_status wn_evaluate(wn_arena *arena, const wn_examples *examples, const wn_graph *graph,
                      double gain, wn_task_gate **out_gate) {
    WN_SCRATCH(scratch);
    wn_cpu *engine;
    wn_tensors enlarged;
    WN_TRY(wn_task_gate_create(arena, examples->task, examples->graph, examples->limits, out_gate));
    WN_TRY(wn_cpu_create(&scratch, graph, (wn_cpu_options){0}, &engine));
    wn_tensors outputs = wn_cpu_outputs(engine);
    WN_TRY(wn_tensors_alloc(&scratch, outputs, &enlarged));
    for (size_t i = 0; i < examples->sets.count; i++) {
        WN_TRY(wn_run_set(engine, NULL, examples->sets, i));
        if (gain <= 1)
            WN_TRY(wn_task_gate_add(*out_gate, outputs, examples->answers[i]));
        for (int sign = -1; gain > 1 && sign <= 1; sign += 2) {
            enlarge_errors(outputs, examples->answers[i], sign * gain, enlarged);
            WN_TRY(wn_task_gate_add(*out_gate, enlarged, examples->answers[i]));
        }
    }
    return WN_OK;
}
