/* What the files of a mask package say, apart from how a writer spells it. */
#ifndef WN_TOOLS_MASK_CONTENTS_H
#define WN_TOOLS_MASK_CONTENTS_H

#include "base/json.h"
#include "graph/graph.h"
#include "tools/mask/package.h"

enum { WN_MASK_SCHEMA = 1 };

typedef enum {
    WN_MASK_CONFIG,
    WN_MASK_MODEL,
    WN_MASK_VECTOR_ROWS,
    WN_MASK_VECTOR_INDEX,
    WN_MASK_WEIGHTS,
    WN_MASK_TABLE,
    WN_MASK_EVALUATION,
    WN_MASK_SOURCE,
    WN_MASK_MANIFEST,
    WN_MASK_FILES
} wn_mask_file;

extern const char *const wn_mask_file_names[WN_MASK_FILES];

/* The layout of affine-vectors.bin. */
enum { WN_MASK_FEATURE_ROW, WN_MASK_LOGIT_ROW, WN_MASK_ERF_ROW, WN_MASK_ROWS };
typedef struct {
    uint8_t rows[WN_MASK_VECTORS][WN_MASK_ROWS][WN_BINS];
} wn_mask_vector_rows;

/* Exactly one member is set. */
typedef struct {
    json_t *json;
    const wn_graph *graph;
    wn_tensors arrays;
    wn_bytes bytes;
} wn_mask_content;

/* Of every file but the manifest, which follows from the others' bytes. */
wn_status wn_mask_contents(wn_arena *arena, const wn_mask_training *training,
                           wn_mask_content out_contents[WN_MASK_MANIFEST]);
wn_status wn_mask_manifest(wn_arena *arena, const wn_bytes files[WN_MASK_MANIFEST],
                           wn_mask_content *out_content);

/* The files of a stored package, checked as wn_mask_package_read does. */
wn_status wn_mask_files_read(wn_arena *arena, const char *folder, wn_bytes out_files[WN_MASK_FILES],
                             wn_mask_package *out_package);
wn_status wn_mask_file_json(wn_arena *arena, const wn_bytes files[WN_MASK_FILES], wn_mask_file file,
                            json_t **out_json);

/* The arrays of affine-weights.npz that hold a mask's own members, pointing into it. */
enum { WN_MASK_ARRAYS = 4 };
void wn_mask_arrays(wn_mask *mask, wn_tensor out_arrays[WN_MASK_ARRAYS]);

/* The candidate that won, and its vectors. */
wn_mask_package wn_mask_package_of(const wn_mask_training *training);
const char *wn_mask_vector_name(int vector);

/* The partition in ONNX's QDQ form: "feature" to "logit" and "erf", each [1,481,1,frames]. */
wn_status wn_mask_graph(wn_arena *owner, const wn_mask *mask, int64_t frames, wn_graph **out_graph);

/* New references to the contents of source-model.json and evaluation.json; NULL without memory. */
json_t *wn_mask_source_json(const wn_mask_source *source);
json_t *wn_mask_evaluation_json(const wn_mask_training *training);

wn_status wn_mask_source_from_json(json_t *json, wn_mask_source *out_source);
wn_status wn_mask_evaluation_from_json(json_t *json, wn_mask_training *training);

#endif
