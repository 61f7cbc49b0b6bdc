#include "device/sdk.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/worker.h"

const wn_sdk wn_sdks[WN_SDKS] = {
    [WN_NEWER_SDK] = {"6.57.1", "sim:6.57.1", "sdk",
                      "72650a28cb0250daff28ba7ceeeef81859896fc8ae41f75dd5fa1e493578e5ab", 0x20005},
    [WN_OLDER_SDK] = {"6.42.0", "sim:6.42.0", "sdk-6.42.0",
                      "0150896c2b9e8af76b8c38211715ef04a1718366d7a6ea0800ee721827a69e02", 0x10020}};

const char *const wn_sdk_libraries[WN_SDK_LIBRARIES] = {
    "libOpenVX.so",      "libGAL.so",        "libVSC.so",      "libEmulator.so",
    "libArchModelSw.so", "libNNArchPerf.so", "libvdtproxy.so", "libCLC.so"};

const wn_sdk *wn_sdk_named(const char *device) {
    for (const wn_sdk *sdk = wn_sdks; device && sdk < wn_sdks + WN_SDKS; sdk++)
        if (strcmp(device, sdk->device) == 0)
            return sdk;
    return NULL;
}

bool wn_sdk_knows(const wn_sdk *sdk, const wn_target *target) {
    return sdk == target->sdk || !target->has_one_sdk;
}

wn_status wn_sdk_folder(wn_arena *arena, const wn_sdk *sdk, const char **out_path) {
    const char *name, *folder;
    WN_NEED(name = wn_arena_printf(arena, "sdk-%s", sdk->version));
    WN_TRY(wn_home_path(arena, name, &folder));
    for (size_t i = 0; i < WN_SDK_LIBRARIES; i++) {
        const char *path = wn_arena_printf(arena, "%s/lib/%s", folder, wn_sdk_libraries[i]);
        WN_NEED(path);
        if (!wn_path_exists(path))
            return wn_classify(wn_fail(WAVENN_DRIVER,
                                       "the NPU simulator needs the vendor's SDK %s, and %s is "
                                       "missing; run `wavenn fetch %s%s`",
                                       sdk->version, path, sdk->download,
                                       wn_path_exists(folder) ? " --force" : ""),
                               WN_PREFLIGHT_REJECTED);
    }
    /* The worker runs in another folder, where a relative path would lead nowhere. */
    char *absolute = realpath(folder, NULL);
    if (!absolute)
        return wn_fail_errno("cannot resolve %s", folder);
    *out_path = absolute;
    return wn_arena_defer(arena, free, absolute);
}

wn_status wn_sdk_is_fetched(const wn_sdk *sdk, bool *out_is_fetched) {
    WN_SCRATCH(scratch);
    const char *folder;
    wn_status absence = wn_sdk_folder(&scratch, sdk, &folder);
    *out_is_fetched = !absence;
    return wn_dismiss(absence);
}

wn_status wn_sdk_for_nbg(const wn_target *target, uint32_t nbg_version, const wn_sdk **out_sdk) {
    const wn_sdk *older = &wn_sdks[WN_OLDER_SDK];
    bool is_its_own = false;
    if (nbg_version == older->nbg_version && wn_sdk_knows(older, target))
        WN_TRY(wn_sdk_is_fetched(older, &is_its_own));
    *out_sdk = is_its_own ? older : &wn_sdks[WN_NEWER_SDK];
    return WN_OK;
}
