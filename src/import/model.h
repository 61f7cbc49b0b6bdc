/* Model files into the IR. */
#ifndef WN_IMPORT_MODEL_H
#define WN_IMPORT_MODEL_H

#include "import/cut.h"
#include "import/onnx/onnx.h"

/* Reads any model format that wavenn knows. The graph is not yet specialised. A sound model that
 * uses what wavenn lacks is refused as WAVENN_UNSUPPORTED, as import/lacking.h describes. */
wn_status wn_model_read(wn_arena *owner, const char *path, wn_graph **out_graph);

/* The same for the file's bytes, which it may discard if they lie in the mappings of `spent`, and
 * with a cut. */
wn_status wn_model_consume(wn_arena *owner, wn_bytes bytes, const wn_arena *spent, const char *path,
                           wn_cut cut, wn_graph **out_graph);

/* Whether the file starts as a tar, gzip or zip archive does. */
wn_status wn_model_is_archive(const char *path, bool *out_is_archive);

/* False for the formats that have a mark. */
bool wn_may_be_onnx(wn_bytes file);

#endif
