/* Models that come quantised. */
#ifndef WN_COMPILER_QUANTISE_ADOPTION_H
#define WN_COMPILER_QUANTISE_ADOPTION_H

#include "compiler/quantise/request.h"

/* Whether the graph has QuantizeLinear, DequantizeLinear or a QLinear operator. */
bool wn_comes_quantised(const wn_graph *graph);

/* Records, and gives as a notice, what the rewrite `unsigned_per_tensor` has cost such a graph.
 * If that is ruin, it fails with WAVENN_GATE_FAILED. */
wn_status wn_per_tensor_loss(const wn_graph *before, const wn_graph *after, const wn_target *target,
                             const wn_quantise_options *options, json_t *record);

#endif
