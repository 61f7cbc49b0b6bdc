/* From nodes to a plan's calls, by a table with one row for each operator that the NPU takes. */
#ifndef WN_COMPILER_NPU_LOWER_H
#define WN_COMPILER_NPU_LOWER_H

#include "compiler/npu/builder.h"
#include "compiler/npu/program.h"

typedef struct {
    /* Why the chip cannot do this node, or NULL if it can. The function may be NULL. */
    const char *(*why_not)(const wn_target *target, const wn_node *node);
    void (*lower)(wn_builder *builder, const wn_node *node);
} wn_lowering;

extern const wn_lowering wn_lower_conv, wn_lower_conv_transpose, wn_lower_max_pool;
extern const wn_lowering wn_lower_reshape, wn_lower_transpose, wn_lower_concat, wn_lower_split,
    wn_lower_slice, wn_lower_pad;
extern const wn_lowering wn_lower_relu, wn_lower_add, wn_lower_table, wn_lower_lookup;
extern const wn_lowering wn_lower_product, wn_lower_softmax, wn_lower_layer_norm, wn_lower_resize;

/* Finds the values that can be computed straight into an output or a concatenation. */
void wn_find_homes(wn_builder *builder, const wn_graph *graph);

/* A reason with static lifetime, or NULL if the chip can do the node. `tables` is filled. */
const char *wn_npu_why_not(const wn_target *target, const wn_tables *tables, const wn_node *node);

/* Sets the plan, ports and calls of a partition, all of whose nodes the chip can do. */
wn_status wn_lower_partition(wn_arena *arena, const wn_target *target, wn_partition *partition);

#endif
