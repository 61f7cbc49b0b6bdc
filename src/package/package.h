/* A package on disk. Each document names the seal of the one above it:
 *
 *     manifest.json, source.onnx       the model; never changed after the import
 *     runtimes/ID/build.json, *.nb     what one runtime compiled from it
 *     runtimes/ID/receipt.json         how that did in qualification
 *
 * Reading checks these seals and hashes. session/replay.h checks that they tell the truth. */
#ifndef WN_PACKAGE_PACKAGE_H
#define WN_PACKAGE_PACKAGE_H

#include "base/file.h"
#include "package/seal.h"

#define WN_LARGEST_PACKAGE_FILE ((size_t)INT32_MAX)

#define WN_MANIFEST "manifest.json"
#define WN_SOURCE "source.onnx"
#define WN_RUNTIMES "runtimes"

typedef struct {
    const char *path, *manifest_path, *source_path;
    json_t *manifest;
    wn_bytes source;
} wn_package;

wn_status wn_package_read(wn_arena *arena, const char *path, wn_package *out_package);

/* A package that is to lie at `path`, in memory. Seals the manifest, with the source's hash in it.
 */
wn_status wn_package_make(wn_arena *arena, const char *path, json_t *manifest, wn_bytes source,
                          wn_package *out_package);

/* By the names of its files, so that a damaged one still counts. */
bool wn_is_package(const char *path);

/* Refuses a `path` that exists, unless `force` is given and it is a package. */
wn_status wn_package_check_output(const char *path, bool force);

/* The hidden entries of a package of any kind, such as .git, which its successor keeps. Refuses any
 * other that `is_own` does not claim: the folder is then more than a package. */
wn_status wn_package_hidden_files(wn_arena *arena, const char *path,
                                  bool (*is_own)(const char *name), wn_paths *out_kept);

/* What `package` keeps of the one that it replaces: the hidden entries, and the builds that fit it,
 * but for that of `remade_id`, which may be NULL. Refuses to lose a board's build or a user's file.
 */
wn_status wn_package_survivors(wn_arena *arena, const wn_package *package, const char *remade_id,
                               wn_paths *out_kept);

typedef struct {
    const char *runtime_id, *folder;
    json_t *record;
    wn_bytes *nbgs; /* one for each NPU partition, in their order */
    size_t nbg_count;
} wn_build;

/* Stores a package that was made, with its first build unless that is NULL, all at once. */
wn_status wn_package_write(wn_arena *arena, const wn_package *package, wn_build *build, bool force);

/* The ids of the runtimes that the package is compiled for, sorted. */
wn_status wn_build_list(wn_arena *arena, const wn_package *package, const char ***out_ids,
                        size_t *out_count);

bool wn_build_exists(const wn_package *package, const char *runtime_id);

/* Whether wavenn writes a file of this name into a build's folder. */
bool wn_is_build_file(const char *name);

wn_status wn_build_read(wn_arena *arena, const wn_package *package, const char *runtime_id,
                        wn_build *out_build);

/* Seals `build->record` with the NBGs' paths and hashes in it, and says whether the package holds
 * this very build. */
wn_status wn_build_seal(wn_arena *arena, const wn_package *package, wn_build *build,
                        bool *out_is_stored);

/* Seals a build, and stores it all at once. The same build, if it is there, is kept with its
 * receipt. To replace another takes `force`, and keeps what others have put in its folder. */
wn_status wn_build_write(wn_arena *arena, const wn_package *package, wn_build *build, bool force);

/* Gives NULL if there is none. A receipt may record a failure: see its "qualified". */
wn_status wn_receipt_read(wn_arena *arena, const wn_build *build, json_t **out_receipt);
wn_status wn_receipt_write(const wn_build *build, json_t *receipt);

#endif
