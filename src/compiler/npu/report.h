/* What runs where, in terms of the nodes of the model as it was exported. */
#ifndef WN_COMPILER_NPU_REPORT_H
#define WN_COMPILER_NPU_REPORT_H

#include "base/json.h"
#include "compiler/npu/program.h"
#include "device/device.h"

/* A new object, owned by `arena`:
 *
 *     cycles            the vendor's estimate for all NPU partitions
 *     floor             the cycles of their multiply-accumulates at the chip's peak
 *     traffic           the bytes that they move to and from the DDR
 *     bounds            {"arithmetic", "DDR", "TP"}: the cycles by what their operations wait for
 *     bound             the largest of those; null with no cycles
 *     unpriced          the number of operations whose work that leaves out: those with no cycles,
 *                       and the shader core's, whose cycles go by their bytes alone
 *     engines           {"NN", "TP", "SH"}: counts of the driver's operations
 *     npu_mac_fraction  of the source's multiply-accumulates
 *     partitions        the number of NPU partitions
 *     schedules         for each of them, as text; empty where it is the driver's own
 *     nodes             for each source node: name, op, engine, reason, and its own cycles, floor,
 *                       traffic, bound and unpriced
 *
 * An engine is "NN", "TP", "SH", "CPU", "NPU" for a node that the driver does without an operation
 * of its own, or "none" for one that was folded away. `compiled` has an entry for each partition.
 * It may be NULL before a compilation: then every NPU node says "NPU", and all counts are 0. */
wn_status wn_program_report(wn_arena *arena, const wn_program *program, const wn_compiled *compiled,
                            json_t **out_report);

/* The node that one of a partition's operations works for. An operation that the driver added for
 * its own ends, such as a shuffle, counts towards the next one that it did not. */
const wn_node *wn_operation_node(const wn_partition *partition, const wn_compiled *compiled,
                                 size_t index);

#endif
