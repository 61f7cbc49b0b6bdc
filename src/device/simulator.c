/* The vendor's simulator: its driver built for this machine, with a model of the chip behind it. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "device/backend.h"
#include "device/sdk.h"

/* Hashing the libraries takes longer than compiling a small graph, so a hash is remembered under
 * the file's inode and change time, which no write leaves as they were. */
static wn_status hash_library(const char *path, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    struct stat facts;
    if (stat(path, &facts) != 0)
        return wn_fail_errno("cannot read %s", path);
    const char *folder = NULL;
    WN_TRY(wn_home_path(&scratch, "hashes", &folder));
    const char *note =
        wn_arena_printf(&scratch, "%s/%jx-%jx-%jx-%jx.%lx", folder, (uintmax_t)facts.st_dev,
                        (uintmax_t)facts.st_ino, (uintmax_t)facts.st_size,
                        (uintmax_t)facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
    WN_NEED(note);
    wn_bytes known = {0};
    wavenn_error_free(wn_file_read(&scratch, note, sizeof out_digest->hex, &known));
    if (known.size == sizeof out_digest->hex - 1) {
        memcpy(out_digest->hex, known.data, sizeof out_digest->hex);
        return WN_OK;
    }
    WN_TRY(wn_hash_file(path, out_digest));
    wavenn_error_free(wn_folder_make(folder)); /* a home that is read-only costs only time */
    wavenn_error_free(wn_file_write(note, out_digest->hex, sizeof out_digest->hex - 1, true));
    return WN_OK;
}

static wn_status add_library(wn_device *device, const char *name, bool is_offered, json_t *hashes) {
    WN_SCRATCH(scratch);
    const char *path = wn_arena_printf(&scratch, "%s/lib/%s", device->sdk, name);
    const char *link = wn_arena_printf(&scratch, "%s/%s", device->libraries, name);
    WN_NEED(path && link);
    if (is_offered && symlink(path, link) != 0)
        return wn_fail_errno("cannot create %s", link);
    wn_digest digest;
    WN_TRY(hash_library(path, &digest));
    return wn_json_set(hashes, name, json_string(digest.hex));
}

wn_status wn_simulator_open(wn_device *device) {
    const wn_device_options *options = &device->options;
    const wn_target *chip = wn_target_with_id(options->product_id);
    if (!options->simulator || !chip)
        return wn_fail(WAVENN_USAGE, "the simulator needs a target that wavenn knows");
    const wn_sdk *named = wn_sdk_named(options->name);
    const wn_sdk *sdk = named ? named : options->sdk ? options->sdk : chip->sdk;
    if (!wn_sdk_knows(sdk, chip))
        return wn_fail(WAVENN_USAGE, "the SDK %s cannot simulate the target %s; use --device sim",
                       sdk->version, chip->name);
    wn_arena *arena = &device->arena;
    WN_TRY(wn_sdk_folder(arena, sdk, &device->sdk));
    WN_TRY(wn_folder_scratch(arena, &device->folder));
    char *folder = realpath(device->folder, NULL);
    WN_NEED(folder);
    WN_TRY(wn_arena_defer(arena, free, folder));
    device->libraries = folder;
    WN_NEED(device->chip_setting =
                wn_arena_printf(arena, "VSIMULATOR_CONFIG=%s", options->simulator));

    json_t *hashes = wn_json_own(arena, json_object());
    WN_NEED(hashes);
    /* An NBG holds its shaders, and runs alike without their compiler. So a runtime keeps the
     * identity that its receipts name, even where that library is now hidden. */
    for (size_t i = 0; i < WN_SDK_LIBRARIES; i++) {
        bool is_offered = options->has_shaders || i + 1 < WN_SDK_LIBRARIES;
        if (is_offered || chip->once_had_shaders)
            WN_TRY(add_library(device, wn_sdk_libraries[i], is_offered, hashes));
    }
    return wn_device_identify(device, "simulator", options->product_id, hashes);
}
