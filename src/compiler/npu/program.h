/* From a graph that is fitted to a chip to what runs: partitions, each for the NPU or the CPU. */
#ifndef WN_COMPILER_NPU_PROGRAM_H
#define WN_COMPILER_NPU_PROGRAM_H

#include "compiler/npu/scheduler.h"

/* A node that the driver has refused. It goes by the name of its first output. */
typedef struct {
    const char *name, *reason;
} wn_refusal;

/* All that decides a program, to the byte and with no device. */
typedef struct {
    const wn_target *target;
    const wn_graph *source; /* before the rewrites, for the report */
    wn_graph *graph;
    wn_refusal *refusals;
    size_t refusal_count;
    wn_effort effort; /* for the schedules of its NBGs, which are no part of the program */

    /* If a program with more on the NPU was passed over: for each source node, why that one has it
     * on the CPU too, or NULL. Otherwise NULL. */
    const char **obstacles;
} wn_fitted;

/* The graph becomes the program's, and gains a node for each output that is a constant. */
wn_status wn_program_build(wn_arena *owner, const wn_fitted *fitted, wn_program **out_program);

/* The same without the NPU's plans and ports: enough to say where each node would run. */
wn_status wn_program_place(wn_arena *owner, const wn_fitted *fitted, wn_program **out_program);

#endif
