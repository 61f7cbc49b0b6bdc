/* Models that come quantised. */
#ifndef WN_COMPILER_QUANTISE_ADOPTION_H
#define WN_COMPILER_QUANTISE_ADOPTION_H

#include "compiler/passes/rewrite.h"
#include "device/target.h"

/* Whether the graph has QuantizeLinear, DequantizeLinear or a QLinear operator. */
bool wn_comes_quantised(const wn_graph *graph);

/* Makes such a graph one of operators on quantised values, and appends the rewrites that did. */
wn_status wn_adopt_quantised(wn_graph *graph, json_t *rewrites);

/* Appends what an adopted graph needs on a chip without channel scales, and records its loss. */
wn_status wn_fit_scales(const wn_graph *graph, const wn_target *target,
                        const wavenn_reporter *reporter, json_t *rewrites, json_t *record);

/* Applies a rewrite and appends it to `rewrites`. Takes `parameters`. */
wn_status wn_rewrite_and_record(wn_graph *graph, const wn_rewrite *rewrite, json_t *parameters,
                                json_t *rewrites);

#endif
