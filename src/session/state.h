/* The inside of a session, for its own files and for qualification. */
#ifndef WN_SESSION_STATE_H
#define WN_SESSION_STATE_H

#include "base/hash.h"
#include "session/admission.h"
#include "session/host.h"
#include "session/session.h"

/* The session lives in its own arena. */
struct wavenn_session {
    wn_arena arena;
    wavenn_session_options options; /* with a run id */
    const char *path;
    const char *model_sha256;
    bool is_model_file;
    wn_package package;    /* zeroed for a bare model */
    const wn_graph *graph; /* NULL when ONNX Runtime runs the model */
    wn_arena *mappings;    /* which hold its large constants; NULL if the graph is a caller's */
    wn_tensors input_ports, output_ports;
    wn_tensor *ordered; /* room for the inputs of a run */

    /* Runs go to the NPU while `on_npu` holds, and to the host after that. */
    bool on_npu, finished, must_stay;
    wn_admission npu;
    wn_batch single;
    wn_tail_runner *npu_tail;
    wn_host *host;
    wn_ort *ort;

    /* For the evidence. The last run's tensors are hashed only when it is asked for. */
    wn_ledger ledger;
    json_t *notes;
    wn_tensors last_inputs, last_outputs;
    const wn_batch *unread; /* their batch, while its shared ports have not been fetched */
    wn_arena kept;          /* holds them after a batch */
    wn_arena evidence_text; /* what wavenn_session_evidence gave last */
};

/* A package on the NPU, with or without a receipt, and with no fallback. */
wn_status wn_session_open_candidate(wn_arena *owner, const char *path,
                                    const wavenn_session_options *options,
                                    wavenn_session **out_session);

/* In hybrid mode it admits partitions on the CPU, but fails where it would leave the NPU. */
wn_status wn_session_open_without_fallback(wn_arena *owner, const char *path,
                                           const wavenn_session_options *options,
                                           wavenn_session **out_session);

/* Checks a run's inputs, which must be those that `ports` names, and puts them in that order. */
wn_status wn_session_accept(wavenn_session *session, wn_tensors ports, const wn_tensor *inputs,
                            size_t count, wn_tensors *out_ordered);

/* Runs a batch of one whose inputs are in place: on the NPU, and in hybrid mode again on the host
 * if that fails. It sets the last inputs and outputs. */
wn_status wn_session_run_frame(wavenn_session *session, wn_batch *batch);

/* The same for `single` past its first partition, which was done from `given`; see entry.h. There
 * are no last outputs if it fell back. */
wn_status wn_session_run_entered(wavenn_session *session, wn_tensors given);

/* What the last run's body gave, which is all of a model that has no tail; not after a batch. */
wn_tensors wn_session_body_outputs(const wavenn_session *session);

/* Completes the last inputs and outputs with the states that a worker kept. */
void wn_session_fetch(wavenn_session *session);

/* Takes `reason`. In hybrid mode it leaves the NPU for good, with a notice; else it returns it. */
wn_status wn_session_leave_npu(wavenn_session *session, wn_status reason);

/* The same for leaving our CPU engine, for what it lacks, in favour of ONNX Runtime. */
wn_status wn_session_leave_engine(wavenn_session *session, wn_status reason);

#endif
