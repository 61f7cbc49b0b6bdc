/* The stages at which an NBG can fail, which docs/errors.md explains. */
#ifndef WN_PLAN_STAGE_H
#define WN_PLAN_STAGE_H

typedef enum {
    WN_STAGE_NONE,
    WN_STAGE_ENVELOPE,
    WN_STAGE_VERSION,
    WN_STAGE_TARGET,
    WN_STAGE_IO,
    WN_STAGE_CONTEXT,
    WN_STAGE_GRAPH_CREATE,
    WN_STAGE_GRAPH_SETUP,
    WN_STAGE_GRAPH_VERIFY,
    WN_STAGE_INPUT,
    WN_STAGE_EXECUTE,
    WN_STAGE_RETRIEVE,
    WN_STAGE_SEMANTIC,
    WN_STAGE_CLEANUP,
    WN_STAGES
} wn_nbg_stage;

static inline const char *wn_stage_name(wn_nbg_stage stage) {
    static const char *const names[WN_STAGES] = {
        "none",    "nbg-envelope", "nbg-version", "nbg-target",   "nbg-io",
        "context", "graph-create", "graph-setup", "graph-verify", "input",
        "execute", "retrieve",     "semantic",    "cleanup"};
    return names[stage];
}

#endif
