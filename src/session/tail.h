/* Running a model's tail (graph/tail.h) on the outputs of its body. */
#ifndef WN_SESSION_TAIL_H
#define WN_SESSION_TAIL_H

#include "graph/tail.h"

typedef struct wn_tail_runner wn_tail_runner;

/* For a body, which must outlive it; NULL if that has no tail. It is freed with `owner`. With
 * `oracle` it leaves the CPU engine unused. */
wn_status wn_tail_runner_create(wn_arena *owner, const wn_graph *body, bool oracle,
                                wn_tail_runner **out_runner);

/* The model's own outputs, which last until the next run. With no runner they are the body's. Those
 * count by their order, as a rewritten body may have other names for them. */
wn_status wn_tail_run(wn_tail_runner *runner, wn_tensors body_outputs, wn_tensors *out_outputs);

#endif
