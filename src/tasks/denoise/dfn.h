/* DeepFilterNet3: the makers' network as one step graph, and the signal chain around it. */
#ifndef WN_TASKS_DENOISE_DFN_H
#define WN_TASKS_DENOISE_DFN_H

#include <wavenn/session.h>

#include "base/hash.h"
#include "session/sequence.h"
#include "tasks/denoise/frame.h"
#include "tasks/task.h"

enum {
    WN_DFN_BANDS = 32,
    WN_DFN_FILTERED_BINS = 96,
    WN_DFN_TAPS = 5,
    WN_DFN_LOOKAHEAD = 2,
    WN_DFN_DELAY = WN_DFN_LOOKAHEAD + 1 /* hops */
};

/* Where time lies in the network's inputs. */
wn_time_axes wn_dfn_time_axes(void);

/* The network, from the makers' archive or a folder with its files, made to take a frame a run.
 * The digest is the archive's, or covers the folder's files. */
wn_status wn_dfn_graph(wn_arena *owner, const char *path, wn_graph **out_graph,
                       wn_digest *out_digest);

typedef struct wn_dfn wn_dfn;

/* One channel. `session` runs that graph, must outlive it, and may serve other channels too. With
 * `controls_level` the network hears faint and loud signals at a level that it knows. */
wn_status wn_dfn_create(wn_arena *owner, wavenn_session *session, bool controls_level,
                        wn_dfn **out_dfn);

wn_status wn_dfn_step(wn_dfn *dfn, const float *hop, float *out_hop);
void wn_dfn_reset(wn_dfn *dfn);

/* Shows `watch` the network's inputs before each run. */
void wn_dfn_watch(wn_dfn *dfn, wn_sequence_watcher watch, void *context);

/* The loader of wn_task_inputs: the inputs of up to `most` steps of `graph`, states included,
 * spread over the start of a recording, and then those of one with random states. `most` is at
 * least 1. */
wn_status wn_dfn_inputs(wn_arena *arena, const wn_graph *graph, const char *path, size_t most,
                        wn_input_sets *sets);

#endif
