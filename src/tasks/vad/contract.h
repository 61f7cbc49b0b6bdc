/* Which kind of voice activity model a graph is, told from its ports alone. */
#ifndef WN_TASKS_VAD_CONTRACT_H
#define WN_TASKS_VAD_CONTRACT_H

#include "graph/timing.h"
#include "tasks/task.h"

typedef enum {
    WN_VAD_MEL,    /* log-mel frames in, a score or a pair of them for each output frame */
    WN_VAD_SAMPLES /* a chunk of samples, state and perhaps the rate in; a probability and state */
} wn_vad_kind;

typedef struct {
    wn_vad_kind kind;
    int rate;
    bool has_narrowband; /* the model works at 8 kHz too */

    wn_time_axis time; /* of the log-mel input */
    size_t bands;

    size_t context, chunk; /* the samples that are repeated, and the new ones that follow */
} wn_vad_contract;

/* `graph` may be as imported, specialised or streamed. `task` may name the time axis. A `rate` of 0
 * takes the model's own, and another that the model lacks is refused. */
wn_status wn_vad_contract_of(const wn_graph *graph, const wn_task *task, int rate,
                             wn_vad_contract *out_contract);

/* The rate at which a chunk with its context has that many samples; 16 kHz if at none. */
int wn_vad_rate_of_width(int64_t width);

/* The inputs of a WN_VAD_SAMPLES model at the start of a stream, in the graph's order. */
wn_status wn_vad_first_inputs(wn_arena *arena, const wn_graph *graph,
                              const wn_vad_contract *contract, wn_tensors *out_inputs);

#endif
