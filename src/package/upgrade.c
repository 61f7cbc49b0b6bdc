#include "package/upgrade.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "base/ending.h"
#include "base/libexec.h"
#include "base/mapping.h"
#include "base/process.h"

#define CONVERTER "wavenn-upgrade-1"

/* It replays a model of the largest size in minutes, on a board too. */
enum { MOST_SECONDS = 3600 };

/* A statically linked program names its worker, and the converter lies beside that. */
static wn_status find_converter(wn_arena *arena, const char *package, const char **out_path) {
    const char *worker = getenv("WAVENN_WORKER");
    char *copy;
    WN_TRY(wn_libexec_find(arena, CONVERTER, out_path));
    if (*out_path)
        return WN_OK;
    WN_NEED(copy = wn_arena_text(arena, worker ? worker : ""));
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/" CONVERTER, dirname(copy)));
    if (worker && *worker && wn_path_exists(*out_path))
        return WN_OK;
    return wn_fail(WAVENN_UNSUPPORTED,
                   "%s is of format 1, and " CONVERTER ", which reads that, is not installed "
                   "here; run `wavenn upgrade %s` where all of wavenn is",
                   package, package);
}

/* Its last step is the manifest. On failure it prints the error's code and message, and exits with
 * 1, or 2 for a mishap; but a host that ignores SIGCHLD learns no exit status. */
static wn_status outcome_of(const wn_process *converter, const char *folder) {
    if (wn_folder_has(folder, WN_MANIFEST))
        return WN_OK;
    char *message;
    long code = strtol(converter->text, &message, 10);
    if (converter->signal > 0)
        return wn_mishap(
            wn_fail(WAVENN_IO, CONVERTER " was ended by signal %d", converter->signal));
    if (code <= 0 || *message != ' ')
        return wn_mishap(wn_fail(WAVENN_IO, CONVERTER " failed%s%s", *converter->text ? ": " : "",
                                 converter->text));
    if (code == WAVENN_CHECKSUM)
        return wn_seal_broken("%s", message + 1);
    wn_status status = wn_fail((wavenn_code)code, "%s", message + 1);
    return converter->exit_status == 1 ? status : wn_mishap(status);
}

/* What goes wrong before the converter runs says nothing about the package. */
static wn_status run_converter(wn_arena *arena, const char *program, const char *path,
                               const char **out_folder) {
    wn_process converter;
    WN_TRY(wn_mishap(wn_hint(wn_folder_scratch(arena, out_folder), "set TMPDIR to another place")));
    const char *arguments[] = {program, path, *out_folder, NULL};
    WN_TRY(wn_mishap(wn_process_run(arena, &(wn_command){arguments}, MOST_SECONDS, &converter)));
    return outcome_of(&converter, *out_folder);
}

wn_status wn_package_convert(wn_arena *arena, const char *path, const char **out_folder) {
    const char *program;
    WN_TRY(find_converter(arena, path, &program));
    wn_status status = run_converter(arena, program, path, out_folder);
    return wn_is_mishap(status)
               ? wn_context(status, "%s is of format 1, and was not converted", path)
               : status;
}

bool wn_is_first_format_file(const char *name) {
    return strcmp(name, WN_MANIFEST) == 0 || strcmp(name, WN_SOURCE) == 0 ||
           strcmp(name, WN_RUNTIMES) == 0;
}

typedef struct {
    wn_arena arena;
    wn_paths added;
} additions;

/* A file of that name is an earlier upgrade's if it is the same, and else the user's. */
static wn_status add_file(additions *done, const char *from, const char *to) {
    wn_digest ours, theirs;
    if (!wn_path_exists(to)) {
        WN_APPEND(&done->arena, done->added.items, done->added.count, to);
        return wn_file_copy(from, to, false);
    }
    WN_TRY(wn_hash_file(from, &ours));
    WN_TRY(wn_hash_file(to, &theirs));
    return strcmp(ours.hex, theirs.hex) == 0
               ? WN_OK
               : wn_fail(WAVENN_INVALID, "format 2 needs the name of %s; move that file out", to);
}

/* All below `from` but the manifest. The folders are there already. */
static wn_status add_below(additions *done, const char *from, const char *to) {
    wn_paths entries;
    WN_TRY(wn_folder_list(&done->arena, from, &entries.items, &entries.count));
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i], *name = strrchr(entry, '/') + 1, *place;
        WN_NEED(place = wn_arena_printf(&done->arena, "%s/%s", to, name));
        if (wn_path_is_folder(entry))
            WN_TRY(add_below(done, entry, place));
        else if (strcmp(name, WN_MANIFEST) != 0)
            WN_TRY(add_file(done, entry, place));
    }
    return WN_OK;
}

/* Until the manifest is replaced, which is one step, the package is still of format 1. */
static wn_status add_files(additions *done, const wn_package *package) {
    const char *manifest, *kept, *fresh;
    WN_NEED(manifest = wn_arena_printf(&done->arena, "%s/" WN_MANIFEST, package->path));
    WN_NEED(kept = wn_arena_printf(&done->arena, "%s/" WN_FIRST_MANIFEST, package->path));
    WN_NEED(fresh = wn_arena_printf(&done->arena, "%s/" WN_MANIFEST, package->graphs));
    WN_TRY(add_below(done, package->graphs, package->path));
    WN_TRY(add_file(done, manifest, kept));
    return wn_file_copy(fresh, manifest, true);
}

/* Of two upgrades at once, the second finds nothing to do. */
static wn_status upgrade_locked(additions *done, const wn_package *package) {
    wn_manifest now;
    WN_TRY(wn_folder_lock(&done->arena, package->path));
    WN_TRY(wn_manifest_read(&done->arena, package->path, &now));
    if (now.version != 1)
        return WN_OK;
    wn_ending_hold(WN_HOLD_STEP);
    wn_status status = add_files(done, package);
    for (size_t i = 0; status && i < done->added.count; i++)
        wn_path_erase(done->added.items[i]);
    wn_ending_allow(WN_HOLD_STEP);
    return status;
}

wn_status wn_package_upgrade(const wn_package *package) {
    additions done = {0};
    wn_status status = package->is_converted ? upgrade_locked(&done, package) : WN_OK;
    wn_arena_release(&done.arena);
    return wn_context(status, "%s was not upgraded", package->path);
}

wn_status wn_package_drop_conversion(const wn_package *package) {
    return package->is_converted ? wn_path_remove(package->graphs) : WN_OK;
}
