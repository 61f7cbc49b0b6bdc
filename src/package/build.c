/* What a package holds for each runtime: the build, its NBGs and its receipt. */
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "package/package.h"

static const char BUILD_FORMAT[] = "wavenn-build", RECEIPT_FORMAT[] = "wavenn-receipt";

#define NBG_NAME "partition-%zu.nb"
#define BUILD_FOLDER "%s/" WN_RUNTIMES "/%s"

static char *folder_of(wn_arena *arena, const wn_package *package, const char *runtime_id) {
    return wn_arena_printf(arena, BUILD_FOLDER, package->path, runtime_id);
}

wn_status wn_build_list(wn_arena *arena, const wn_package *package, const char ***out_ids,
                        size_t *out_count) {
    const char *folder, **paths = NULL;
    size_t count = 0;
    WN_NEED(folder = wn_arena_printf(arena, "%s/" WN_RUNTIMES, package->path));
    if (wn_path_exists(folder))
        WN_TRY(wn_folder_list(arena, folder, &paths, &count));
    *out_ids = paths;
    *out_count = 0;
    for (size_t i = 0; i < count; i++)
        if (wn_path_is_folder(paths[i]))
            paths[(*out_count)++] = strrchr(paths[i], '/') + 1;
    return WN_OK;
}

bool wn_build_exists(const wn_package *package, const char *runtime_id) {
    char folder[PATH_MAX];
    return snprintf(folder, sizeof folder, BUILD_FOLDER, package->path, runtime_id) < PATH_MAX &&
           wn_path_exists(folder);
}

/* The paths in the record are for people. Files are found by their number, never through those. */
static wn_status read_nbgs(wn_arena *arena, wn_build *build) {
    const json_t *list = json_object_get(build->record, "nbg");
    build->nbg_count = json_array_size(list);
    WN_NEW(arena, build->nbgs, build->nbg_count);
    for (size_t i = 0; i < build->nbg_count; i++) {
        const char *path;
        wn_bytes *nbg = &build->nbgs[i];
        WN_NEED(path = wn_arena_printf(arena, "%s/" NBG_NAME, build->folder, i));
        WN_TRY(wn_file_read(arena, path, WN_LARGEST_PACKAGE_FILE, nbg));
        const char *sealed = wn_field(json_array_get(list, i), "sha256");
        if (strcmp(wn_hash(nbg->data, nbg->size).hex, sealed) != 0)
            return wn_seal_broken("the NBG %s is damaged or replaced: its checksum is not the "
                                  "sealed one",
                                  path);
    }
    return WN_OK;
}

static wn_status read_build(wn_arena *arena, const wn_package *package, wn_build *build) {
    const char *path;
    WN_NEED(path = wn_arena_printf(arena, "%s/build.json", build->folder));
    WN_TRY(wn_sealed_read(arena, path, BUILD_FORMAT, &build->record));
    if (strcmp(wn_field(build->record, "package_seal"), wn_field(package->manifest, "seal")) != 0)
        return wn_seal_broken("%s belongs to another package", path);
    if (strcmp(wn_field(json_object_get(build->record, "runtime"), "id"), build->runtime_id) != 0)
        return wn_seal_broken("%s belongs to another runtime", path);
    return read_nbgs(arena, build);
}

wn_status wn_build_read(wn_arena *arena, const wn_package *package, const char *runtime_id,
                        wn_build *out_build) {
    *out_build = (wn_build){0};
    WN_NEED(out_build->runtime_id = wn_arena_text(arena, runtime_id));
    WN_NEED(out_build->folder = folder_of(arena, package, runtime_id));
    return wn_hint(read_build(arena, package, out_build),
                   "compile it again with `wavenn compile %s --force`", package->path);
}

static wn_status seal_build(wn_arena *arena, const wn_package *package, wn_build *build) {
    json_t *list = json_array();
    WN_TRY(wn_json_set(build->record, "nbg", list));
    for (size_t i = 0; i < build->nbg_count; i++) {
        const wn_bytes *nbg = &build->nbgs[i];
        const char *path =
            wn_arena_printf(arena, WN_RUNTIMES "/%s/" NBG_NAME, build->runtime_id, i);
        WN_TRY(wn_json_append(list, json_pack("{ss ss sI}", "path", path, "sha256",
                                              wn_hash(nbg->data, nbg->size).hex, "bytes",
                                              (json_int_t)nbg->size)));
    }
    WN_TRY(wn_json_set(build->record, "package_seal",
                       json_string(wn_field(package->manifest, "seal"))));
    return wn_seal(build->record, BUILD_FORMAT);
}

wn_status wn_build_seal(wn_arena *arena, const wn_package *package, wn_build *build,
                        bool *out_is_stored) {
    WN_SCRATCH(scratch);
    wn_build stored;
    WN_NEED(build->folder = folder_of(arena, package, build->runtime_id));
    WN_TRY(seal_build(arena, package, build));
    wn_status status = wn_build_read(&scratch, package, build->runtime_id, &stored);
    *out_is_stored = !status && json_equal(stored.record, build->record);
    return wn_dismiss(status);
}

bool wn_is_build_file(const char *name) {
    return !strcmp(name, "build.json") || !strcmp(name, "receipt.json") ||
           fnmatch("partition-[0-9]*.nb", name, 0) == 0;
}

static wn_status write_files(wn_arena *arena, const char *folder, const wn_build *build) {
    const char *path;
    WN_TRY(wn_folder_make(folder));
    for (size_t i = 0; i < build->nbg_count; i++) {
        WN_NEED(path = wn_arena_printf(arena, "%s/" NBG_NAME, folder, i));
        WN_TRY(wn_file_write(path, build->nbgs[i].data, build->nbgs[i].size, false));
    }
    WN_NEED(path = wn_arena_printf(arena, "%s/build.json", folder));
    return wn_json_write(path, build->record, false);
}

wn_status wn_build_write(wn_arena *arena, const wn_package *package, wn_build *build, bool force) {
    bool is_stored = false;
    WN_TRY(wn_build_seal(arena, package, build, &is_stored));
    if (is_stored)
        return WN_OK;
    if (!force && wn_path_exists(build->folder))
        return wn_fail(WAVENN_INVALID,
                       "%s already holds another build for this runtime; pass --force to replace "
                       "it and its receipt",
                       package->path);
    const char *runtimes;
    WN_NEED(runtimes = wn_arena_printf(arena, "%s/" WN_RUNTIMES, package->path));
    WN_TRY(wn_folder_make(runtimes));
    wn_paths others;
    WN_TRY(wn_folder_others(arena, build->folder, wn_is_build_file, &others));
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(wn_draft_begin(&draft, build->folder, force));
    WN_TRY(write_files(arena, draft.path, build));
    return wn_draft_publish_keeping(&draft, others);
}

wn_status wn_receipt_read(wn_arena *arena, const wn_build *build, json_t **out_receipt) {
    const char *path;
    WN_NEED(path = wn_arena_printf(arena, "%s/receipt.json", build->folder));
    *out_receipt = NULL;
    if (!wn_path_exists(path))
        return WN_OK;
    json_t *receipt;
    WN_TRY(wn_sealed_read(arena, path, RECEIPT_FORMAT, &receipt));
    if (strcmp(wn_field(receipt, "build_seal"), wn_field(build->record, "seal")) != 0)
        return wn_seal_broken("the receipt %s belongs to another package or build", path);
    *out_receipt = receipt;
    return WN_OK;
}

wn_status wn_receipt_write(const wn_build *build, json_t *receipt) {
    WN_SCRATCH(scratch);
    const char *path;
    WN_NEED(path = wn_arena_printf(&scratch, "%s/receipt.json", build->folder));
    WN_TRY(wn_json_set(receipt, "build_seal", json_string(wn_field(build->record, "seal"))));
    WN_TRY(wn_seal(receipt, RECEIPT_FORMAT));
    return wn_json_write(path, receipt, true);
}
