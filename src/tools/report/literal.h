/* A graph as the plan that the driver's manual would suggest, with none of wavenn's answers to its
 * faults: parts are written and read in place, and each other node is one call. */
#ifndef WN_TOOLS_REPORT_LITERAL_H
#define WN_TOOLS_REPORT_LITERAL_H

#include "base/bytes.h"
#include "device/target.h"
#include "graph/graph.h"

/* It takes only what the report's cases are made of, with values of rank 4. */
wn_status wn_literal_plan(wn_arena *arena, const wn_target *target, const wn_graph *graph,
                          wn_bytes *out_plan);

#endif
