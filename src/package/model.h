/* What `import` makes of a model, as a package stores it. */
#ifndef WN_PACKAGE_MODEL_H
#define WN_PACKAGE_MODEL_H

#include "base/bytes.h"
#include "base/hash.h"
#include "graph/outline.h"

/* Operators have the meaning of this version of ONNX's. */
enum { WN_OPSET = 29 };

/* Each is a pair of files; see package/store.h. */
#define WN_MODEL "model"
#define WN_UNQUANTISED "unquantised"

/* All that a session needs. */
typedef struct {
    wn_graph *graph;         /* what the package computes: specialised, prepared and quantised */
    wn_graph *twin;          /* for a detector on a plain window, steps with masks; see below */
    wn_tensors bindings;     /* the source's inputs as they were fixed; see wn_specialise */
    wn_source_role *outline; /* one for each of the graph's sources */

    /* Once it is read: the hash of model.pb, and both files. */
    const char *sha256;
    const struct wn_store *store;
} wn_model;

wn_status wn_model_store(const wn_model *model, const char *source_sha256, const char *folder,
                         wn_digest *out_digest);
wn_status wn_model_load(wn_arena *arena, const char *folder, const char *sha256,
                        const char *source_sha256, wn_model *out_model);

/* Only a detector needs the twin, so loading leaves it out. This gives NULL if there is none. */
wn_status wn_model_load_twin(wn_arena *arena, const wn_model *model, wn_graph **out_twin);

/* What a quantised package is judged against. Both have the ports of the package's graph. */
typedef struct {
    wn_graph *graph;  /* before the quantisation */
    wn_graph *origin; /* what the rounding starts from: its values' names are the package's */
} wn_unquantised;

wn_status wn_unquantised_store(const wn_unquantised *graphs, const char *model_sha256,
                               const char *folder, wn_digest *out_digest);
wn_status wn_unquantised_load(wn_arena *arena, const char *folder, const char *sha256,
                              const wn_model *model, wn_unquantised *out_graphs);

#endif
