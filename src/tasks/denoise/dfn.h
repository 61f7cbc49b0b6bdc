/* DeepFilterNet3: the makers' network as one step graph, and the signal chain around it. */
#ifndef WN_TASKS_DENOISE_DFN_H
#define WN_TASKS_DENOISE_DFN_H

#include <wavenn/session.h>

#include "session/sequence.h"
#include "tasks/denoise/frame.h"

enum {
    WN_DFN_BANDS = 32,
    WN_DFN_FILTERED_BINS = 96,
    WN_DFN_TAPS = 5,
    WN_DFN_LOOKAHEAD = 2,
    WN_DFN_DELAY = WN_DFN_LOOKAHEAD + 1 /* hops */
};

/* Where time lies in the network's inputs. */
wn_time_axes wn_dfn_time_axes(void);

typedef struct wn_dfn wn_dfn;

/* One channel. `session` runs the network a frame at a time, must outlive it, and may serve other
 * channels too. With `controls_level` the network hears faint and loud signals at a level that it
 * knows. */
wn_status wn_dfn_create(wn_arena *owner, wavenn_session *session, bool controls_level,
                        wn_dfn **out_dfn);

wn_status wn_dfn_step(wn_dfn *dfn, const float *hop, float *out_hop);
void wn_dfn_reset(wn_dfn *dfn);

/* Shows `watch` the network's inputs before each run. */
void wn_dfn_watch(wn_dfn *dfn, wn_sequence_watcher watch, void *context);

#endif
