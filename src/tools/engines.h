/* The receipt's "engines": what each gave for a trial's inputs, and how far that is from the
 * oracle's, in all and for each output. */
#ifndef WN_TOOLS_ENGINES_H
#define WN_TOOLS_ENGINES_H

#include "session/pipeline.h"
#include "tools/trial.h"

typedef struct {
    const wn_trial *trial;
    const wn_batch *npu; /* a frame for each set, after its run */
    double min_snr;
    const wavenn_reporter *reporter;
} wn_engines_subject;

/* Runs the CPU engine and ONNX Runtime, and fills in the object `engines`. If one of those two
 * disagrees with the oracle, that becomes `*verdict` unless there is one already. The NPU's figures
 * here are no gate: its partitions have theirs. */
wn_status wn_engines_compare(const wn_engines_subject *subject, json_t *engines,
                             wn_status *verdict);

#endif
