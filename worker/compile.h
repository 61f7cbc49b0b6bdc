/* From a plan to an OpenVX graph, and on to its NBG. */
#ifndef WN_WORKER_COMPILE_H
#define WN_WORKER_COMPILE_H

#include "driver.h"
#include "plan/messages.h"

typedef struct {
    wn_plan plan;
    vx_graph graph;
    vx_tensor *tensors;
} graph_builder;

/* The plan's tensor of that index, created when it is first asked for. */
vx_tensor builder_tensor(graph_builder *builder, uint32_t index);

/* Adds one call's node. This is layers.c. */
vx_node builder_node(graph_builder *builder, const wn_plan_call *call);

/* The caller frees the NBG's data, of which an estimate has none. */
wn_bytes compile_plan(wn_bytes plan, uint32_t product_id, wn_request_kind kind);

#endif
