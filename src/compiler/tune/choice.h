/* One rewrite at one node. */
#ifndef WN_COMPILER_TUNE_CHOICE_H
#define WN_COMPILER_TUNE_CHOICE_H

#include "compiler/passes/rewrite.h"

typedef struct {
    const wn_rewrite *form;
    const char *at; /* the name of a node's first output, which holds in a copy of the graph too */
    int option;
} wn_choice;

typedef struct {
    bool fits;
    size_t first, last; /* of the source nodes whose work the new nodes do */
} wn_effect;

/* Applies a choice and tidies the graph. If it does not fit there, nothing changes. */
wn_status wn_choice_apply(wn_graph *graph, wn_choice choice, wn_effect *out_effect);

#endif
