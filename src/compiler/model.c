/* The compiler's side of session/model.h. */
#include "session/model.h"

#include "base/file.h"
#include "compiler/denoiser/denoiser.h"
#include "compiler/passes/specialise.h"
#include "compiler/pipeline.h"
#include "compiler/stream/stream.h"
#include "import/dfn/dfn.h"
#include "import/limits.h"
#include "import/model.h"

wn_status wn_model_open(wn_arena *owner, const char *path, wn_graph **out_graph) {
    return wn_model_read(owner, path, out_graph);
}

wn_status wn_model_is_onnx(const char *path, bool *out_is_onnx) {
    WN_SCRATCH(scratch);
    wn_bytes file;
    WN_TRY(wn_file_read(&scratch, path, WN_MAX_MODEL_BYTES, &file));
    *out_is_onnx = wn_may_be_onnx(file);
    return WN_OK;
}

wn_status wn_model_specialise(wn_arena *owner, const wn_graph *model, wn_tensors bindings,
                              wn_graph **out_graph) {
    WN_TRY(wn_specialise(owner, model, bindings, out_graph));
    return wn_passes_adopt(*out_graph);
}

wn_status wn_model_open_denoiser(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                                 wn_graph **out_graph, wn_digest *out_digest) {
    return wn_denoiser_read(owner, path, reporter, out_graph, out_digest);
}

wn_status wn_model_open_dfn(wn_arena *owner, const char *path, wn_graph **out_graph,
                            wn_digest *out_digest) {
    return wn_dfn_read(owner, path, out_graph, out_digest);
}

wn_status wn_model_stream(wn_arena *owner, const wn_graph *model, wn_time_axes axes, int64_t step,
                          wn_graph **out_graph) {
    return wn_stream_specialise(owner, model, (wn_stream_form){axes, step}, out_graph);
}
