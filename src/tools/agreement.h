/* Whether another engine on the host agrees with the oracle. */
#ifndef WN_TOOLS_AGREEMENT_H
#define WN_TOOLS_AGREEMENT_H

#include "graph/traits.h"
#include "package/package.h"
#include "session/gate.h"
#include "session/onnxruntime.h"

/* One run of a specialised graph, as it should be. */
typedef struct {
    const wn_graph *graph;
    wn_tensors inputs, outputs; /* some or all of the graph's outputs */
} wn_known_run;

/* Judges each of the known outputs (session/judge.h), and adds its figures to its entry of
 * `totals`, which may be NULL, and to `all`. An output may pass by `min_snr` too, if that is above
 * 0. */
wn_status wn_outputs_agree(wn_tensors actual, const wn_known_run *known, double min_snr,
                           wn_comparison *totals, wn_comparison *all);

/* The same figures with no verdict. An output that is missing or of another shape adds none. */
void wn_outputs_compare(wn_tensors actual, wn_tensors expected, wn_comparison *totals,
                        wn_comparison *all);

/* What ONNX Runtime gets for a package: the model as it was exported, its streaming form, or unless
 * `with_tail` its body. */
wn_status wn_ort_model(wn_arena *arena, const wn_package *package, bool with_tail,
                       wn_bytes *out_onnx);

/* Like wn_ort_open, but where ONNX Runtime is not installed it fails with WAVENN_UNSUPPORTED. */
wn_status wn_ort_from_bytes(wn_arena *owner, wn_bytes onnx, int threads, wn_ort **out_ort);

#endif
