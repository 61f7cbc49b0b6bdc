/* What runs: a graph that was fitted to a chip, cut into partitions for the NPU and the CPU. */
#ifndef WN_PACKAGE_PROGRAM_H
#define WN_PACKAGE_PROGRAM_H

#include "base/bytes.h"
#include "base/hash.h"
#include "device/target.h"
#include "graph/graph.h"
#include "plan/plan.h"

/* Partitions run in order, and pass values by name. */
typedef struct {
    bool on_npu;
    bool arithmetic; /* false if it only moves or converts elements, a final softmax aside */
    wn_graph *graph; /* its part of the rewritten graph, which any engine can run */

    /* For the NPU. The ports follow the graph's inputs and outputs, element for element. A float32
     * value crosses as float16 or is quantised, as its port says. */
    wn_bytes plan; /* empty in a program that was loaded only to run */
    wn_digest plan_sha256;
    wn_port *inputs, *outputs;
    const wn_node **call_nodes; /* for each call of the plan, the node that it was made for */
    size_t call_count;
    bool *tabled; /* by a value's id: it lies inside a table of integers, and never is a float */
} wn_partition;

/* Where a node of the rewritten graph runs. */
typedef struct {
    const wn_node *node;
    size_t partition;
    const char *reason; /* why it is on the CPU; NULL on the NPU */
    bool by_choice;     /* the NPU could do it, but that would not pay */
    bool arithmetic;
} wn_placement;

typedef struct {
    const wn_target *target;
    const wn_graph *source;
    wn_graph *graph;          /* after the rewrites */
    wn_placement *placements; /* of its nodes, in order */
    size_t placement_count;
    wn_partition *partitions;
    size_t partition_count;
} wn_program;

/* Makes the program's `partition_count` partitions from its placements, all but the NPU's fields.
 */
wn_status wn_program_divide(wn_arena *arena, wn_program *program);

/* Strict mode's rule: all arithmetic is on the NPU, a final softmax aside. Otherwise it fails with
 * WAVENN_UNSUPPORTED, and names the nodes in the way and their reasons. */
wn_status wn_program_check_strict(const wn_program *program);

#endif
