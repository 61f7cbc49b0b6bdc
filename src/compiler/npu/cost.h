/* What a width costs, with no SDK. */
#ifndef WN_COMPILER_NPU_COST_H
#define WN_COMPILER_NPU_COST_H

#include "device/target.h"
#include "graph/graph.h"

/* Roughly the NPU's cycles for a node of a float graph, if each element of its input and of its
 * output took that many bytes. It serves to rank choices, and is often off by half.
 *
 * A pointwise node that is not linear counts as a whole table. A Relu or a reshape costs nothing,
 * and an Identity is a conversion. */
double wn_npu_cycles(const wn_target *target, const wn_node *node, size_t input_bytes,
                     size_t output_bytes);

/* The same for a product of two activations: the share that goes with one of its inputs. */
double wn_npu_factor_cycles(const wn_target *target, const wn_node *product, size_t input,
                            size_t input_bytes, size_t output_bytes);

#endif
