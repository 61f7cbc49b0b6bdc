/* The releases of the vendor's SDK that wavenn simulates with. docs/targets.md compares them. */
#ifndef WN_DEVICE_SDK_H
#define WN_DEVICE_SDK_H

#include "base/arena.h"
#include "device/target.h"

struct wn_sdk {
    const char *version;       /* of the wheel acuitylite */
    const char *device;        /* the name that chooses it */
    const char *download;      /* as `wavenn fetch` takes it */
    const char *driver_sha256; /* of its libOpenVX.so, which tells its builds from the other's */
    uint32_t nbg_version;      /* that it writes; it reads that and all before */
};

enum { WN_NEWER_SDK, WN_OLDER_SDK, WN_SDKS };
extern const wn_sdk wn_sdks[WN_SDKS];

/* The one that a device's name chooses; NULL for a plain "sim", for a board and for no name. */
const wn_sdk *wn_sdk_named(const char *device);

bool wn_sdk_knows(const wn_sdk *sdk, const wn_target *target);

/* Its folder; an error that says how to get it if it is absent. */
wn_status wn_sdk_folder(wn_arena *arena, const wn_sdk *sdk, const char **out_path);
wn_status wn_sdk_is_fetched(const wn_sdk *sdk, bool *out_is_fetched);

/* The one that writes that version, if it is fetched. Else the newer, which runs more old files. */
wn_status wn_sdk_for_nbg(const wn_target *target, uint32_t nbg_version, const wn_sdk **out_sdk);

/* The last one compiles shaders. Without it the simulator refuses what a device without it does. */
enum { WN_SDK_LIBRARIES = 8 };
extern const char *const wn_sdk_libraries[WN_SDK_LIBRARIES];

#endif
