/* The CPU engine for a package whose precision is FP16. */
#ifndef WN_SESSION_HALVES_H
#define WN_SESSION_HALVES_H

#include "cpu/engine.h"
#include "package/package.h"

/* Not after a failed qualification: its inputs may have shown harm that seeded ones do not. */
wn_status wn_package_suits_halves(const wn_package *package, bool *out_suits);

/* Where the processor has FP16 arithmetic, this gives an engine that uses it, if that one passes
 * the NPU's gate against float32 on seeded inputs. Otherwise it is wn_cpu_create. */
wn_status wn_cpu_create_in_halves(wn_arena *owner, const wn_graph *graph, wn_cpu_options options,
                                  wn_cpu **out_cpu);

#endif
