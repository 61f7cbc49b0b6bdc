/* The ONNX Runtime execution provider: what its files share. */
#ifndef WN_ORT_PROVIDER_H
#define WN_ORT_PROVIDER_H

#include <onnxruntime_c_api.h>

#include <wavenn/session.h>

#include "base/bytes.h"
#include "base/tensor.h"

/* One ONNX Runtime session's provider. */
typedef struct {
    OrtEp ep; /* first, so that ONNX Runtime's pointer is ours */
    const OrtApi *api;
    const OrtLogger *logger;
    wn_arena arena;
    wavenn_reporter reporter;
    wavenn_session_options session;
    const char *target; /* NULL is the board's, or the default */
    const char *cache;
    double min_snr;
} provider;

typedef struct {
    const OrtNode **items;
    size_t count;
} node_list;

typedef struct {
    const OrtValueInfo **items; /* an omitted input or output is NULL */
    size_t count;
} value_list;

/* Each takes the status that it is given. */
wn_status from_ort(const OrtApi *api, OrtStatus *status);
OrtStatus *to_ort(const OrtApi *api, wn_status status);

/* Calls a function of the OrtApi, and returns its failure from the calling function. */
#define ORT(api, call) WN_TRY(from_ort((api), (api)->call))

wn_status graph_nodes(const OrtApi *api, wn_arena *arena, const OrtGraph *graph,
                      node_list *out_nodes);
wn_status node_inputs(const OrtApi *api, wn_arena *arena, const OrtNode *node,
                      value_list *out_values);
wn_status node_outputs(const OrtApi *api, wn_arena *arena, const OrtNode *node,
                       value_list *out_values);

/* A value's name, type and shape, as far as they are known. */
wn_status value_port(const OrtApi *api, wn_arena *arena, const OrtValueInfo *value,
                     wn_tensor *out_port);

/* Sets the type, shape and data of `tensor` to those of an ONNX Runtime tensor. */
wn_status view_tensor(const OrtApi *api, const OrtValue *value, wn_tensor *tensor);

/* Some nodes of a graph as a self-contained ONNX model with the given outputs. */
wn_status export_model(const OrtApi *api, wn_arena *arena, const OrtGraph *graph, node_list nodes,
                       value_list outputs, wn_bytes *out_onnx);

/* Opens a session on a model for inputs of these shapes, through a package from the cache. */
wn_status open_cached(const provider *self, wn_bytes onnx, wn_tensors inputs,
                      wavenn_session **out_session);

/* Opens a model on the CPU engine. */
wn_status open_on_cpu(const provider *self, wn_bytes onnx, wavenn_session **out_session);

/* The callbacks of OrtEp. */
OrtStatus *claim_nodes(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *claims);
OrtStatus *create_kernels(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused_nodes,
                          size_t count, OrtNodeComputeInfo **out_kernels,
                          OrtNode **out_context_nodes);
void release_kernels(OrtEp *ep, OrtNodeComputeInfo **kernels, size_t count);

#endif
