#include "device/refusal.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

enum { MOST_ATTEMPTS = 3, USUAL_STACK = 8 << 20, LEAST_FREE_SPACE = 1 << 20 };

bool wn_device_refused(const wn_device *device, const wavenn_error *status) {
    wavenn_code code = wavenn_error_code(status);
    if (wn_is_mishap(status))
        return false;
    return device->board ? code == WAVENN_GRAPH_CREATE && device->ended_cleanly
                         : code == WAVENN_GRAPH_CREATE || code == WAVENN_DISCONNECTED;
}

/* A file system that has no limit counts no blocks or files. */
static bool is_full(const char *folder) {
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 &&
           ((disk.f_blocks && disk.f_bavail * disk.f_frsize < LEAST_FREE_SPACE) ||
            (disk.f_files && !disk.f_favail));
}

static bool has_small_stack(void) {
    struct rlimit stack;
    return getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < USUAL_STACK;
}

/* Bad luck that lasts repeats as a refusal does. Takes `refusal`. */
static wn_status rule_out_surroundings(wn_device *device, wn_status refusal) {
    if (!device->is_remote && is_full(device->folder))
        return wn_mishap(wn_hint(
            refusal, "the cause may be that %s is full; make room, or set TMPDIR", device->folder));
    if (wavenn_error_code(refusal) == WAVENN_DISCONNECTED && has_small_stack())
        return wn_mishap(wn_hint(refusal, "the cause may be a small stack; run `ulimit -s %d`",
                                 USUAL_STACK >> 10));
    if (wn_label_of(refusal, WN_NBG_STAGE))
        return refusal;
    /* The worker did not say how far it got, so one must show that it lives without the plan. */
    uint32_t chip = 0;
    return wn_first_failure(wn_mishap(wn_device_ask_chip(device, &chip)), refusal);
}

wn_status wn_device_insist(wn_device *device, wn_arena *arena, wn_message_batch *batch) {
    const wn_message request = batch->messages[0];
    wn_status status = wn_device_batch(device, arena, batch);
    bool repeats = false;
    for (int i = 1; i < MOST_ATTEMPTS && !repeats && wn_device_refused(device, status); i++) {
        batch->messages[0] = request;
        wn_status earlier = status;
        status = wn_device_batch(device, arena, batch);
        repeats = strcmp(wavenn_error_message(earlier), wavenn_error_message(status)) == 0;
        wavenn_error_free(earlier);
    }
    return wn_device_refused(device, status) ? rule_out_surroundings(device, status) : status;
}
