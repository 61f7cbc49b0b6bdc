/* What tasks and commands need of a session beyond the public API. */
#ifndef WN_SESSION_SESSION_H
#define WN_SESSION_SESSION_H

#include <wavenn/session.h>

#include "base/json.h"
#include "package/package.h"

/* Like wavenn_session_open, but the session is freed with `owner`, and after a refusal it is still
 * given, so that the refusal has evidence. It is NULL only if memory ran out. */
wn_status wn_session_open(wn_arena *owner, const char *path, const wavenn_session_options *options,
                          wavenn_session **out_session);

/* The same for a specialised graph in memory, which must outlive the session. It runs as a bare
 * model does, but needs no compiler. `model_sha256` is for the evidence, and may be NULL. */
wn_status wn_session_open_graph(wn_arena *owner, const wn_graph *graph, const char *model_sha256,
                                const wavenn_session_options *options,
                                wavenn_session **out_session);

/* What the session computes, with the model's attachments. A package's graph is specialised and
 * prepared, and a bare model's is as imported, but the elements of its weights may be gone. NULL
 * when ONNX Runtime runs the model. A run gives the outputs of its wn_graph_end (graph/tail.h). */
const wn_graph *wn_session_graph(const wavenn_session *session);

/* NULL for a bare model. */
const wn_package *wn_session_package(const wavenn_session *session);

/* As wavenn_session_inputs and wavenn_session_outputs. */
static inline wn_tensors wn_session_input_ports(const wavenn_session *session) {
    size_t count;
    wn_tensor *ports = (wn_tensor *)wavenn_session_inputs(session, &count);
    return (wn_tensors){ports, count};
}

static inline wn_tensors wn_session_output_ports(const wavenn_session *session) {
    size_t count;
    wn_tensor *ports = (wn_tensor *)wavenn_session_outputs(session, &count);
    return (wn_tensors){ports, count};
}

/* That of its options, or NULL. */
const wavenn_reporter *wn_session_reporter(const wavenn_session *session);

/* Whether the next run goes to the NPU. A fallback makes it false for good. */
bool wn_session_on_npu(const wavenn_session *session);

/* Runs `count` independent sets of inputs, so that a remote board launches once for all of them.
 * `out_outputs` has room for `count` sets, whose tensors are made in `arena`. */
wn_status wn_session_run_batch(wavenn_session *session, wn_arena *arena, const wn_tensors *inputs,
                               size_t count, wn_tensors *out_outputs);

/* After a run that succeeded: runs again on its inputs, which are neither checked nor copied. */
wn_status wn_session_repeat(wavenn_session *session, wn_tensors *out_outputs);

/* Adds or replaces a field of the evidence, such as "audio_sha256". Takes `value`. */
wn_status wn_session_note(wavenn_session *session, const char *key, json_t *value);

/* Closes the device, whose cleanup is part of a run's result: call it before keeping any output.
 * Returns `outcome`, or else the cleanup's failure. The last outputs stay valid, and nothing more
 * may run. `session` may be NULL, and a second call does nothing. */
wn_status wn_session_finish(wavenn_session *session, wn_status outcome);

/* What has run where, as an object that `arena` owns. `session` may be NULL: nothing has run. */
wn_status wn_session_evidence(wavenn_session *session, wn_arena *arena, json_t **out_evidence);

#endif
