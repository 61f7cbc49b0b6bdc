/* Qualification: the oracle, the CPU engine, ONNX Runtime and the NPU on the same inputs. */
#ifndef WN_TOOLS_QUALIFY_H
#define WN_TOOLS_QUALIFY_H

#include "session/session.h"

typedef struct {
    const char *const *inputs; /* files or folders; with none, inputs are seeded */
    size_t input_count;
    double min_snr;                     /* 0 is the element-wise gate */
    double min_agreement, min_task_snr; /* see task_gate.h */
    bool layers;                        /* add a diagnosis of each layer to the receipt */
    wavenn_session_options execution;
} wn_qualify_options;

typedef struct {
    wavenn_session *session; /* for the evidence; finished, and freed with the arena */
    json_t *receipt;         /* NULL unless it came to a verdict */
} wn_qualification;

/* Every verdict is stored in the package, a failure too. A refusal leaves the package as it was. */
wn_status wn_qualify(wn_arena *arena, const char *package_path, const wn_qualify_options *options,
                     wn_qualification *out_result);

#endif
