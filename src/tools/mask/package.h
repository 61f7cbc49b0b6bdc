/* The mask package: nine files whose bytes follow from one training result. */
#ifndef WN_TOOLS_MASK_PACKAGE_H
#define WN_TOOLS_MASK_PACKAGE_H

#include "base/json.h"
#include "graph/graph.h"
#include "tools/mask/train.h"

enum { WN_MASK_VECTORS = 6, WN_MASK_CALL_FRAMES = 96 };

/* The candidate that won. */
wn_mask wn_mask_chosen(const wn_mask_training *training);

/* The partition in ONNX's QDQ form: "feature" to "logit" and "erf", each [1,481,1,frames]. */
wn_status wn_mask_graph(wn_arena *owner, const wn_mask *mask, int64_t frames, wn_graph **out_graph);

/* The six frozen vectors as an input of that graph, repeated to fill its frames. */
wn_status wn_mask_vector_input(wn_arena *arena, const wn_mask_training *training, int64_t frames,
                               wn_tensor *out_input);
const char *wn_mask_vector_name(int vector);

/* New references to the contents of source-model.json and evaluation.json; NULL without memory. */
json_t *wn_mask_source_json(const wn_mask_source *source);
json_t *wn_mask_evaluation_json(const wn_mask_training *training);

wn_status wn_mask_source_from_json(json_t *json, wn_mask_source *out_source);
wn_status wn_mask_evaluation_from_json(json_t *json, wn_mask_training *training);

/* By the names of its files, so that a damaged one still counts. */
bool wn_is_mask_package(const char *path);

/* Refuses an output that exists, and even with `force` one that is not a mask package. */
wn_status wn_mask_package_check_output(const char *folder, bool force);

wn_status wn_mask_package_write(const char *folder, const wn_mask_training *training, bool force);

/* Reads back the training result, builds the package from it again, and demands the same bytes. */
wn_status wn_mask_package_read(const char *folder, wn_mask_training *out_training);

#endif
