/* The oracle with the precision of an FP16 NPU, to tell rounding from a wrong result. */
#ifndef WN_SESSION_ROUNDING_H
#define WN_SESSION_ROUNDING_H

#include "package/program.h"

/* Runs an NPU partition with its float inputs, weights and results rounded to FP16. Its integer
 * work stays exact. The inputs and outputs are in the order of its graph. */
wn_status wn_run_in_half(wn_arena *arena, const wn_partition *partition, wn_tensors inputs,
                         wn_tensors *out_outputs);

/* What may keep a right NPU from the oracle's bytes. */
typedef struct {
    bool halves; /* layers in FP16 */
    bool tables; /* functions of one integer, which it gives to within a step */
} wn_roundings;

wn_roundings wn_partition_roundings(const wn_partition *partition);

#endif
