/* Named rewrites. A package records the list that was applied, and replays it to prove that its NBG
 * came from its source model. So what a released version of a rewrite produces never changes: an
 * improvement is a new version beside it. */
#ifndef WN_COMPILER_PASSES_REWRITE_H
#define WN_COMPILER_PASSES_REWRITE_H

#include "base/json.h"
#include "graph/graph.h"

typedef struct {
    const char *name;
    int version;
    /* Edits a specialised, tidy graph in place. It depends on the graph and `parameters` alone;
     * those come from a file, so it checks them. The caller tidies afterwards. */
    wn_status (*apply)(wn_graph *graph, const json_t *parameters);
} wn_rewrite;

/* `rewrites/NAME.c` defines `wn_rewrite_NAME`. */
#define WN_REWRITE(name) extern const wn_rewrite wn_rewrite_##name;
#include "compiler/passes/rewrites.def"
#undef WN_REWRITE

/* Appends {"name", "version", "parameters"} to a JSON array. Takes `parameters`. */
wn_status wn_rewrites_add(json_t *list, const wn_rewrite *rewrite, json_t *parameters);

/* Applies such an array in order, and verifies the graph after each. */
wn_status wn_rewrites_apply(wn_graph *graph, const json_t *list);

#endif
