/* Compiling a program's NPU partitions on a device. */
#ifndef WN_COMPILER_NPU_COMPILE_H
#define WN_COMPILER_NPU_COMPILE_H

#include "compiler/npu/report.h"

typedef struct {
    wn_program *program;
    wn_compiled *compiled; /* one for each partition; zeroed for those on the CPU */
    json_t *report;        /* see wn_program_report */
} wn_npu_build;

/* Builds the program of `fitted`, and turns each NPU partition into an NBG.
 *
 * With `adapt`, when the driver refuses a partition or the simulator aborts on it, the node at
 * fault is found by bisection and appended to its refusals with the driver's words, and it starts
 * again. Those moves, and any work on the shader core, are given as notices. */
wn_status wn_npu_compile(wn_arena *arena, wn_device *device, wn_fitted *fitted, bool adapt,
                         const wavenn_reporter *reporter, wn_npu_build *out_build);

/* The same for a program that has its plans already, and so cannot adapt. */
wn_status wn_npu_compile_program(wn_arena *arena, wn_device *device, wn_program *program,
                                 const wavenn_reporter *reporter, wn_npu_build *out_build);

#endif
