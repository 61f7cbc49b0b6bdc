#include "device/phase.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "device/health.h"
#include "device/worker.h"

enum { FORMAT = 1, READABLE_NAME = 48, MOST_PHASES = 999999 };
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@"

static wn_status find_folder(wn_arena *arena, wn_phase *phase) {
    char name[READABLE_NAME + 1] = {0};
    for (size_t i = 0; i < READABLE_NAME && phase->device[i]; i++)
        name[i] = strchr(PLAIN_CHARACTERS, phase->device[i]) ? phase->device[i] : '-';
    const char *inside = wn_arena_printf(arena, "phases/%s-%.8s", name,
                                         wn_hash(phase->device, strlen(phase->device)).hex);
    WN_NEED(inside);
    WN_TRY(wn_home_path(arena, inside, &phase->folder));
    return wn_folder_make(phase->folder);
}

static void close_lock(void *descriptor) {
    close(*(int *)descriptor);
}

/* The kernel drops the lock with its holder, however that ends. */
static wn_status try_lock(wn_arena *arena, wn_phase *phase) {
    const char *path = wn_arena_printf(arena, "%s/.lock", phase->folder);
    int *descriptor = NULL;
    WN_NEED(path);
    WN_NEW(arena, descriptor, 1);
    *descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*descriptor < 0)
        return wn_fail_errno("cannot open %s", path);
    WN_TRY(wn_arena_defer(arena, close_lock, descriptor));
    phase->is_locked = flock(*descriptor, LOCK_EX | LOCK_NB) == 0;
    return phase->is_locked || errno == EWOULDBLOCK ? WN_OK : wn_fail_errno("cannot lock %s", path);
}

static wn_status find_newest(wn_arena *arena, wn_phase *phase) {
    const char **paths = NULL;
    size_t count = 0;
    WN_TRY(wn_folder_list(arena, phase->folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        long number = strtol(strrchr(paths[i], '/') + 1, &end, 10);
        if (strcmp(end, ".json") == 0 && number > phase->number && number <= MOST_PHASES) {
            phase->number = (int)number;
            phase->path = paths[i];
        }
    }
    return WN_OK;
}

wn_status wn_phase_open(wn_arena *arena, const char *device, wn_phase *out_phase) {
    *out_phase = (wn_phase){device};
    WN_TRY(find_folder(arena, out_phase));
    WN_TRY(try_lock(arena, out_phase));
    return find_newest(arena, out_phase);
}

wn_status wn_phase_hint(const wn_phase *phase, wn_status status) {
    bool is_plain = !phase->device[strspn(phase->device, PLAIN_CHARACTERS ":-")];
    return wn_hint(status,
                   "check the board, then run `wavenn phase start --device %s --reason TEXT`",
                   is_plain ? phase->device : "DEVICE");
}

static wn_status refusal(const wn_phase *phase, wn_status status) {
    return wn_classify(wn_phase_hint(phase, status), WN_PREFLIGHT_REJECTED);
}

static void release_recent(void *record) {
    wn_arena_release(&((wn_phase_record *)record)->recent);
}

static wn_status create_record(wn_arena *arena, wn_phase_record **out_record) {
    WN_NEW(arena, *out_record, 1);
    return wn_arena_defer(arena, release_recent, *out_record);
}

static wn_status read_record(wn_arena *arena, const char *path, wn_phase_record *r) {
    json_t *json, *profile, *snapshot, *product_id = NULL;
    json_int_t clean_runs = 0;
    json_error_t error;
    const char *state = NULL;
    int format = 0, uses_ignore_list = 0;
    WN_TRY(wn_json_read(arena, path, &json));
    if (json_unpack_ex(json, &error, 0, "{si ss ss ss ss so so sb so sI so}", "format", &format,
                       "state", &state, "reason", &r->reason, "started", &r->started, "halt_reason",
                       &r->halt_reason, "profile", &profile, "snapshot", &snapshot,
                       "uses_ignore_list", &uses_ignore_list, "target", &product_id, "clean_runs",
                       &clean_runs, "fault", &r->fault) != 0)
        return wn_unpack_failure(&error);
    if (format != FORMAT)
        return wn_fail(WAVENN_UNSUPPORTED, "its format is %d", format);
    r->is_ready = strcmp(state, "READY") == 0;
    r->uses_ignore_list = uses_ignore_list;
    r->product_id = (uint32_t)json_integer_value(product_id);
    r->clean_runs = clean_runs;
    WN_TRY(wn_profile_from_json(arena, profile, &r->profile));
    return wn_snapshot_from_json(arena, snapshot, &r->snapshot);
}

wn_status wn_phase_read(wn_arena *arena, wn_phase *phase) {
    wn_phase_record *record;
    if (!phase->path)
        return WN_OK;
    WN_TRY(create_record(arena, &record));
    wn_status damage = read_record(arena, phase->path, record);
    WN_TRY(wn_dismiss(damage));
    if (damage)
        return refusal(phase, wn_fail(WAVENN_DRIVER,
                                      "the phase record %s is unreadable, which counts as HALTED",
                                      phase->path));
    phase->record = record;
    return WN_OK;
}

wn_status wn_phase_require_lock(const wn_phase *phase) {
    if (phase->is_locked)
        return WN_OK;
    return wn_classify(wn_fail(WAVENN_DRIVER,
                               "another wavenn session is using %s; wait for it to end",
                               phase->device),
                       WN_PREFLIGHT_REJECTED);
}

wn_status wn_phase_require_ready(const wn_phase *phase) {
    WN_TRY(wn_phase_require_lock(phase));
    if (!phase->record)
        return refusal(phase,
                       wn_fail(WAVENN_DRIVER, "no phase has been started for %s", phase->device));
    if (phase->record->is_ready)
        return WN_OK;
    return refusal(phase, wn_fail(WAVENN_DRIVER, "the phase of %s is HALTED: %s", phase->device,
                                  phase->record->halt_reason));
}

wn_status wn_phase_describe(const wn_phase *phase, json_t *object) {
    const wn_phase_record *r = phase->record;
    json_auto_t *fields = json_pack(
        "{si so si so ss so sb so so sI sO? ss so}", "format", FORMAT, "device",
        wn_json_text(phase->device), "number", phase->number, "reason", wn_json_text(r->reason),
        "started", r->started, "profile", wn_profile_json(&r->profile), "uses_ignore_list",
        r->uses_ignore_list, "snapshot", wn_snapshot_json(&r->snapshot), "target",
        r->product_id ? json_integer(r->product_id) : json_null(), "clean_runs",
        (json_int_t)r->clean_runs, "fault", r->fault, "state", r->is_ready ? "READY" : "HALTED",
        "halt_reason", wn_json_text(r->halt_reason));
    WN_NEED(json_object_update(object, fields) == 0);
    return WN_OK;
}

wn_status wn_phase_save(const wn_phase *phase) {
    json_auto_t *json = json_object();
    WN_TRY(wn_phase_describe(phase, json));
    return wn_json_write(phase->path, json, true);
}

wn_status wn_phase_create(wn_arena *arena, wn_phase *phase, const char *reason,
                          const wn_profile *profile, bool uses_ignore_list,
                          const wn_snapshot *snapshot) {
    char started[32];
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    WN_TRY(create_record(arena, &phase->record));
    *phase->record = (wn_phase_record){reason,
                                       wn_arena_text(arena, started),
                                       *profile,
                                       uses_ignore_list,
                                       .is_ready = true,
                                       .halt_reason = "",
                                       .snapshot = *snapshot};
    phase->path = wn_arena_printf(arena, "%s/%06d.json", phase->folder, ++phase->number);
    WN_NEED(phase->path && phase->record->started);
    return wn_phase_save(phase);
}

wn_status wn_phase_halt(wn_phase *phase, const char *reason) {
    wn_phase_record *record = phase->record;
    record->is_ready = false;
    WN_NEED(reason = wn_arena_text(&record->recent, reason));
    record->halt_reason = reason;
    return wn_phase_save(phase);
}

wn_status wn_phase_advance(wn_phase *phase, const wn_snapshot *snapshot) {
    WN_SCRATCH(spare);
    wn_phase_record *record = phase->record;
    wn_snapshot kept = *snapshot;
    json_t *copy;
    if (kept.kernel_log.count > WN_SHORT_LOG)
        kept.kernel_log =
            (wn_texts){kept.kernel_log.items + kept.kernel_log.count - WN_SHORT_LOG, WN_SHORT_LOG};
    WN_NEED(copy = wn_json_own(&spare, wn_snapshot_json(&kept)));
    WN_TRY(wn_snapshot_from_json(&spare, copy, &record->snapshot));
    wn_arena old = record->recent;
    record->recent = spare;
    spare = old;
    record->is_ready = true;
    record->halt_reason = "";
    record->clean_runs++;
    return wn_phase_save(phase);
}

wn_status wn_phase_devices(wn_arena *arena, const char ***out_devices, size_t *out_count) {
    const char *home = NULL, **folders = NULL;
    size_t folder_count = 0;
    *out_devices = NULL;
    *out_count = 0;
    WN_TRY(wn_home_path(arena, "phases", &home));
    if (wn_path_is_folder(home))
        WN_TRY(wn_folder_list(arena, home, &folders, &folder_count));
    for (size_t i = 0; i < folder_count; i++) {
        wn_phase phase = {.folder = folders[i]};
        json_t *record = NULL;
        if (wn_path_is_folder(phase.folder))
            WN_TRY(find_newest(arena, &phase));
        if (phase.path)
            WN_TRY(wn_json_read(arena, phase.path, &record));
        const char *device = json_string_value(json_object_get(record, "device"));
        if (device)
            WN_APPEND(arena, *out_devices, *out_count, device);
    }
    return WN_OK;
}
