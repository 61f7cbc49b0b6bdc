/* A sequence model fed one frame at a time, on any session.
 *
 * It gathers frames into steps or windows, carries the state, sets the masks and hides the delay:
 * the frames that come out are those of one run over the whole sequence, in order. A frame is a
 * float32 port without its time axis. Each sequence has its own state (session/carry.h), so
 * several may share a session.
 *
 * Pull every frame that is ready after each push or drain: the next run replaces them. */
#ifndef WN_SESSION_SEQUENCE_H
#define WN_SESSION_SEQUENCE_H

#include <wavenn/session.h>

#include "graph/stream_layout.h"

typedef struct wn_sequence wn_sequence;

/* `graph` is the specialised graph that `session` runs, and `layout` is its own. All must outlive
 * the sequence, which allocates nothing later. */
wn_status wn_sequence_create(wn_arena *owner, const wn_graph *graph, const wn_stream_layout *layout,
                             wavenn_session *session, wn_sequence **out_sequence);

/* Takes one frame for each streamed input, in the graph's order, and runs the model when due. */
wn_status wn_sequence_push(wn_sequence *sequence, const float *const *frames);

/* After the last push: runs the model once more if frames are still to come, and says if it did. */
wn_status wn_sequence_drain(wn_sequence *sequence, bool *out_ran);

/* Copies the next frame of the graph's output number `output`, if one is ready. */
bool wn_sequence_pull(wn_sequence *sequence, size_t output, float *out_frame);

/* Whether the next drain, or the next push, would fail because a plain window does not suit the
 * sequence. All its frames are then still at hand, so another engine can take over. */
bool wn_sequence_too_short(const wn_sequence *sequence);
bool wn_sequence_too_long(const wn_sequence *sequence);

/* One of the newest frames of the graph's input number `input`, counted from the first pushed. */
const float *wn_sequence_frame(const wn_sequence *sequence, size_t input, int64_t index);

/* Calls `watch` with the inputs of each run, before it; for gathering some to qualify with. */
typedef wn_status (*wn_sequence_watcher)(void *context, wn_tensors inputs);
void wn_sequence_watch(wn_sequence *sequence, wn_sequence_watcher watch, void *context);

/* Gives the graph's input number `input`, which has the role WN_PORT_HELD, its elements. */
void wn_sequence_hold(wn_sequence *sequence, size_t input, const void *data);

void wn_sequence_reset(wn_sequence *sequence);

/* Whether `inputs` are whole sequences for a streamed graph, and not those of a single run: they
 * name none of its states and masks, or have another length. */
bool wn_sequence_wanted(const wn_graph *graph, wn_tensors inputs);

/* Runs a streamed graph over whole sequences of any length, and gives whole outputs. `inputs` are
 * those of the model before it was streamed. `watch` may be NULL. */
wn_status wn_sequence_run_whole(wn_arena *arena, const wn_graph *graph, wavenn_session *session,
                                wn_tensors inputs, wn_sequence_watcher watch, void *context,
                                wn_tensors *out_outputs);

#endif
