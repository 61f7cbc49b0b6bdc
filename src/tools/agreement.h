/* Whether another engine on the host agrees with the oracle. */
#ifndef WN_TOOLS_AGREEMENT_H
#define WN_TOOLS_AGREEMENT_H

#include "graph/traits.h"
#include "package/package.h"
#include "session/gate.h"
#include "session/onnxruntime.h"

/* Compares each output by the element-wise gate, and adds the figures to `total`. An output may
 * pass by `min_snr` instead, if that is above 0. */
wn_status wn_outputs_agree(wn_tensors actual, wn_tensors expected, double min_snr,
                           wn_comparison *total);

/* Two right engines may round one value of a quantised graph differently, and that spreads. So
 * there an output may pass by this ratio. It is 0 for other graphs. */
double wn_agreement_snr(const wn_graph *graph);

/* What ONNX Runtime gets for a package: the model as it was exported, or its streaming form. */
wn_status wn_ort_model(wn_arena *arena, const wn_package *package, wn_bytes *out_onnx);

/* Like wn_ort_open, but where ONNX Runtime is not installed it fails with WAVENN_UNSUPPORTED. */
wn_status wn_ort_from_bytes(wn_arena *owner, wn_bytes onnx, int threads, wn_ort **out_ort);

#endif
