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

wn_status wn_phase_read(wn_arena *arena, wn_phase *phase) {
    if (!phase->path)
        return WN_OK;
    json_t *record = NULL, *profile = NULL, *snapshot = NULL;
    const char *text = NULL;
    int format = 0;
    wn_status status = wn_json_read(arena, phase->path, &record);
    bool is_whole = !status &&
                    json_unpack(record, "{s:i, s:s, s:s, s:s, s:s, s:o, s:o}", "format", &format,
                                "state", &text, "reason", &text, "started", &text, "halt_reason",
                                &text, "profile", &profile, "snapshot", &snapshot) == 0 &&
                    format == FORMAT && wn_profile_is_whole(profile) && json_is_object(snapshot);
    WN_TRY(wn_dismiss(status));
    if (!is_whole)
        return refusal(phase, wn_fail(WAVENN_DRIVER,
                                      "the phase record %s is unreadable, which "
                                      "counts as HALTED",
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
    if (strcmp(json_string_value(json_object_get(phase->record, "state")), "READY") == 0)
        return WN_OK;
    return refusal(phase,
                   wn_fail(WAVENN_DRIVER, "the phase of %s is HALTED: %s", phase->device,
                           json_string_value(json_object_get(phase->record, "halt_reason"))));
}

static wn_status save(wn_phase *phase, const char *state, const char *halt_reason) {
    WN_TRY(wn_json_set(phase->record, "state", json_string(state)));
    WN_TRY(wn_json_set(phase->record, "halt_reason", wn_json_text(halt_reason)));
    return wn_json_write(phase->path, phase->record, true);
}

wn_status wn_phase_create(wn_arena *arena, wn_phase *phase, const char *reason, json_t *profile,
                          bool uses_ignore_list, json_t *snapshot) {
    char started[32];
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    phase->path = wn_arena_printf(arena, "%s/%06d.json", phase->folder, ++phase->number);
    phase->record = wn_json_own(
        arena,
        json_pack("{s:i, s:o, s:i, s:o, s:s, s:O, s:b, s:O, s:n, s:i, s:n}", "format", FORMAT,
                  "device", wn_json_text(phase->device), "number", phase->number, "reason",
                  wn_json_text(reason), "started", started, "profile", profile, "uses_ignore_list",
                  uses_ignore_list, "snapshot", snapshot, "target", "clean_runs", 0, "fault"));
    WN_NEED(phase->path && phase->record);
    return save(phase, "READY", "");
}

wn_status wn_phase_halt(wn_phase *phase, const char *reason) {
    return save(phase, "HALTED", reason);
}

wn_status wn_phase_advance(wn_phase *phase, const json_t *snapshot) {
    json_t *kept = json_deep_copy(snapshot);
    WN_TRY(wn_json_set(phase->record, "snapshot", kept));
    for (json_t *log = json_object_get(kept, "kernel_log"); json_array_size(log) > WN_SHORT_LOG;)
        json_array_remove(log, 0);
    json_int_t runs = json_integer_value(json_object_get(phase->record, "clean_runs"));
    WN_TRY(wn_json_set(phase->record, "clean_runs", json_integer(runs + 1)));
    return save(phase, "READY", "");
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
