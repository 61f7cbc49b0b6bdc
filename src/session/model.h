/* All that the runtime asks of the compiler, which is for bare models and for twins. libwavenn
 * defines these in compiler/model.c, and libwavenn-runtime as refusals in runtime/alone.c. */
#ifndef WN_SESSION_MODEL_H
#define WN_SESSION_MODEL_H

#include <wavenn/session.h>

#include "base/hash.h"
#include "graph/timing.h"

/* See wn_model_read; and wn_specialise, which wn_passes_adopt follows. */
wn_status wn_model_open(wn_arena *owner, const char *path, wn_graph **out_graph);
wn_status wn_model_specialise(wn_arena *owner, const wn_graph *model, wn_tensors bindings,
                              wn_graph **out_graph);

/* Whether ONNX Runtime might read the file too. */
wn_status wn_model_is_onnx(const char *path, bool *out_is_onnx);

/* See wn_denoiser_read. */
wn_status wn_model_open_denoiser(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                                 wn_graph **out_graph, wn_digest *out_digest);

/* See wn_dfn_read, and wn_stream_specialise, whose masks here select. */
wn_status wn_model_open_dfn(wn_arena *owner, const char *path, wn_graph **out_graph,
                            wn_digest *out_digest);
wn_status wn_model_stream(wn_arena *owner, const wn_graph *model, wn_time_axes axes, int64_t step,
                          wn_graph **out_graph);

/* False in libwavenn-runtime. */
bool wn_model_can_compile(void);

/* Compiles the twin of the package that `plain` runs, in a scratch folder, qualifies it on a whole
 * `sequence`, and opens it with the same options. Both go with `owner`. See tools/twin.c. */
wn_status wn_model_compile_twin(wn_arena *owner, const wavenn_session *plain, wn_tensor sequence,
                                wavenn_session **out_session);

#endif
