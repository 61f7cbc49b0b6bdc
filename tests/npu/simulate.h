/* Compiling graphs on the simulator, and comparing what it computes with the oracle. */
#ifndef WN_TESTS_NPU_SIMULATE_H
#define WN_TESTS_NPU_SIMULATE_H

#include "compiler/npu/compile.h"
#include "compiler/pipeline.h"
#include "support/testing.h"

/* The simulator as that chip, closed with the arena. Skips the test where there is no SDK. */
wn_device *simulator_of(wn_arena *arena, const char *target);

wn_fitted *fitted_to(wn_arena *arena, const wn_graph *graph, const char *target, bool fast);

/* Floats in [-1, 1], and integers over their whole range. */
wn_tensors random_inputs(wn_arena *arena, const wn_graph *graph, uint64_t seed);

/* Runs each NPU partition on the oracle's inputs to it. Returns the worst error: for floats as a
 * share of the FP16 gate, for integers in steps. */
double worst_npu_error(wn_device *device, const wn_npu_build *build, wn_tensors inputs);

#endif
