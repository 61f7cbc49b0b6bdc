/* The recordings that operands stand for, and the files that each of them is to give. */
#include "batch/batch.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "batch/records.h"
#include "folders.h"
#include "live.h"
#include "media/labels.h"
#include "media/recording.h"

enum { SERIES_DIGITS = 4 };

#define SERIES_ENDING ".wav"

wn_flag batch_flags(batch *all) {
    const wn_flag flags[WN_COUNT(all->flags)] = {
        {"jobs", WN_FLAG_INTEGER, &all->jobs, "N", "recordings at a time (default: one a core)",
         'j'},
        {"resume", WN_FLAG_SWITCH, &all->resume, NULL, "keep what an earlier run has finished"}};
    memcpy(all->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, all->flags};
}

static wn_status add_item(batch *all, const char *path, const char *relative) {
    struct stat info;
    bool is_standard = strcmp(path, "-") == 0;
    batch_item item = {path, is_standard ? WN_LABELS_STDIN : relative,
                       .bytes = 1 + (stat(path, &info) == 0 ? (double)info.st_size : 0),
                       .is_direct = !all->is_many || is_standard || cli_live_source(path).exists};
    WN_APPEND(&all->call->arena, all->items, all->count, item);
    return WN_OK;
}

static bool is_any(const char *path) {
    return path;
}

/* Audio that a batch has written is left out of the next one. Any other audio in its place is the
 * user's, and may neither be left out nor replaced. */
static wn_status check_apart(const batch_output *output, const char *folder, const char *resolved,
                             wn_paths found, const char **out_spared) {
    char own[PATH_MAX];
    bool is_audio = !output->ending || !strcmp(output->ending, SERIES_ENDING);
    if (!output->given || !is_audio || !realpath(output->given, own))
        return WN_OK;
    *out_spared = output->given;
    bool is_mixed = strcmp(own, resolved) == 0;
    for (size_t i = 0; i < found.count && !is_mixed && !wn_folder_has(own, BATCH_RECORDS); i++)
        is_mixed = wn_recording_has_ending(found.items[i]) &&
                   cli_is_spared(found.items[i], folder, (wn_words){out_spared, 1});
    return is_mixed
               ? wn_fail(WAVENN_USAGE, "%s holds recordings that are read; write to another folder",
                         output->given)
               : WN_OK;
}

/* Beside other operands, a folder keeps its own name in the outputs. */
static wn_status add_folder(batch *all, const char *folder, bool is_named) {
    cli_call *call = all->call;
    const char *spared[BATCH_MOST_OUTPUTS] = {0};
    char own[PATH_MAX] = "";
    wn_paths found = {0};
    size_t before = all->count, others = 0, length = strlen(folder);
    WN_TRY(wn_folder_walk(&call->arena, folder, is_any, &found));
    if (!realpath(folder, own))
        return wn_fail_errno("cannot read the folder %s", folder);
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        WN_TRY(check_apart(&all->outputs[i], folder, own, found, &spared[i]));
    while (length && folder[length - 1] == '/')
        length--;
    for (size_t i = 0; i < found.count; i++) {
        const char *path = found.items[i], *relative = path + length + strspn(path + length, "/");
        if (cli_is_spared(path, folder, (wn_words){spared, BATCH_MOST_OUTPUTS}))
            continue;
        if (!wn_recording_has_ending(path) || cli_live_source(path).exists) {
            others++;
            continue;
        }
        if (is_named)
            WN_NEED(relative = wn_arena_printf(&call->arena, "%s/%s", wn_path_name(own), relative));
        WN_TRY(add_item(all, path, relative));
        WN_TRY(cli_use(call, WN_READS_FILE, path));
    }
    if (all->count == before)
        return wn_fail(WAVENN_INVALID, "%s holds no WAV, FLAC or other audio file", folder);
    if (others)
        wn_notice(&call->reporter, "%s: %zu file%s left out, by an ending that is not audio's",
                  folder, others, others > 1 ? "s are" : " is");
    return WN_OK;
}

/* The keys are paths, which need not be UTF-8. */
static wn_status count_in(json_t *counts, const char *key) {
    json_int_t before = json_integer_value(json_object_get(counts, key));
    WN_NEED(json_object_set_new_nocheck(counts, key, json_integer(before + 1)) == 0);
    return WN_OK;
}

static bool is_shared(const json_t *counts, const char *key) {
    return json_integer_value(json_object_get(counts, key)) > 1;
}

/* A path keeps its ending if another differs only in that. */
static wn_status drop_endings(wn_arena *arena, wn_paths paths) {
    json_auto_t *counts = json_object();
    const char **bare;
    WN_NEW(arena, bare, paths.count);
    for (size_t i = 0; i < paths.count; i++) {
        int length = (int)(wn_path_ending(paths.items[i]) - paths.items[i]);
        WN_NEED(bare[i] = wn_arena_printf(arena, "%.*s", length, paths.items[i]));
        WN_TRY(count_in(counts, bare[i]));
    }
    for (size_t i = 0; i < paths.count; i++)
        paths.items[i] = is_shared(counts, bare[i]) ? paths.items[i] : bare[i];
    return WN_OK;
}

/* The length of the folders that all paths start with. */
static size_t common_folders(const batch *all) {
    const char *first = all->items[0].path;
    size_t length = (size_t)(wn_path_name(first) - first);
    for (size_t i = 1; i < all->count; i++)
        while (length &&
               (first[length - 1] != '/' || strncmp(first, all->items[i].path, length) != 0))
            length--;
    return length;
}

static wn_status name_items(batch *all) {
    size_t common = common_folders(all);
    wn_arena *arena = &all->call->arena;
    json_auto_t *relatives = json_object(), *stems = json_object();
    wn_paths names = {.count = all->count}, ids = names;
    WN_NEW(arena, names.items, all->count);
    WN_NEW(arena, ids.items, all->count);
    for (size_t i = 0; i < all->count; i++) {
        WN_NEED(all->items[i].id = wn_path_stem(arena, all->items[i].relative));
        WN_TRY(count_in(stems, all->items[i].id));
        WN_TRY(count_in(relatives, names.items[i] = all->items[i].relative));
    }
    for (size_t i = 0; i < all->count; i++)
        ids.items[i] =
            is_shared(relatives, names.items[i]) ? all->items[i].path + common : names.items[i];
    WN_TRY(drop_endings(arena, names));
    WN_TRY(drop_endings(arena, ids));
    for (size_t i = 0; i < all->count; i++) {
        all->items[i].name = names.items[i];
        if (is_shared(stems, all->items[i].id))
            all->items[i].id = ids.items[i];
    }
    return WN_OK;
}

const char *batch_series_path(wn_arena *arena, const char *start, size_t number) {
    return wn_arena_printf(arena, "%s-%0*zu" SERIES_ENDING, start, SERIES_DIGITS, number);
}

/* The length of what comes before its number, or 0 if it is of no series. */
static size_t series_start(const char *path) {
    const char *dash = strrchr(wn_path_name(path), '-');
    size_t digits = dash ? strspn(dash + 1, "0123456789") : 0;
    bool is_padded = digits == SERIES_DIGITS || (digits > SERIES_DIGITS && dash[1] != '0');
    return is_padded && !strcmp(dash + 1 + digits, SERIES_ENDING) ? (size_t)(dash - path) : 0;
}

/* `owners` gives the number of the item for each start. */
static wn_status find_older(batch *all, const char *folder, const json_t *owners) {
    wn_arena *arena = &all->call->arena;
    wn_paths files;
    WN_TRY(wn_folder_list(arena, folder, &files.items, &files.count));
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i];
        const json_t *owner = json_object_getn(owners, path, series_start(path));
        if (!owner)
            continue;
        batch_item *item = &all->items[json_integer_value(owner)];
        WN_APPEND(arena, item->older.items, item->older.count, path);
        WN_TRY(batch_use_output(all, item, path));
    }
    return WN_OK;
}

/* How many files a series will have is not known, so its first stands for the new ones. */
static wn_status use_series(batch *all, size_t which) {
    wn_arena *arena = &all->call->arena;
    json_auto_t *owners = json_object(), *folders = json_object();
    for (size_t i = 0; i < all->count; i++) {
        const char *start = all->items[i].outputs[which], *first, *folder;
        WN_NEED(first = batch_series_path(arena, start, 1));
        WN_NEED(folder =
                    wn_arena_printf(arena, "%.*s", (int)(wn_path_name(start) - start - 1), start));
        if (json_object_get(owners, start) || !wn_path_exists(first))
            WN_TRY(batch_use_output(all, &all->items[i], first));
        WN_NEED(json_object_set_new_nocheck(owners, start, json_integer((json_int_t)i)) == 0);
        WN_TRY(count_in(folders, folder));
    }
    const char *folder;
    json_t *unused;
    json_object_foreach (folders, folder, unused)
        WN_TRY(find_older(all, *folder ? folder : "/", owners));
    for (size_t i = 0; i < all->count * BATCH_MOST_OUTPUTS; i++) {
        const char *path = all->items[i / BATCH_MOST_OUTPUTS].outputs[i % BATCH_MOST_OUTPUTS];
        if (path && i % BATCH_MOST_OUTPUTS != which &&
            json_object_getn(owners, path, series_start(path)))
            return wn_fail(WAVENN_USAGE, "%s could be a segment too; give --%s its own folder",
                           path, all->outputs[which].flag);
    }
    return WN_OK;
}

static wn_status place_in_folder(batch *all, size_t which, batch_item *item) {
    const batch_output *output = &all->outputs[which];
    wn_arena *arena = &all->call->arena;
    size_t length = strlen(output->given);
    char *parent;
    while (length && output->given[length - 1] == '/')
        length--;
    WN_NEED(item->outputs[which] =
                wn_arena_printf(arena, "%.*s/%s%s", (int)length, output->given,
                                output->ending ? item->name : item->relative,
                                output->ending && !output->is_series ? output->ending : ""));
    WN_NEED(parent = wn_arena_text(arena, item->outputs[which]));
    return cli_make_folder(arena, dirname(parent));
}

static wn_status place_output(batch *all, size_t which) {
    const batch_output *output = &all->outputs[which];
    const char *given = output->given, *dashes = output->ending ? "--" : "";
    if (!*given || !strcmp(given, "-"))
        return wn_fail(WAVENN_USAGE, "%s%s needs a path", dashes, output->flag);
    bool is_folder =
        all->is_many || output->is_series || wn_path_is_folder(given) || !*wn_path_name(given);
    bool names_file = wn_path_exists(given) || wn_recording_has_ending(given) ||
                      (output->ending && wn_path_ends_in(given, output->ending));
    const char *reason = output->is_series ? ""
                         : all->resume     ? "with --resume, "
                                           : "with several recordings, ";
    if (is_folder && names_file && !wn_path_is_folder(given))
        return wn_fail(WAVENN_USAGE, "%s%s%s names a folder, and not %s", reason, dashes,
                       output->flag, given);
    for (batch_item *item = all->items; item < all->items + all->count; item++) {
        item->outputs[which] = given;
        if (is_folder)
            WN_TRY(place_in_folder(all, which, item));
        if (!output->is_series)
            WN_TRY(batch_use_output(all, item, item->outputs[which]));
    }
    return WN_OK;
}

wn_status batch_plan(batch *all, wn_words operands) {
    if (all->jobs < 0 || all->jobs > BATCH_MOST_JOBS)
        return wn_fail(WAVENN_USAGE, "--jobs is from 1 to %d", BATCH_MOST_JOBS);
    all->is_many |= all->resume || operands.count > 1 || wn_path_is_folder(operands.items[0]);
    for (size_t i = 0; i < operands.count; i++) {
        const char *path = operands.items[i];
        WN_TRY(strcmp(path, "-") != 0 && wn_path_is_folder(path)
                   ? add_folder(all, path, operands.count > 1)
                   : add_item(all, path, wn_path_name(path)));
    }
    WN_TRY(name_items(all));
    bool has_outputs = false;
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        if (all->outputs[i].given) {
            has_outputs = true;
            WN_TRY(place_output(all, i));
        }
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        if (all->outputs[i].given && all->outputs[i].is_series)
            WN_TRY(use_series(all, i));
    if (all->resume && !has_outputs)
        return wn_fail(WAVENN_USAGE,
                       "--resume goes on from a folder of outputs, and none is named");
    return WN_OK;
}
