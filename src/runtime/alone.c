/* What libwavenn-runtime has in place of the compiler. */
#include "session/model.h"

static wn_status refuse(const char *path) {
    return wn_fail(WAVENN_INVALID,
                   "%s is no package, and libwavenn-runtime runs only those; make one with `wavenn "
                   "import` or `wavenn compile`, or link libwavenn",
                   path);
}

wn_status wn_model_open(wn_arena *owner, const char *path, wn_graph **out_graph) {
    (void)owner, (void)out_graph;
    return refuse(path);
}

wn_status wn_model_is_onnx(const char *path, bool *out_is_onnx) {
    *out_is_onnx = false;
    return refuse(path);
}

wn_status wn_model_open_denoiser(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                                 wn_graph **out_graph, wn_digest *out_digest) {
    (void)owner, (void)reporter, (void)out_graph, (void)out_digest;
    return refuse(path);
}

wn_status wn_model_open_dfn(wn_arena *owner, const char *path, wn_graph **out_graph,
                            wn_digest *out_digest) {
    (void)owner, (void)out_graph, (void)out_digest;
    return refuse(path);
}

wn_status wn_model_specialise(wn_arena *owner, const wn_graph *model, wn_tensors bindings,
                              wn_graph **out_graph) {
    (void)owner, (void)model, (void)bindings, (void)out_graph;
    return refuse("the model");
}

wn_status wn_model_stream(wn_arena *owner, const wn_graph *model, wn_time_axes axes, int64_t step,
                          wn_graph **out_graph) {
    (void)owner, (void)model, (void)axes, (void)step, (void)out_graph;
    return refuse("the model");
}

bool wn_model_can_compile(void) {
    return false;
}

wn_status wn_model_compile_twin(wn_arena *owner, const wavenn_session *plain, wn_tensor sequence,
                                wavenn_session **out_session) {
    (void)owner, (void)plain, (void)sequence, (void)out_session;
    return refuse("the twin");
}
