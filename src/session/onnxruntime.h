/* ONNX Runtime, loaded at run time where it is installed: a second reference, the benchmark's peer,
 * and the fallback for operators that wavenn lacks.
 *
 * WAVENN_ONNXRUNTIME names the library, or is "none". Otherwise it is that of the wheel in
 * WAVENN_HOME/venv or in the active Python environment, or else the system's. */
#ifndef WN_SESSION_ONNXRUNTIME_H
#define WN_SESSION_ONNXRUNTIME_H

#include "base/tensor.h"

typedef struct wn_ort wn_ort;

/* Opens an ONNX file with all optimisations on. The session is freed with `owner`. Where ONNX
 * Runtime is not installed it succeeds, and gives NULL. */
wn_status wn_ort_open(wn_arena *owner, const char *path, int threads, wn_ort **out_ort);

const char *wn_ort_version(const wn_ort *ort);

/* The model's ports, with NULL data. */
wn_tensors wn_ort_inputs(const wn_ort *ort);
wn_tensors wn_ort_outputs(const wn_ort *ort);

/* Binds the caller's buffers by name. They are read at each run, and must stay valid. */
wn_status wn_ort_bind(wn_ort *ort, wn_tensors inputs);

/* The outputs come in the model's order, and stay valid until the next run. */
wn_status wn_ort_run(wn_ort *ort, wn_tensors *out_outputs);

#endif
