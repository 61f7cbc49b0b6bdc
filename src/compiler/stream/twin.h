/* A detector on a plain window has a second graph, for recordings that the window does not suit. */
#ifndef WN_COMPILER_STREAM_TWIN_H
#define WN_COMPILER_STREAM_TWIN_H

#include "tasks/task.h"

/* `graph` is the prepared form of `model`, which must outlive the twin. Gives NULL unless it is
 * such a detector, as `wavenn vad` would find with or without a task. */
wn_status wn_twin_make(wn_arena *owner, const wn_graph *model, const wn_graph *graph,
                       const wn_task *task, wn_graph **out_twin);

#endif
