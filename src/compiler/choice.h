/* Which of a graph's programs is made. The NPU can do most of what it has no operation for, in
 * several others, but the CPU is often faster at that. */
#ifndef WN_COMPILER_CHOICE_H
#define WN_COMPILER_CHOICE_H

#include "compiler/pipeline.h"

typedef struct {
    bool fast;         /* as in wn_fit */
    bool strict;       /* all that can be is on the NPU; otherwise the whole estimate decides */
    wn_device *device; /* a simulator gives the cycles; with a board or NULL they are rough */
} wn_choosing;

/* `graph` is not changed, and must outlive the result. */
wn_status wn_choose_fit(const wn_passes *passes, wn_arena *arena, const wn_graph *graph,
                        wn_choosing how, wn_fitted *out_fitted);

#endif
