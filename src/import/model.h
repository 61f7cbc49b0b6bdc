/* Model files into the IR. */
#ifndef WN_IMPORT_MODEL_H
#define WN_IMPORT_MODEL_H

#include "base/bytes.h"
#include "graph/graph.h"

/* Reads any model format that wavenn knows. The graph is not yet specialised. A sound model that
 * uses what wavenn lacks is refused as WAVENN_UNSUPPORTED, with every offending node listed. */
wn_status wn_model_read(wn_arena *owner, const char *path, wn_graph **out_graph);

/* `path` is the model's file, beside which external data may lie; NULL allows none. */
wn_status wn_onnx_decode(wn_arena *owner, wn_bytes onnx, const char *path, wn_graph **out_graph);

/* A self-contained ONNX file. The same graph always gives the same bytes. */
wn_status wn_onnx_encode(wn_arena *arena, const wn_graph *graph, wn_bytes *out_onnx);

#endif
