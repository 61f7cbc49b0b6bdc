/* Graphs that take a sequence a part at a time, and give what the whole would.
 *
 * The rewrite `stream` makes them, in one of two forms:
 * - a step graph sees each frame once, and hands what it must remember to its next run;
 * - a window graph keeps no state, and is run on windows that overlap.
 * Both have mask inputs that say which frames lie outside the sequence, so that each layer sees
 * the zeros that it would pad with. session/sequence.h runs them. */
#ifndef WN_COMPILER_STREAM_STREAM_H
#define WN_COMPILER_STREAM_STREAM_H

#include "compiler/passes/rewrite.h"
#include "graph/stream_layout.h"

extern const wn_rewrite wn_rewrite_stream;

/* From a model as imported to its step graph. Every open dimension of its inputs, time
 * aside, becomes 1. The step is rounded up to a multiple of the model's strides. `model` must
 * outlive the result. */
wn_status wn_stream_specialise(wn_arena *owner, const wn_graph *model, wn_stream_form form,
                               wn_graph **out_graph);

/* The bindings with which that specialises a model whose sequence has `frames` frames. */
wn_status wn_stream_shapes(wn_arena *arena, const wn_graph *model, wn_time_axes axes,
                           int64_t frames, wn_tensors *out_bindings);

#endif
