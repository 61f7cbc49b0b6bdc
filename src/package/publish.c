#include "package/publish.h"

#include <string.h>

#include "package/upgrade.h"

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

/* In a package of format 1, a model.bin is the user's. */
static wn_status hidden_files(wn_arena *arena, const char *path, wn_paths *out_kept) {
    WN_SCRATCH(scratch);
    wn_manifest old;
    wn_status damage = wn_manifest_read(&scratch, path, &old);
    bool is_first = !damage && old.version == 1;
    WN_TRY(wn_dismiss(damage));
    return wn_package_hidden_files(
        arena, path, is_first ? wn_is_first_format_file : wn_is_package_file, out_kept);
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
    return hidden_files(&scratch, path, &kept);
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
    if (!is_remade && !wn_is_simulator_build(id))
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
                              wn_paths remade, wn_paths *kept) {
    const char *name, *folder;
    WN_NEED(name = wn_arena_printf(arena, WN_RUNTIMES "/%s", id));
    WN_NEED(folder = wn_arena_printf(arena, "%s/%s", package->path, name));
    bool is_remade = false;
    for (size_t i = 0; i < remade.count; i++)
        is_remade |= strcmp(id, remade.items[i]) == 0;
    bool stays = id[0] == '.' || !wn_path_is_folder(folder);
    if (!stays && !is_remade)
        WN_TRY(build_fits(package, id, &stays));
    if (!stays)
        return check_droppable(package, folder, id, is_remade);
    WN_APPEND(arena, kept->items, kept->count, name);
    return WN_OK;
}

wn_status wn_package_survivors(wn_arena *arena, const wn_package *package, wn_paths remade,
                               wn_paths *out_kept) {
    const char *runtimes;
    wn_paths ids = {0};
    WN_TRY(hidden_files(arena, package->path, out_kept));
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
        WN_TRY(keep_runtime(arena, package, ids.items[i], remade, out_kept));
    return WN_OK;
}

/* A build of format 1 was recorded in other words, so its NBGs decide. */
static bool is_same_build(const wn_build *stored, const wn_build *fresh) {
    bool same = stored->is_upgraded ? stored->nbg_count == fresh->nbg_count
                                    : strcmp(stored->seal, fresh->seal) == 0;
    for (size_t i = 0; same && i < stored->nbg_count; i++)
        same = strcmp(stored->nbgs[i].sha256.hex, fresh->nbgs[i].sha256.hex) == 0;
    return same;
}

/* If the package holds the same build, and it is sound, `build` becomes that one. */
static wn_status adopt_stored(wn_arena *arena, const wn_package *package, wn_build *build,
                              bool *out_is_stored) {
    WN_SCRATCH(scratch);
    wn_build stored;
    wn_program *program;
    wn_status misfit = wn_build_read(arena, package, build->runtime_id, &stored);
    if (!misfit)
        misfit = wn_build_program(&scratch, package, &stored, true, &program);
    *out_is_stored = !misfit && is_same_build(&stored, build);
    if (*out_is_stored)
        *build = stored;
    return wn_dismiss(misfit);
}

wn_status wn_package_publish(wn_arena *arena, const wn_package *package, wn_draft *draft,
                             const wn_program *program, wn_build *build) {
    wn_package in_place = *package;
    in_place.graphs = package->path;
    const char *folder = NULL;
    bool is_stored = false;
    WN_TRY(wn_package_check_output(package->path, draft->force));
    if (build) {
        WN_TRY(wn_build_program_folder(arena, package, build, &folder));
        WN_TRY(wn_context(wn_build_write(arena, package, program, folder, build), "%s was not made",
                          package->path));
    }
    if (build && !wn_path_is_link(package->path))
        WN_TRY(adopt_stored(arena, &in_place, build, &is_stored));
    if (is_stored)
        WN_TRY(wn_path_remove(folder));
    wn_paths kept, remade = build && !is_stored ? (wn_paths){&build->runtime_id, 1} : (wn_paths){0};
    WN_TRY(wn_package_survivors(arena, package, remade, &kept));
    return wn_draft_publish_keeping(draft, kept);
}

/* To compare a build takes its files. They go to a scratch folder, as the package may be read-only.
 */
static wn_status find_stored(wn_arena *arena, const wn_package *package, const wn_program *program,
                             wn_build *build, bool *out_is_stored) {
    WN_SCRATCH(scratch);
    const char *folder;
    WN_TRY(wn_folder_scratch(&scratch, &folder));
    WN_TRY(wn_build_write(arena, package, program, folder, build));
    return adopt_stored(arena, package, build, out_is_stored);
}

wn_status wn_build_publish(wn_arena *arena, const wn_package *package, const wn_program *program,
                           wn_build *build, bool force) {
    bool exists = wn_build_exists(package, build->runtime_id), is_stored = false;
    if (exists)
        WN_TRY(find_stored(arena, package, program, build, &is_stored));
    if (is_stored)
        return WN_OK;
    if (exists && !force)
        return wn_fail(WAVENN_INVALID,
                       "%s already holds another build for this runtime; pass --force to replace "
                       "it and its receipt",
                       package->path);
    const char *runtimes, *folder;
    wn_paths others;
    WN_NEED(runtimes = wn_arena_printf(arena, "%s/" WN_RUNTIMES, package->path));
    WN_NEED(folder = wn_arena_printf(arena, "%s/%s", runtimes, build->runtime_id));
    WN_TRY(wn_folder_make(runtimes));
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(wn_draft_begin(&draft, folder, force));
    WN_TRY(wn_build_write(arena, package, program, draft.path, build));
    WN_TRY(wn_package_upgrade(package));
    WN_TRY(wn_folder_others(arena, folder, wn_is_build_file, &others));
    return wn_draft_publish_keeping(&draft, others);
}
