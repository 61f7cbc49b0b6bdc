/* The manifest and the source model. */
#include "package/package.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"

static const char FORMAT[] = "wavenn-package";

static wn_status locate(wn_arena *arena, const char *path, wn_package *package) {
    WN_NEED(package->path = wn_arena_text(arena, path));
    WN_NEED(package->source_path = wn_arena_printf(arena, "%s/%s", path, WN_SOURCE));
    WN_NEED(package->manifest_path = wn_arena_printf(arena, "%s/%s", path, WN_MANIFEST));
    return WN_OK;
}

static wn_status read_source(wn_arena *arena, wn_package *package) {
    WN_TRY(wn_file_read(arena, package->source_path, WN_LARGEST_PACKAGE_FILE, &package->source));
    wn_digest digest = wn_hash(package->source.data, package->source.size);
    if (strcmp(digest.hex, wn_field(package->manifest, "source_sha256")) != 0)
        return wn_seal_broken("%s is damaged or replaced: its checksum is not the manifest's",
                              package->source_path);
    return WN_OK;
}

wn_status wn_package_read(wn_arena *arena, const char *path, wn_package *out_package) {
    *out_package = (wn_package){0};
    WN_TRY(locate(arena, path, out_package));
    if (!wn_path_exists(path))
        return wn_fail(WAVENN_INVALID, "there is no package %s", path);
    if (!wn_path_exists(out_package->manifest_path))
        return wn_fail(WAVENN_INVALID,
                       "%s is not a package, which is a folder with a %s; make one with "
                       "`wavenn compile MODEL -o PKG`",
                       path, WN_MANIFEST);
    wn_status status =
        wn_sealed_read(arena, out_package->manifest_path, FORMAT, &out_package->manifest);
    if (!status)
        status = read_source(arena, out_package);
    if (wavenn_error_code(status) == WAVENN_UNSUPPORTED)
        return status;
    return wn_hint(status, "make the package again with `wavenn compile MODEL -o %s --force`",
                   path);
}

wn_status wn_package_make(wn_arena *arena, const char *path, json_t *manifest, wn_bytes source,
                          wn_package *out_package) {
    WN_TRY(locate(arena, path, out_package));
    out_package->manifest = manifest;
    out_package->source = source;
    WN_TRY(
        wn_json_set(manifest, "source_sha256", json_string(wn_hash(source.data, source.size).hex)));
    return wn_seal(manifest, FORMAT);
}

static wn_status write_into(wn_arena *arena, const char *folder, const wn_package *package,
                            wn_build *build) {
    wn_package draft = *package;
    WN_TRY(locate(arena, folder, &draft));
    WN_TRY(wn_folder_make(folder));
    WN_TRY(wn_file_write(draft.source_path, package->source.data, package->source.size, false));
    WN_TRY(wn_json_write(draft.manifest_path, package->manifest, false));
    return build ? wn_build_write(arena, &draft, build, false) : WN_OK;
}

wn_status wn_package_write(wn_arena *arena, const wn_package *package, wn_build *build,
                           bool force) {
    WN_TRY(wn_package_check_output(package->path, force));
    bool is_stored = false;
    if (build && !wn_path_is_link(package->path))
        WN_TRY(wn_build_seal(arena, package, build, &is_stored));
    wn_build *fresh = is_stored ? NULL : build;
    wn_paths kept;
    WN_TRY(wn_package_survivors(arena, package, fresh ? fresh->runtime_id : NULL, &kept));
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(wn_draft_begin(&draft, package->path, force));
    WN_TRY(wn_context(write_into(arena, draft.path, package, fresh), "%s was not made",
                      package->path));
    return wn_draft_publish_keeping(&draft, kept);
}

bool wn_is_package(const char *path) {
    return wn_folder_has(path, WN_MANIFEST) && wn_folder_has(path, WN_SOURCE);
}
