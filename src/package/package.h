/* A package on disk. Each file names the hash or the seal of what it came from:
 *
 *     manifest.json, source.onnx     what was imported; never changed afterwards
 *     model.pb, unquantised.pb       the graphs that came of it (package/model.h)
 *     runtimes/ID/                   what one runtime compiled, and its receipt (package/build.h)
 *
 * Reading checks those and maps the weights. It runs no importer and no pass. */
#ifndef WN_PACKAGE_PACKAGE_H
#define WN_PACKAGE_PACKAGE_H

#include "base/file.h"
#include "package/manifest.h"
#include "package/model.h"

#define WN_LARGEST_PACKAGE_FILE ((size_t)INT32_MAX)

#define WN_SOURCE "source.onnx"
#define WN_RUNTIMES "runtimes"

typedef struct {
    const char *path;
    const char *graphs;      /* the folder of the .pb files: `path`, a draft or a conversion */
    const char *source_path; /* NULL if it was stripped */
    bool is_converted;       /* it is of format 1; see package/upgrade.h */
    wn_manifest manifest;
    wn_model model;
} wn_package;

/* `reporter` hears if it has to be converted. */
wn_status wn_package_read(wn_arena *arena, const char *path, const wavenn_reporter *reporter,
                          wn_package *out_package);

/* The same for the files in `draft`, which are to lie at `path`. */
wn_status wn_package_read_draft(wn_arena *arena, const char *path, const char *draft,
                                wn_package *out_package);

/* Writes the graphs into `folder`, and then the manifest, which has all its other fields. With
 * no unquantised graphs, that struct is zeroed. */
wn_status wn_package_store(json_t *manifest, const wn_model *model,
                           const wn_unquantised *unquantised, const char *folder);

/* Refuses a stripped package, for a `command` that needs what was left out. */
wn_status wn_package_check_whole(const wn_package *package, const char *command);

/* For a package that the import did not quantise, both graphs are the model's own. */
wn_status wn_package_unquantised(wn_arena *arena, const wn_package *package,
                                 wn_unquantised *out_graphs);

/* By the names of its files, so that a damaged one still counts. */
bool wn_is_package(const char *path);

/* Whether wavenn writes a file or folder of this name into a package. */
bool wn_is_package_file(const char *name);

#endif
