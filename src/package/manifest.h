/* manifest.json: what was imported and how, and the hashes of the files that came of it. */
#ifndef WN_PACKAGE_MANIFEST_H
#define WN_PACKAGE_MANIFEST_H

#include "device/target.h"
#include "package/seal.h"

#define WN_MANIFEST "manifest.json"

/* The newest, and that of a package with no tail, which earlier releases thus open too. */
#define WN_PACKAGE_FORMAT ((wn_format){"wavenn-package", 3})
#define WN_TAILLESS_FORMAT ((wn_format){"wavenn-package", 2})

/* It points into the document. A zeroed one stands for no package. */
typedef struct {
    int version;
    const char *seal; /* that builds and evidence name: after an upgrade, still the first one */
    const wn_target *target;
    const char *precision;
    const char *model_sha256, *source_sha256; /* of the user's file, and of source.onnx */
    const char *graph_sha256;                 /* of model.pb */
    const char *unquantised_sha256;           /* NULL unless the import quantised the model */

    const json_t *task;          /* see tasks/task.h */
    const json_t *calibrated_on; /* see compiler/quantise/held_out.h */
    const json_t *quantisation;  /* its record, for people */

    /* Builds of format 1 keep their bytes, so this gives the hash of each one's program.pb by the
     * build's seal: "" if its recipe did not give the sealed plans. */
    const json_t *upgraded_programs;
} wn_manifest;

wn_status wn_manifest_read(wn_arena *arena, const char *folder, wn_manifest *out_manifest);

#endif
