/* What stays when a package is made again in its place, and what forbids that. */
#include <string.h>

#include "package/package.h"

static const char SIMULATOR[] = "simulator-";

static bool is_package_file(const char *name) {
    return !strcmp(name, WN_MANIFEST) || !strcmp(name, WN_SOURCE) || !strcmp(name, WN_RUNTIMES);
}

wn_status wn_package_hidden_files(wn_arena *arena, const char *path,
                                  bool (*is_own)(const char *name), wn_paths *out_kept) {
    WN_TRY(wn_folder_others(arena, path, is_own, out_kept));
    for (size_t i = 0; i < out_kept->count; i++)
        if (out_kept->items[i][0] != '.')
            return wn_fail(WAVENN_INVALID,
                           "%s/%s is no part of a package; --force replaces only a package, so "
                           "move that out or choose another name",
                           path, out_kept->items[i]);
    return WN_OK;
}

wn_status wn_package_check_output(const char *path, bool force) {
    WN_SCRATCH(scratch);
    wn_paths kept;
    WN_TRY(wn_output_check(path, force));
    if (wn_path_exists(path) && !wn_is_package(path))
        return wn_fail(WAVENN_INVALID,
                       "%s is not a package; --force replaces only a package, so choose another "
                       "name",
                       path);
    return wn_package_hidden_files(&scratch, path, is_package_file, &kept);
}

static wn_status build_fits(const wn_package *package, const char *runtime_id, bool *out_fits) {
    WN_SCRATCH(scratch);
    wn_build build;
    wn_status misfit = wn_build_read(&scratch, package, runtime_id, &build);
    *out_fits = !misfit;
    return wn_dismiss(misfit);
}

/* Any machine can make a simulator's build again, but a board's takes that board. */
static wn_status check_droppable(const wn_package *package, const char *folder, const char *id,
                                 bool is_remade) {
    WN_SCRATCH(scratch);
    wn_paths others;
    if (!is_remade && strncmp(id, SIMULATOR, strlen(SIMULATOR)) != 0)
        return wn_fail(WAVENN_INVALID,
                       "%s is a board's build that does not fit the new %s, and --force does not "
                       "delete it; remove that folder or choose another name",
                       folder, package->path);
    WN_TRY(wn_folder_others(&scratch, folder, wn_is_build_file, &others));
    if (others.count)
        return wn_fail(WAVENN_INVALID,
                       "%s/%s is no part of a build, and would go with the old one; move it out or "
                       "choose another name",
                       folder, others.items[0]);
    return WN_OK;
}

static wn_status keep_runtime(wn_arena *arena, const wn_package *package, const char *id,
                              const char *remade_id, wn_paths *kept) {
    const char *name, *folder;
    WN_NEED(name = wn_arena_printf(arena, WN_RUNTIMES "/%s", id));
    WN_NEED(folder = wn_arena_printf(arena, "%s/%s", package->path, name));
    bool is_remade = remade_id && strcmp(id, remade_id) == 0;
    bool stays = id[0] == '.' || !wn_path_is_folder(folder);
    if (!stays && !is_remade)
        WN_TRY(build_fits(package, id, &stays));
    if (!stays)
        return check_droppable(package, folder, id, is_remade);
    WN_APPEND(arena, kept->items, kept->count, name);
    return WN_OK;
}

wn_status wn_package_survivors(wn_arena *arena, const wn_package *package, const char *remade_id,
                               wn_paths *out_kept) {
    const char *runtimes;
    wn_paths ids = {0};
    WN_TRY(wn_package_hidden_files(arena, package->path, is_package_file, out_kept));
    WN_NEED(runtimes = wn_arena_printf(arena, "%s/" WN_RUNTIMES, package->path));
    if (wn_path_is_link(package->path))
        return WN_OK;
    if (wn_path_is_link(runtimes))
        return wn_fail(WAVENN_INVALID,
                       "%s is a link, whose builds --force can neither keep nor delete; remove it "
                       "or choose another name",
                       runtimes);
    WN_TRY(wn_folder_others(arena, runtimes, NULL, &ids));
    for (size_t i = 0; i < ids.count; i++)
        WN_TRY(keep_runtime(arena, package, ids.items[i], remade_id, out_kept));
    return WN_OK;
}
