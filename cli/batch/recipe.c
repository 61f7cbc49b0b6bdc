#include "batch/recipe.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/hasher.h"
#include "media/table.h"

static void add_bytes(wn_hasher *hasher, const void *bytes, size_t size) {
    sha256_update(hasher, size, bytes);
}

static void add_text(wn_hasher *hasher, const char *text) {
    add_bytes(hasher, text ? text : "", text ? strlen(text) + 1 : 1);
}

static wn_status add_file(wn_hasher *hasher, const char *path) {
    wn_digest digest;
    WN_TRY(wn_hash_file(path, &digest));
    add_text(hasher, digest.hex);
    return WN_OK;
}

/* Of a file, the bytes count and not the spelling. */
static bool names_file(const batch *all, const wn_flag *flag, const char *text) {
    bool is_path = flag->use || wn_is_among(flag->name, WN_WORDS("model", "labels"));
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        is_path |= text == all->outputs[i].given;
    return text && is_path && wn_path_exists(text);
}

static void add_value(wn_hasher *hasher, const batch *all, const wn_flag *flag) {
    if (flag->kind == WN_FLAG_SWITCH) {
        add_bytes(hasher, flag->target, sizeof(bool));
    } else if (flag->kind == WN_FLAG_INTEGER || flag->kind == WN_FLAG_NUMBER) {
        add_bytes(hasher, flag->target, sizeof(int64_t));
    } else if (flag->kind == WN_FLAG_TEXT) {
        const char *text = *(const char **)flag->target;
        add_text(hasher, names_file(all, flag, text) ? "/" : text);
    } else {
        const wn_words *words = flag->target;
        for (size_t i = 0; i < words->count; i++)
            add_text(hasher, words->items[i]);
    }
}

/* A model that cannot be read is for the command to report. */
static wn_status add_models(wn_hasher *hasher, wn_uses uses) {
    WN_SCRATCH(scratch);
    for (size_t i = 0; i < uses.count; i++) {
        wn_paths files = {0};
        if (uses.items[i].kind == WN_READS_MODEL)
            WN_TRY(wn_use_files(&scratch, uses.items[i], &files));
        for (size_t j = 0; j < files.count; j++)
            if (!wn_path_is_folder(files.items[j]))
                WN_TRY(wn_dismiss(add_file(hasher, files.items[j])));
    }
    return WN_OK;
}

/* Every flag counts but those that are known not to, so that a new one cannot be forgotten. */
wn_status batch_recipe(const batch *all, wn_digest *out_recipe) {
    const cli_call *call = all->call;
    wn_hasher hasher;
    sha256_init(&hasher);
    add_text(&hasher, WN_VERSION);
    add_text(&hasher, call->command->name);
    for (size_t i = 0; i < call->flags.count; i++) {
        const wn_flag *flag = &call->flags.items[i];
        if (wn_is_among(flag->name, WN_WORDS("force", "json", "help", "jobs", "resume", "threads",
                                             "evidence", "run-id", "watchdog", "deadline")))
            continue;
        add_text(&hasher, flag->name);
        add_value(&hasher, all, flag);
    }
    WN_TRY(add_models(&hasher, call->uses));
    *out_recipe = wn_hasher_finish(&hasher);
    return WN_OK;
}

wn_status batch_hash_audio(const batch *all, const batch_item *item, wn_digest *out_digest) {
    wn_digest *known = &all->items[item - all->items].audio;
    *out_digest = *known;
    if (!*known->hex)
        WN_TRY(wn_hash_file(item->path, out_digest));
    *known = *out_digest;
    return WN_OK;
}

wn_status batch_origin_of(const batch *all, const batch_item *item, batch_origin *out_origin) {
    char place[PATH_MAX];
    if (!realpath(item->path, place))
        return wn_fail_errno("cannot open %s", item->path);
    out_origin->place = wn_hash(place, strlen(place));
    WN_TRY(batch_hash_audio(all, item, &out_origin->audio));
    wn_hasher hasher;
    bool holds_paths = false;
    sha256_init(&hasher);
    add_text(&hasher, all->recipe.hex);
    add_text(&hasher, out_origin->audio.hex);
    if (item->companion)
        WN_TRY(add_file(&hasher, item->companion));
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        holds_paths |= all->outputs[i].given && all->outputs[i].holds_paths;
    for (size_t i = 0; holds_paths && i < BATCH_MOST_OUTPUTS; i++)
        add_text(&hasher, all->outputs[i].is_series ? item->outputs[i] : NULL);
    add_text(&hasher, holds_paths ? item->path : NULL);
    add_text(&hasher, holds_paths || item->companion ? item->id : NULL);
    out_origin->recipe = wn_hasher_finish(&hasher);
    return WN_OK;
}
