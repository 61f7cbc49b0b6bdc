/* Compiling graphs on the simulator, and comparing what it computes with the oracle.
 *
 * WAVENN_NPU_CHIP names the one chip to try, and WAVENN_NPU_DEVICE its SDK, such as sim:6.42.0.
 * test_both_sdks.py sets them. */
#ifndef WN_TESTS_NPU_SIMULATE_H
#define WN_TESTS_NPU_SIMULATE_H

#include "compiler/npu/compile.h"
#include "compiler/pipeline.h"
#include "support/testing.h"

/* The chip that is named, or else `usual`. */
const char *chip_to_try(const char *usual);

/* For tests of many chips: the one that is named, or else those of the newer SDK. */
bool is_tried(const char *target);

bool is_older_sdk(const char *target);

/* How many random networks to try: WAVENN_NPU_SEEDS, or else `usual`. */
uint64_t seeds_to_try(uint64_t usual);

/* The simulator as that chip, closed with the arena. Skips the test where there is no SDK, or if
 * another chip is named. */
wn_device *simulator_of(wn_arena *arena, const char *target);

wn_fitted *fitted_to(wn_arena *arena, const wn_graph *graph, const char *target, bool fast);

/* Floats in [-1, 1], and integers over their whole range. */
wn_tensors random_inputs(wn_arena *arena, const wn_graph *graph, uint64_t seed);

/* Runs each NPU partition on the oracle's inputs to it. Returns the worst error: for floats as a
 * share of the FP16 gate, for integers in steps. */
double worst_npu_error(wn_device *device, const wn_npu_build *build, wn_tensors inputs);

#endif
