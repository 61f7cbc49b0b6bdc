/* TensorFlow Lite files into the IR. */
#ifndef WN_IMPORT_TFLITE_TFLITE_H
#define WN_IMPORT_TFLITE_TFLITE_H

#include "base/bytes.h"
#include "graph/graph.h"

bool wn_is_tflite(wn_bytes file);

/* The graph is the file's first, in QDQ form. It is left untidy, with every tensor that a cut may
 * name, and with its stand-ins (import/lacking.h). `file` is aligned to 8, and is not needed again.
 */
wn_status wn_tflite_decode(wn_arena *owner, wn_bytes file, wn_graph **out_graph);

#endif
