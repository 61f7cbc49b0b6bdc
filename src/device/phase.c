#include "device/phase.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "device/worker.h"

enum { FORMAT = 1, READABLE_NAME = 48, MOST_PHASES = 999999, KEPT_PHASES = 100 };
enum { LOCK_POLL_MILLISECONDS = 5 };
#define LOCK_SECONDS (3 * WN_HOUSEKEEPING_SECONDS)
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

/* A child that another thread has forked would keep a lock that is only closed. */
static void release_lock(void *descriptor) {
    flock(*(int *)descriptor, LOCK_UN);
    close(*(int *)descriptor);
}

/* The kernel drops the lock with its holder, however that ends, but not with one that is stopped.
 */
static wn_status take_lock(wn_arena *arena, wn_phase *phase) {
    const char *path = wn_arena_printf(arena, "%s/.lock", phase->folder);
    int *descriptor = NULL;
    WN_NEED(path);
    WN_NEW(arena, descriptor, 1);
    *descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*descriptor < 0)
        return wn_fail_errno("cannot open %s", path);
    WN_TRY(wn_arena_defer(arena, release_lock, descriptor));
    phase->lock = descriptor;
    double deadline = wn_clock_wall() + LOCK_SECONDS;
    while (flock(*descriptor, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return wn_fail_errno("cannot lock %s", path);
        if (wn_clock_wall() > deadline)
            return wn_mishap(
                wn_classify(wn_fail(WAVENN_DRIVER, "another wavenn has held %s for %.0f seconds",
                                    path, LOCK_SECONDS),
                            WN_PREFLIGHT_REJECTED));
        poll(NULL, 0, LOCK_POLL_MILLISECONDS);
    }
    return WN_OK;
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

static wn_status read_record(wn_arena *arena, const char *path, wn_phase_record *r) {
    json_t *json, *snapshot, *product_id = NULL, *choice = NULL;
    json_int_t clean_runs = 0;
    json_error_t error;
    const char *state = NULL;
    int format = 0, uses_ignore_list = 0, is_automatic = 0;
    WN_TRY(wn_json_read(arena, path, &json));
    if (json_unpack_ex(json, &error, 0, "{si ss ss ss ss so so sb so sI so s?b s?o}", "format",
                       &format, "state", &state, "reason", &r->reason, "started", &r->started,
                       "halt_reason", &r->halt_reason, "profile", &r->stored_profile, "snapshot",
                       &snapshot, "uses_ignore_list", &uses_ignore_list, "target", &product_id,
                       "clean_runs", &clean_runs, "fault", &r->fault, "automatic", &is_automatic,
                       "profile_choice", &choice) != 0)
        return wn_unpack_failure(&error);
    if (format != FORMAT)
        return wn_fail(WAVENN_UNSUPPORTED, "its format is %d", format);
    r->is_ready = strcmp(state, "READY") == 0;
    r->is_automatic = is_automatic;
    r->uses_ignore_list = uses_ignore_list;
    r->product_id = (uint32_t)json_integer_value(product_id);
    r->clean_runs = clean_runs;
    r->fault = json_is_object(r->fault) ? r->fault : NULL;
    WN_TRY(choice ? wn_profile_from_choice(arena, choice, &r->profile)
                  : wn_profile_from_json(arena, r->stored_profile, &r->profile));
    return wn_snapshot_from_json(arena, snapshot, &r->snapshot);
}

static wn_status read_if_sound(wn_arena *arena, const char *path, wn_phase_record **out_record) {
    WN_NEW(arena, *out_record, 1);
    wn_status damage = read_record(arena, path, *out_record);
    if (damage)
        *out_record = NULL;
    return wn_dismiss(damage);
}

wn_status wn_phase_open(wn_arena *arena, const char *device, wn_phase *out_phase) {
    *out_phase = (wn_phase){device};
    WN_TRY(find_folder(arena, out_phase));
    WN_TRY(take_lock(arena, out_phase));
    WN_TRY(find_newest(arena, out_phase));
    return out_phase->path ? read_if_sound(arena, out_phase->path, &out_phase->record) : WN_OK;
}

void wn_phase_unlock(const wn_phase *phase) {
    flock(*phase->lock, LOCK_UN);
}

wn_status wn_phase_hint(const wn_phase *phase, wn_status status) {
    bool is_plain = !phase->device[strspn(phase->device, PLAIN_CHARACTERS ":-")];
    bool reboot_cures = phase->record && !wn_profile_is_strict(&phase->record->profile);
    return wn_hint(status, "%s run `wavenn phase start --device %s --reason TEXT`",
                   reboot_cures ? "reboot the board, or check it and" : "check the board, then",
                   is_plain ? phase->device : "DEVICE");
}

static wn_status refusal(const wn_phase *phase, wn_status status) {
    return wn_classify(wn_phase_hint(phase, status), WN_PREFLIGHT_REJECTED);
}

wn_status wn_phase_halted(const wn_phase *phase, const char *reason) {
    return refusal(phase,
                   wn_fail(WAVENN_DRIVER, "the phase of %s is HALTED: %s", phase->device, reason));
}

wn_status wn_phase_require_ready(const wn_phase *phase) {
    if (phase->record)
        return phase->record->is_ready ? WN_OK : wn_phase_halted(phase, phase->record->halt_reason);
    if (phase->path)
        return refusal(phase, wn_fail(WAVENN_DRIVER,
                                      "the phase record %s is unreadable, which counts as HALTED",
                                      phase->path));
    return refusal(phase,
                   wn_fail(WAVENN_DRIVER, "no phase has been started for %s", phase->device));
}

wn_status wn_phase_describe(const wn_phase *phase, json_t *object) {
    const wn_phase_record *r = phase->record;
    json_auto_t *fields = json_pack(
        "{si so si so ss sb sO sO* sb so so sI sO? ss so}", "format", FORMAT, "device",
        wn_json_text(phase->device), "number", phase->number, "reason", wn_json_text(r->reason),
        "started", r->started, "automatic", r->is_automatic, "profile", r->stored_profile,
        "profile_choice", r->profile.choice, "uses_ignore_list", r->uses_ignore_list, "snapshot",
        wn_snapshot_json(&r->snapshot), "target",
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

bool wn_phase_is_reason(const char *text) {
    return text && text[strspn(text, " \t\r\n")];
}

static const char *path_of(wn_arena *arena, const wn_phase *phase, int number) {
    return wn_arena_printf(arena, "%s/%06d.json", phase->folder, number);
}

wn_status wn_phase_create(wn_arena *arena, wn_phase *phase, wn_phase_record start) {
    char started[32];
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    start.is_ready = true;
    start.halt_reason = "";
    start.started = wn_arena_text(arena, started);
    start.stored_profile = wn_json_own(arena, wn_profile_json(&start.profile));
    wn_phase_record *record = wn_arena_copy(arena, &start, sizeof start);
    const char *path = path_of(arena, phase, phase->number + 1);
    WN_NEED(start.started && start.stored_profile && record && path);
    *phase = (wn_phase){phase->device, phase->folder, path, phase->number + 1, record, phase->lock};
    return WN_OK;
}

wn_status wn_phase_prune(const wn_phase *phase) {
    WN_SCRATCH(scratch);
    wn_phase_record *old = NULL;
    const char *path = path_of(&scratch, phase, phase->number - KEPT_PHASES);
    WN_NEED(path);
    WN_TRY(read_if_sound(&scratch, path, &old));
    return old && old->is_automatic ? wn_path_remove(path) : WN_OK;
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
