/* Where the CPU engine spends its time. */
#ifndef WN_TOOLS_PROFILE_H
#define WN_TOOLS_PROFILE_H

#include "base/json.h"
#include "cpu/engine.h"

/* Runs the engine of `graph` on the inputs that it holds, and appends {"name", "op", "ms"} to the
 * array `steps` for each step, the slowest first. A step's time is the least of several runs. */
wn_status wn_profile_steps(wn_cpu *cpu, const wn_graph *graph, json_t *steps);

#endif
