/* A whole model on the host: on the CPU engine, the oracle or ONNX Runtime. It is specialised on
 * the inputs that it meets, and the last few instances are kept. */
#ifndef WN_SESSION_HOST_H
#define WN_SESSION_HOST_H

#include "cpu/engine.h"
#include "session/onnxruntime.h"
#include "session/tail.h"

typedef struct {
    const wn_graph *graph; /* must outlive the host */
    bool specialised;      /* it needs no wn_specialise */
    bool oracle;           /* in place of the CPU engine */
    bool halves;           /* the model is meant for FP16; it must not be expendable */
    int threads;
    wn_ort *ort; /* in place of all the above */

    /* Where the graph's large constants lie (base/mapping.h); may be NULL. The CPU engine keeps
     * them in memory only in packed form. If the graph is `expendable`, nothing but this host reads
     * the elements of its constants, which may be lost. */
    wn_arena *mappings;
    bool expendable;

    bool with_tail; /* see wn_host_tail */
} wn_host_options;

typedef struct wn_host wn_host;

/* The host is freed with `owner`. A graph that no input can change gets its instance at once. */
wn_status wn_host_create(wn_arena *owner, wn_host_options options, wn_host **out_host);

/* Copies in inputs that wn_inputs_match has ordered; they may be the last run's outputs. With
 * shapes that it has met lately, it allocates nothing. */
wn_status wn_host_load(wn_host *host, wn_tensors inputs);

/* Whether an instance serves only the elements that it met in this input. The first load may add to
 * such inputs. */
bool wn_host_is_decided_by(const wn_host *host, size_t input);

/* Makes the next load specialise again, as other elements in such an input would. */
void wn_host_retire(wn_host *host);

size_t wn_host_instances_made(const wn_host *host);

/* Runs on what was loaded last. */
wn_status wn_host_run(wn_host *host);

/* Those of the newest instance, or none before there is one. Valid until the next load. */
wn_tensors wn_host_inputs(const wn_host *host);
wn_tensors wn_host_outputs(const wn_host *host);

/* The newest instance's, which is specialised; NULL if ONNX Runtime runs it. */
const wn_graph *wn_host_graph(const wn_host *host);

/* The host runs a body alone. This is for the newest instance's tail, if the options ask for it. */
wn_tail_runner *wn_host_tail(const wn_host *host);

/* The newest instance's; NULL if the oracle or ONNX Runtime runs it. */
wn_cpu *wn_host_engine(const wn_host *host);

#endif
