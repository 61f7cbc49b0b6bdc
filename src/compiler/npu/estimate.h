/* How long one run of a program takes from end to end, by estimate. Nothing here is measured: it is
 * the vendor's cycles at the chip's clock, and round figures for one Cortex-A55 core. */
#ifndef WN_COMPILER_NPU_ESTIMATE_H
#define WN_COMPILER_NPU_ESTIMATE_H

#include "package/program.h"

/* In microseconds. */
typedef struct {
    double npu, calls, copies, cpu;
} wn_estimate;

/* `cycles` are those of all its NPU partitions. */
wn_estimate wn_program_estimate(const wn_program *program, double cycles);

static inline double wn_estimate_total(wn_estimate parts) {
    return parts.npu + parts.calls + parts.copies + parts.cpu;
}

/* What the CPU takes for a node. */
double wn_cpu_microseconds(const wn_node *node);

/* What a value takes to reach the NPU, or to come back. */
double wn_crossing_microseconds(const wn_value *value);

/* Where there is no simulator to ask: often off by half. */
double wn_program_rough_cycles(const wn_program *program);

/* What the estimate would seldom be under, were the simulator asked. */
double wn_npu_least_microseconds(const wn_target *target, const wn_node *node);
double wn_program_least_microseconds(const wn_program *program);

#endif
