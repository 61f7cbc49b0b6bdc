#include "package/package.h"

#include <string.h>

#include "base/mapping.h"
#include "package/upgrade.h"

/* No session reads the source, but one that is there must be the right one. */
static wn_status check_source(wn_arena *arena, const char *folder, wn_package *package) {
    wn_bytes source;
    WN_SCRATCH(scratch);
    if (!wn_folder_has(folder, WN_SOURCE))
        return WN_OK;
    WN_NEED(package->source_path = wn_arena_printf(arena, "%s/" WN_SOURCE, folder));
    WN_TRY(wn_file_map(&scratch, package->source_path, WN_LARGEST_PACKAGE_FILE, &source));
    return wn_check_digest(package->source_path, wn_mapping_hash(&scratch, source),
                           package->manifest.source_sha256);
}

/* Another process may upgrade it before the converter looks. */
static wn_status convert(wn_arena *arena, const char *folder, const wavenn_reporter *reporter,
                         wn_package *package) {
    const char *converted = NULL;
    wn_status failure = wn_package_convert(arena, folder, &converted);
    wn_status status = wn_manifest_read(arena, failure ? folder : converted, &package->manifest);
    if (status || package->manifest.version == 1)
        return wn_first_failure(failure, status);
    if (failure)
        return wn_dismiss(failure);
    package->graphs = converted;
    package->is_converted = true;
    wn_notice(reporter,
              "%s is of format 1, and is converted at each use; `wavenn upgrade %s` does that once",
              folder, folder);
    return WN_OK;
}

static wn_status read_files(wn_arena *arena, const char *folder, const wavenn_reporter *reporter,
                            wn_package *package) {
    wn_manifest *manifest = &package->manifest;
    package->graphs = folder;
    WN_TRY(wn_manifest_read(arena, folder, manifest));
    WN_TRY(check_source(arena, folder, package));
    if (manifest->version == 1)
        WN_TRY(convert(arena, folder, reporter, package));
    return wn_model_load(arena, package->graphs, manifest->graph_sha256, manifest->source_sha256,
                         &package->model);
}

wn_status wn_package_read(wn_arena *arena, const char *path, const wavenn_reporter *reporter,
                          wn_package *out_package) {
    *out_package = (wn_package){0};
    WN_NEED(out_package->path = wn_arena_text(arena, path));
    if (!wn_path_exists(path))
        return wn_fail(WAVENN_INVALID, "there is no package %s", path);
    if (!wn_folder_has(path, WN_MANIFEST))
        return wn_fail(WAVENN_INVALID,
                       "%s is not a package, which is a folder with a %s; make one with "
                       "`wavenn compile MODEL -o PKG`",
                       path, WN_MANIFEST);
    wn_status status = read_files(arena, out_package->path, reporter, out_package);
    if (wavenn_error_code(status) == WAVENN_UNSUPPORTED || wn_is_mishap(status))
        return status;
    return wn_hint(status, "make the package again with `wavenn compile MODEL -o %s --force`",
                   path);
}

wn_status wn_package_read_draft(wn_arena *arena, const char *path, const char *draft,
                                wn_package *out_package) {
    *out_package = (wn_package){0};
    WN_NEED(out_package->path = wn_arena_text(arena, path));
    return read_files(arena, draft, NULL, out_package);
}

wn_status wn_package_store(json_t *manifest, const wn_model *model,
                           const wn_unquantised *unquantised, const char *folder) {
    WN_SCRATCH(scratch);
    wn_digest graph, before;
    const char *path;
    WN_TRY(wn_model_store(model, wn_field(manifest, "source_sha256"), folder, &graph));
    WN_TRY(wn_json_set(manifest, "graph_sha256", json_string(graph.hex)));
    if (unquantised->graph) {
        WN_TRY(wn_unquantised_store(unquantised, graph.hex, folder, &before));
        WN_TRY(wn_json_set(manifest, "unquantised_sha256", json_string(before.hex)));
    }
    WN_TRY(wn_seal(manifest, model->graph->tail ? WN_PACKAGE_FORMAT : WN_TAILLESS_FORMAT));
    WN_NEED(path = wn_arena_printf(&scratch, "%s/" WN_MANIFEST, folder));
    return wn_json_write(path, manifest, false);
}

wn_status wn_package_check_whole(const wn_package *package, const char *command) {
    if (package->source_path)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "%s has no " WN_SOURCE ", as after `wavenn strip`, and can only be run; %s the "
                   "package that it came from, and strip that again",
                   package->path, command);
}

wn_status wn_package_unquantised(wn_arena *arena, const wn_package *package,
                                 wn_unquantised *out_graphs) {
    const char *sha256 = package->manifest.unquantised_sha256;
    *out_graphs = (wn_unquantised){package->model.graph, package->model.graph};
    return sha256 ? wn_unquantised_load(arena, package->graphs, sha256, &package->model, out_graphs)
                  : WN_OK;
}

bool wn_is_package(const char *path) {
    return wn_folder_has(path, WN_MANIFEST) &&
           (wn_folder_has(path, WN_SOURCE) || wn_folder_has(path, WN_MODEL ".pb"));
}

bool wn_is_package_file(const char *name) {
    static const char *const names[] = {
        WN_MANIFEST,    WN_SOURCE,       WN_RUNTIMES,          WN_FIRST_MANIFEST,
        WN_MODEL ".pb", WN_MODEL ".bin", WN_UNQUANTISED ".pb", WN_UNQUANTISED ".bin"};
    for (size_t i = 0; i < WN_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}
