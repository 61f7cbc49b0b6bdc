/* A short cut to the NPU for an input whose elements are a few known numbers, as pixels are.
 *
 * A program for integers begins on the CPU, by converting its input and perhaps bringing the
 * channels first. Here those conversions are done once, to the table of the numbers, and the caller
 * writes their results in their final order. */
#ifndef WN_SESSION_ENTRY_H
#define WN_SESSION_ENTRY_H

#include "cpu/engine.h"
#include "session/session.h"

typedef struct {
    wn_tensor value;    /* for the caller to fill, and left as it is by a run */
    const void *table;  /* what each number has become, in the type of `value` */
    bool is_transposed; /* from [N,H,W,C] to [N,C,H,W] */
    wn_cpu *rest;       /* of the first partition, or NULL */
} wn_entry;

/* `table` has the type of the session's one input. The entry is NULL if the session has no such way
 * in, and else lives as long as the session. The evidence takes its value for the input of a run.
 */
wn_status wn_entry_open(wavenn_session *session, const wn_tensor *table, wn_entry **out_entry);

/* As wavenn_session_run, while wn_session_on_npu holds. If this run makes the session fall back, it
 * succeeds with no outputs, and the model's own input must be given. */
wn_status wn_entry_run(wavenn_session *session, wn_entry *entry, wn_tensors *out_outputs);

#endif
