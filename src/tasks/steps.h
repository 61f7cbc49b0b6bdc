/* The real numbers behind a model's quantised ports. */
#ifndef WN_TASKS_STEPS_H
#define WN_TASKS_STEPS_H

#include "graph/graph.h"

/* real = scale * (stored - zero). A zeroed one is for elements that are what they say. */
typedef struct {
    double scale, zero;
    wn_type type; /* of the stored integers */
} wn_steps;

static inline double wn_steps_real(wn_steps steps, double stored) {
    return steps.scale ? steps.scale * (stored - steps.zero) : stored;
}

/* Those of an integer input, or those to which a float input is quantised at once. */
wn_steps wn_input_steps(const wn_value *input);

/* Those of an integer output. */
wn_steps wn_output_steps(const wn_value *output);

/* A model's outputs, and the steps of each. */
typedef struct {
    const wn_tensor *items;
    size_t count;
    const wn_steps *steps;
} wn_outputs;

/* Finds the steps by the tensors' names. `graph` may be NULL. */
wn_status wn_outputs_of(wn_arena *arena, const wn_graph *graph, wn_tensors tensors,
                        wn_outputs *out_outputs);

/* An output in real numbers: itself, or a copy in floats. */
wn_status wn_output_real(wn_arena *arena, const wn_graph *graph, const wn_tensor *stored,
                         wn_tensor *out_real);

#endif
