/* Which nodes run on the NPU, and in which partition. */
#ifndef WN_COMPILER_NPU_PARTITION_H
#define WN_COMPILER_NPU_PARTITION_H

#include "compiler/npu/program.h"

/* Sets the program's placements and its count of partitions. */
wn_status wn_place_nodes(wn_arena *arena, const wn_fitted *fitted, wn_program *program);

/* The name by which a refusal refers to a node. */
const char *wn_node_key(const wn_node *node);

#endif
