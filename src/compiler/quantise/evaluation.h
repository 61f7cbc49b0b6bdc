/* Holding a rounded graph against the float one, on the CPU engine. */
#ifndef WN_COMPILER_QUANTISE_EVALUATION_H
#define WN_COMPILER_QUANTISE_EVALUATION_H

#include "compiler/quantise/task_gate.h"
#include "cpu/engine.h"

/* Inputs, and what the float graph gives for each. */
typedef struct {
    const wn_graph *graph;
    const wn_task *task;
    wn_task_limits limits;
    wn_input_sets sets;
    wn_tensors *answers;
} wn_examples;

/* Takes as many of the sets, evenly spread, as a few seconds and a bounded memory allow. `examples`
 * comes with its first three fields. */
wn_status wn_examples_fill(wn_arena *arena, wn_input_sets sets, wn_examples *examples);

/* At most `most` of them, evenly spread. */
wn_status wn_examples_thin(wn_arena *arena, const wn_examples *all, double most,
                           wn_examples *out_few);

/* Gives the gate that has seen the graph's outputs for every example. With a `gain` above 1 it has
 * seen each twice instead, with the errors that many times larger, and then also reversed: a few
 * inputs so show what many would. */
wn_status wn_evaluate(wn_arena *arena, const wn_examples *examples, const wn_graph *graph,
                      double gain, wn_task_gate **out_gate);

/* Of one run on the CPU, in multiply-accumulates or as much time. */
double wn_work_of(const wn_graph *graph);

/* Runs one of the sets, whose file a failure names. With `graph`, the float one, it also refuses
 * outputs that are not finite. */
wn_status wn_run_set(wn_cpu *engine, const wn_graph *graph, wn_input_sets sets, size_t index);

#endif
