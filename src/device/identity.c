/* What an NBG and a receipt are bound to: the chip, and the hashes of the driver's files. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "device/board.h"

static wn_status describe(wn_arena *arena, const char *kind, uint32_t product_id, json_t *libraries,
                          wn_runtime *out_runtime) {
    json_t *facts = wn_json_own(arena, json_pack("{s:s, s:I, s:O}", "kind", kind, "target",
                                                 (json_int_t)product_id, "libraries", libraries));
    WN_NEED(facts);
    const char *text = NULL;
    WN_TRY(wn_json_dump(arena, facts, &text));
    const char *id =
        wn_arena_printf(arena, "%s-%x-%.12s", kind, product_id, wn_hash(text, strlen(text)).hex);
    WN_NEED(id);
    *out_runtime = (wn_runtime){kind, product_id, id, facts};
    return WN_OK;
}

wn_status wn_device_identify(wn_device *device, const char *kind, uint32_t product_id,
                             json_t *libraries) {
    return describe(&device->arena, kind, product_id, libraries, &device->runtime);
}

/* A library goes by its name up to ".so", so that its folder and its links do not count. */
static wn_status add_library(json_t *libraries, struct wn_reading file) {
    WN_SCRATCH(scratch);
    const char *name = basename(file.name), *ending = strstr(name, ".so");
    size_t length = ending ? (size_t)(ending - name) + strlen(".so") : strlen(name);
    const char *key = wn_arena_printf(&scratch, "%.*s", (int)length, name);
    while (key && json_object_get(libraries, key))
        key = wn_arena_printf(&scratch, "%s+", key);
    WN_NEED(key);
    return wn_json_set(libraries, key, wn_json_text(file.value));
}

static int by_hash(const void *a, const void *b) {
    const char *one = ((const struct wn_reading *)a)->value,
               *other = ((const struct wn_reading *)b)->value;
    return strcmp(one ? one : "", other ? other : "");
}

/* 0.1.0 looked for the profile's libraries in the driver's folder alone. */
static wn_status name_as_formerly(wn_device *device, uint32_t product_id) {
    const wn_snapshot *snapshot = &device->board->opening;
    size_t length = (size_t)(basename(device->openvx) - device->openvx);
    json_auto_t *listed = json_object();
    for (size_t i = 0; i < snapshot->libraries.count; i++) {
        struct wn_reading library = snapshot->libraries.items[i];
        const char *path = wn_reading_of(snapshot->locations, library.name);
        bool is_beside = path && strncmp(path, device->openvx, length) == 0;
        WN_TRY(wn_json_set(listed, library.name, wn_json_text(is_beside ? library.value : NULL)));
    }
    wn_runtime *former = NULL;
    WN_NEW(&device->arena, former, 1);
    device->runtime.former = former;
    return describe(&device->arena, "board", product_id, listed, former);
}

wn_status wn_board_identify(wn_device *device, uint32_t product_id) {
    const wn_snapshot *snapshot = &device->board->opening;
    json_auto_t *mapped = json_object();
    /* Two files may have one name, and their order must not count either. */
    qsort(snapshot->mapped.items, snapshot->mapped.count, sizeof *snapshot->mapped.items, by_hash);
    for (size_t i = 0; i < snapshot->mapped.count; i++)
        WN_TRY(add_library(mapped, snapshot->mapped.items[i]));
    WN_TRY(wn_device_identify(device, "board", product_id, mapped));
    return name_as_formerly(device, product_id);
}
