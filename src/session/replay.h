/* A package's graph is never stored. It is made again from the source model and the recorded
 * rewrites, and must then have the recorded hash: so no seal can vouch for other weights. */
#ifndef WN_SESSION_REPLAY_H
#define WN_SESSION_REPLAY_H

#include "device/target.h"
#include "graph/graph.h"
#include "package/package.h"

typedef struct {
    wn_package package;
    const wn_target *target;
    wn_tensors bindings;   /* the source's inputs as they were fixed; see wn_specialise */
    wn_graph *source;      /* specialised */
    wn_graph *unquantised; /* after the manifest's "preparation", which is exact */
    wn_graph
        *graph; /* after its "quantisation": what the package computes. Without one, the same. */
} wn_replay;

wn_status wn_replay_package(wn_arena *arena, const char *path, wn_replay *out_replay);

/* The same for `replay->package`, which is in memory already. */
wn_status wn_replay_again(wn_arena *arena, wn_replay *replay);

/* The manifest's "bindings". A new reference. */
json_t *wn_bindings_json(wn_tensors bindings);

/* [{"name", "type", "shape"}], with null for what is not fixed. A new reference. */
json_t *wn_ports_json(wn_value *const *values, size_t count);

#endif
