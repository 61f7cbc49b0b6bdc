/* A stream's states, carried from each run to the next.
 *
 * A state that one NBG alone reads and writes is kept by a resident worker, if it is FP16 there.
 * It lies in shared memory, twice: a run reads one copy and writes the other. So it outlasts a run
 * or a worker that fails, and a hybrid session repeats that run on the CPU. Any other state is
 * copied from the outputs to the inputs. */
#ifndef WN_SESSION_CARRY_H
#define WN_SESSION_CARRY_H

#include <wavenn/session.h>

#include "graph/stream_layout.h"

typedef struct wn_carry wn_carry;

/* `inputs` are the graph's, with their elements. The caller fills all but the states before each
 * run. They and the session must outlive the carry, which allocates nothing later. */
wn_status wn_carry_create(wn_arena *owner, const wn_graph *graph, const wn_stream_layout *layout,
                          wavenn_session *session, wn_tensors inputs, wn_carry **out_carry);

/* Makes every state zero. */
void wn_carry_reset(wn_carry *carry);

/* Brings the states among the inputs up to date, for whoever would read them. */
void wn_carry_fetch(wn_carry *carry);

/* The states among the outputs are not to be read. A failure leaves all states as they were. */
wn_status wn_carry_run(wn_carry *carry, const wn_tensor **out_outputs);

#endif
