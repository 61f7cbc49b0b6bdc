#include "import/onnx/external.h"

#include <string.h>

/* A StringStringEntryProto up to the length of its value: field 1 with 8 bytes, then field 2. */
static const char entry[] = "\x0a\x08location\x12";

wn_status wn_onnx_external_files(wn_arena *arena, wn_bytes onnx, const char *folder,
                                 wn_paths *files) {
    const uint8_t *at = onnx.data, *end = at + onnx.size;
    while ((at = memmem(at, (size_t)(end - at), entry, strlen(entry)))) {
        at += strlen(entry);
        if (end - at < 2)
            break;
        int length = *at++;
        if (length >= 0x80) /* Two bytes of a varint cover any path. */
            length = (length & 0x7f) | *at++ << 7;
        const char *path;
        WN_NEED(path = wn_arena_printf(arena, "%s/%.*s", folder, (int)WN_MIN(length, end - at),
                                       (const char *)at));
        if (!files->count || strcmp(files->items[files->count - 1], path) != 0)
            WN_APPEND(arena, files->items, files->count, path);
    }
    return WN_OK;
}
