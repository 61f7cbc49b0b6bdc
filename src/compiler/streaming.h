/* What --task and --stream-axis add to an import. Both functions leave other imports alone. */
#ifndef WN_COMPILER_STREAMING_H
#define WN_COMPILER_STREAMING_H

#include "compiler/import.h"

/* Gives the user's shapes, and one for each other input of `model` that the task decides. */
wn_status wn_stream_bindings(wn_arena *arena, const wn_import_options *options,
                             const wn_graph *model, wn_tensors *out_shapes);

/* The form of the specialised `graph` that costs the NPU less. A run takes as many frames as the
 * graph does. The form has no axes for a model with state ports of its own, nor for a detector that
 * slides a window of the user's length: they stay as they are. */
wn_status wn_stream_choose(wn_arena *arena, const wn_import_options *options, const wn_graph *graph,
                           wn_stream_form *out_form);

#endif
