/* The oracle with an honest engine's rounding errors put in, to tell those from a wrong result. */
#ifndef WN_SESSION_ROUNDING_H
#define WN_SESSION_ROUNDING_H

#include "package/program.h"

/* An engine on the host sums in another order, and so may round a quantised value or break a tie
 * the other way. The NPU holds floats in FP16, and is a step off here and there in tables and in
 * int16. */
typedef enum {
    WN_UNROUNDED,
    WN_IN_HALF, /* the NPU's floats are rounded to FP16, and nothing else */
    WN_AS_NPU,
    WN_AS_HOST
} wn_rounding;

/* Gives every value of a partition by its id, on inputs that are found by name. Another `seed`
 * draws other errors. Only WN_AS_HOST changes what a partition on the CPU gives. */
wn_status wn_rounded_trace(wn_arena *arena, const wn_partition *partition, wn_tensors inputs,
                           wn_rounding rounding, uint64_t seed, wn_tensor **out_values);

/* Runs partitions in turn. Gives the inputs, and then each partition's outputs in their order. */
wn_status wn_rounded_run(wn_arena *arena, const wn_partition *partitions, size_t count,
                         wn_tensors inputs, wn_rounding rounding, uint64_t seed,
                         wn_tensors *out_values);

/* Whether a right NPU gives the oracle's bytes for this partition. */
bool wn_partition_is_exact(const wn_partition *partition);

#endif
