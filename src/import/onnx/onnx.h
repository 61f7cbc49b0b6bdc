/* ONNX files into the IR, and back. */
#ifndef WN_IMPORT_ONNX_ONNX_H
#define WN_IMPORT_ONNX_ONNX_H

#include "base/bytes.h"
#include "graph/graph.h"

/* `path` is the model's file, beside which external data may lie; NULL allows none. */
wn_status wn_onnx_decode(wn_arena *owner, wn_bytes onnx, const char *path, wn_graph **out_graph);

/* The same, but it discards the bytes as it goes if they lie in the mappings of `spent`, and it
 * leaves tidying and the stand-ins (import/lacking.h) to its caller. */
wn_status wn_onnx_consume(wn_arena *owner, wn_bytes onnx, const wn_arena *spent, const char *path,
                          wn_graph **out_graph);

/* A self-contained ONNX file. The same graph always gives the same bytes. */
wn_status wn_onnx_encode(wn_arena *arena, const wn_graph *graph, wn_bytes *out_onnx);

#endif
