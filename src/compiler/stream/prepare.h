/* What --task and --stream-axis add to an import. Both functions leave other imports alone. */
#ifndef WN_COMPILER_STREAM_PREPARE_H
#define WN_COMPILER_STREAM_PREPARE_H

#include "compiler/import.h"

/* Gives the user's shapes, and one for each other input of `model` that the task decides. */
wn_status wn_stream_bindings(wn_arena *arena, const wn_import_options *options,
                             const wn_graph *model, wn_tensors *out_shapes);

/* Appends the rewrite that streams the specialised `graph`, in the form that costs the NPU less. A
 * run takes as many frames as the graph does. A model with state ports of its own needs none, and
 * neither does a detector that slides a window of the user's length. */
wn_status wn_stream_prepare(const wn_import_options *options, const wn_graph *graph,
                            json_t *preparation);

#endif
