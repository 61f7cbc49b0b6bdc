/* Forms: rewrites that pay only here and there, since that depends on how the driver then tiles the
 * whole graph. So the tuner chooses their places and options. docs/tuning.md describes each. */
#ifndef WN_COMPILER_PASSES_FORMS_FORMS_H
#define WN_COMPILER_PASSES_FORMS_FORMS_H

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

extern const wn_rewrite wn_rewrite_refold, wn_rewrite_polyphase, wn_rewrite_subsample,
    wn_rewrite_space_to_depth;
extern const wn_rewrite wn_rewrite_absorb_add, wn_rewrite_merge_siblings, wn_rewrite_merge_pair;
extern const wn_rewrite wn_rewrite_pool_early, wn_rewrite_pool_again;
extern const wn_rewrite wn_rewrite_split_channels, wn_rewrite_split_rows, wn_rewrite_end_chain;

/* Replaces a node that mixes no positions by its twin on planes of that width, between Reshapes. */
void wn_refold_node(wn_graph *graph, const wn_node *node, int64_t width);

#endif
