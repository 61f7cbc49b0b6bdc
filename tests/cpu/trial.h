/* Seeded random graphs, run by every set of kernels and compared with the oracle. */
#ifndef WN_TESTS_CPU_TRIAL_H
#define WN_TESTS_CPU_TRIAL_H

#include "cpu/engine.h"
#include "graph/build.h"
#include "support/testing.h"

typedef struct {
    wn_arena *arena;
    wn_random random;
    wn_graph *graph;
    wn_tensors inputs;

    /* An element may miss by `tolerance` times the largest, or 1 if that is more; and at most one
     * in a hundred by `step` more, where a rounding can fall either way. */
    double tolerance, step;
    size_t most_steps; /* that the engine may take, if not 0 */
    bool in_halves;    /* the engine must use FP16, if the processor has it */
    bool on_bytes;     /* no step may give floats */
} trial;

/* Returns the graph's last output. */
typedef wn_value *trial_builder(trial *t);

void start_trial(trial *t, wn_arena *arena, uint64_t seed);
void run_trials(size_t count, trial_builder *build);

int64_t pick(trial *t, int64_t low, int64_t high);
bool one_in(trial *t, int64_t count);

/* A number of channels: small, around a vector's width, or several vectors. */
int64_t pick_channels(trial *t);
wn_shape pick_shape(trial *t, int least_rank, int most_rank, int64_t most_size);
wn_shape pick_order(trial *t, int rank);

wn_value *typed_operand(trial *t, bool constant, wn_type type, wn_shape shape, double low,
                        double high);

/* Floats within ±1. Weights are mostly constant, and sometimes an input. */
wn_value *trial_input(trial *t, wn_shape shape);
wn_value *trial_constant(trial *t, wn_shape shape);
wn_value *trial_weights(trial *t, wn_shape shape);
wn_value *trial_number(trial *t, float number);
wn_value *trial_list(trial *t, wn_shape list);

/* Fails the test with the graph's error if `value` could not be built. */
wn_value *built(trial *t, wn_value *value);

#define EMIT(op, inputs, ...) built(t, WN_EMIT(t->graph, WN_OP_##op, inputs, __VA_ARGS__))

/* Defines a test that runs `count` trials of the builder whose body follows. */
#define TRIALS(name, count)                                                                        \
    static wn_value *build_##name(trial *t);                                                       \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        run_trials(count, build_##name);                                                           \
    }                                                                                              \
    static wn_value *build_##name(trial *t)

#endif
