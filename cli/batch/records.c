#include "batch/records.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/ending.h"
#include "base/path.h"
#include "batch/recipe.h"
#include "folders.h"
#include "package/seal.h"

/* One output of one item. */
typedef struct {
    const char *path, *record;
    wn_paths older;
    wn_draft draft;
    wn_paths made; /* in the draft */
    const char *new_record;
} part;

typedef struct {
    wn_arena arena;
    part items[BATCH_MOST_OUTPUTS];
    size_t count;
    batch_origin origin;
} parts;

static void release_parts(parts *all) {
    for (size_t i = 0; i < all->count; i++)
        wn_draft_discard(&all->items[i].draft);
    wn_arena_release(&all->arena);
}

wn_status batch_use_output(batch *all, const batch_item *item, const char *path) {
    wn_uses *uses = &all->call->uses;
    WN_TRY(cli_use(all->call, WN_WRITES_FILE, path));
    uses->items[uses->count - 1].may_exist = all->resume && !item->is_direct;
    return WN_OK;
}

static bool can_resume(const batch *all) {
    bool has_records = false;
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        has_records |= all->outputs[i].given && wn_folder_has(all->outputs[i].given, BATCH_RECORDS);
    return has_records && all->is_many && !all->resume && !all->call->force;
}

wn_status batch_check(batch *all) {
    wn_status refusal = cli_execution_check(all->call, all->execution);
    return wavenn_error_code(refusal) == WAVENN_INVALID && can_resume(all)
               ? wn_hint(refusal, "--resume goes on from the earlier run")
               : refusal;
}

static bool is_record(const char *name) {
    return name[0] != '.';
}

/* A draft is locked for as long as its process lives. */
static wn_status remove_dead_drafts(const char *folder) {
    WN_SCRATCH(scratch);
    wn_paths names;
    WN_TRY(wn_folder_others(&scratch, folder, is_record, &names));
    for (size_t i = 0; i < names.count; i++) {
        const char *path;
        WN_NEED(path = wn_arena_printf(&scratch, "%s/%s", folder, names.items[i]));
        int draft = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (draft < 0)
            continue;
        if (wn_folder_has(path, "draft") && flock(draft, LOCK_EX | LOCK_NB) == 0)
            wn_path_erase(path);
        close(draft);
    }
    return WN_OK;
}

wn_status batch_records_open(batch *all) {
    wn_arena *arena = &all->call->arena;
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++) {
        const char *folder;
        if (!all->outputs[i].given)
            continue;
        if (!*all->recipe.hex)
            WN_TRY(batch_recipe(all, &all->recipe));
        WN_NEED(folder = wn_arena_printf(arena, "%s/" BATCH_RECORDS, all->outputs[i].given));
        WN_TRY(cli_remove_if_empty(arena, folder));
        WN_TRY(remove_dead_drafts(folder));
    }
    return WN_OK;
}

static wn_status list_parts(const batch *all, const batch_item *item, parts *out) {
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++) {
        const batch_output *output = &all->outputs[i];
        if (!output->given)
            continue;
        part *next = &out->items[out->count++];
        const char *key;
        next->path = item->outputs[i];
        WN_NEED(key = wn_arena_printf(&out->arena, "%s %s%s", output->flag, item->relative,
                                      wn_path_ending(next->path)));
        WN_NEED(next->record = wn_arena_printf(&out->arena, "%s/" BATCH_RECORDS "/%s.json",
                                               output->given, wn_hash(key, strlen(key)).hex));
        next->older =
            output->is_series ? item->older : (wn_paths){&next->path, wn_path_exists(next->path)};
    }
    return WN_OK;
}

/* Of a file's name and its bytes. */
static wn_status mark_of(wn_arena *arena, const char *path, wn_digest *out_mark) {
    const char *both;
    WN_TRY(wn_hash_file(path, out_mark));
    WN_NEED(both = wn_arena_printf(arena, "%s %s", out_mark->hex, wn_path_name(path)));
    *out_mark = wn_hash(both, strlen(both));
    return WN_OK;
}

static const wn_format record_format = {"wavenn-batch-record", 1};

/* Gives the result if the part is done. Unless `force`, it refuses files that are not those of its
 * record, as they may be someone's work, and those of another recording with the same name. */
static wn_status examine(parts *own, const part *output, bool force, json_t **out_result) {
    json_t *record = NULL;
    wn_status unreadable = wn_sealed_read(&own->arena, output->record, record_format, &record);
    record = unreadable ? NULL : record;
    WN_TRY(wn_dismiss(unreadable));
    bool is_same = !strcmp(wn_field(record, "audio"), own->origin.audio.hex) ||
                   !strcmp(wn_field(record, "place"), own->origin.place.hex);
    const json_t *marks = is_same ? json_object_get(record, "files") : NULL;
    bool is_done = !strcmp(wn_field(record, "recipe"), own->origin.recipe.hex) &&
                   json_object_size(marks) == output->older.count;
    for (size_t i = 0; i < output->older.count; i++) {
        wn_digest mark;
        WN_TRY(mark_of(&own->arena, output->older.items[i], &mark));
        if (json_object_get(marks, mark.hex))
            continue;
        if (!force)
            return wn_fail(WAVENN_INVALID,
                           "%s exists, and is not as a batch left it for this recording; move it, "
                           "or add --force",
                           output->older.items[i]);
        is_done = false;
    }
    *out_result = is_done ? json_object_get(record, "result") : NULL;
    return WN_OK;
}

static wn_status find_result(const batch *all, parts *own, json_t **out_result) {
    bool is_done = all->resume;
    for (size_t i = 0; i < own->count && (all->resume || !all->call->force); i++) {
        WN_TRY(examine(own, &own->items[i], all->call->force, out_result));
        is_done &= *out_result != NULL;
    }
    *out_result = is_done ? *out_result : NULL;
    return WN_OK;
}

static wn_status begin_draft(wn_arena *arena, part *output, const char **out_path) {
    wn_draft *draft = &output->draft;
    char *records;
    WN_NEED(records = wn_arena_text(arena, output->record));
    WN_TRY(wn_folder_make(dirname(records)));
    WN_TRY(wn_draft_begin(draft, output->record, true));
    WN_TRY(wn_folder_lock(arena, draft->holder));
    WN_TRY(wn_folder_make(draft->path));
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/%s", draft->path, wn_path_name(output->path)));
    return WN_OK;
}

/* A message names where a file was to go, and not its draft. */
static wn_status with_final_paths(wn_status failure, const parts *own) {
    for (const part *output = own->items; failure && output < own->items + own->count; output++) {
        const char *message = wavenn_error_message(failure);
        const char *found = strstr(message, output->draft.path);
        if (!found)
            continue;
        wn_status plain = wn_fail(wavenn_error_code(failure), "%.*s%.*s%s", (int)(found - message),
                                  message, (int)(wn_path_name(output->path) - output->path - 1),
                                  output->path, found + strlen(output->draft.path));
        wavenn_error_free(failure);
        failure = plain;
    }
    return failure;
}

static wn_status write_record(parts *own, part *output, json_t *result) {
    const batch_origin *origin = &own->origin;
    json_auto_t *record =
        json_pack("{ss ss ss s{} sO}", "recipe", origin->recipe.hex, "audio", origin->audio.hex,
                  "place", origin->place.hex, "files", "result", result);
    WN_NEED(record);
    WN_TRY(wn_folder_others(&own->arena, output->draft.path, NULL, &output->made));
    for (size_t i = 0; i < output->made.count; i++) {
        const char **path = &output->made.items[i];
        wn_digest mark;
        WN_NEED(*path = wn_arena_printf(&own->arena, "%s/%s", output->draft.path, *path));
        WN_TRY(mark_of(&own->arena, *path, &mark));
        WN_TRY(wn_json_set(json_object_get(record, "files"), mark.hex, json_true()));
    }
    WN_TRY(wn_seal(record, record_format));
    WN_NEED(output->new_record = wn_arena_printf(&own->arena, "%s/record", output->draft.holder));
    return wn_json_write(output->new_record, record, false);
}

wn_status batch_remove_older(wn_paths older) {
    for (size_t i = 0; i < older.count; i++)
        if (unlink(older.items[i]) != 0)
            return wn_fail_errno("cannot replace %s", older.items[i]);
    return WN_OK;
}

/* In this order, so that wherever it is killed, each file that exists is one of its record's. */
static wn_status publish(wn_arena *arena, const part *output, bool force) {
    WN_TRY(batch_remove_older(output->older));
    if (rename(output->new_record, output->record) != 0)
        return wn_fail_errno("cannot write %s", output->record);
    for (size_t i = 0; i < output->made.count; i++) {
        const char *made = output->made.items[i], *path;
        int folder = (int)(wn_path_name(output->path) - output->path);
        WN_NEED(path = wn_arena_printf(arena, "%.*s%s", folder, output->path, wn_path_name(made)));
        WN_TRY(wn_output_check(path, force));
        if (rename(made, path) != 0)
            return wn_fail_errno("cannot write %s", path);
    }
    return WN_OK;
}

static wn_status make_outputs(batch *all, const batch_item *item, parts *own, json_t *result) {
    const char *drafts[BATCH_MOST_OUTPUTS] = {0};
    for (size_t i = 0, next = 0; i < BATCH_MOST_OUTPUTS; i++)
        if (all->outputs[i].given)
            WN_TRY(begin_draft(&own->arena, &own->items[next++], &drafts[i]));
    WN_TRY(with_final_paths(all->work(all->context, item, drafts, json_object_get(result, "entry")),
                            own));
    for (size_t i = 0; i < own->count; i++)
        WN_TRY(write_record(own, &own->items[i], result));
    wn_status status = WN_OK;
    wn_ending_hold(WN_HOLD_STEP);
    for (size_t i = 0; !status && i < own->count; i++)
        status = publish(&own->arena, &own->items[i], all->call->force);
    wn_ending_allow(WN_HOLD_STEP);
    return status;
}

wn_status batch_records_work(batch *all, const batch_item *item, json_t *result) {
    WN_SCOPED(release_parts) parts own = {0};
    json_t *earlier = NULL;
    WN_TRY(list_parts(all, item, &own));
    if (own.count)
        WN_TRY(batch_origin_of(all, item, &own.origin));
    WN_TRY(find_result(all, &own, &earlier));
    if (!earlier)
        return make_outputs(all, item, &own, result);
    WN_NEED(json_object_update(result, earlier) == 0);
    return wn_json_set(json_object_get(result, "entry"), "resumed", json_true());
}
