/* The files that an ONNX model keeps its weights in. */
#ifndef WN_IMPORT_ONNX_EXTERNAL_H
#define WN_IMPORT_ONNX_EXTERNAL_H

#include "base/file.h"

/* Appends each location that `onnx` names, as a path from `folder`. It parses nothing, so it serves
 * a damaged model and one that only ONNX Runtime can run too. */
wn_status wn_onnx_external_files(wn_arena *arena, wn_bytes onnx, const char *folder,
                                 wn_paths *files);

#endif
