#include "tools/uses.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

#include "compiler/denoiser/denoiser.h"
#include "import/dfn/dfn.h"
#include "import/limits.h"
#include "import/onnx/external.h"
#include "media/inputs.h"
#include "media/recording.h"
#include "package/package.h"
#include "tools/mask/package.h"

/* Down to runtimes/ID/FILE. */
enum { PACKAGE_DEPTH = 3 };

wn_status wn_uses_add(wn_arena *arena, wn_uses *uses, wn_use_kind kind, const char *path) {
    if (path && kind != WN_NO_PATH)
        WN_APPEND(arena, uses->items, uses->count, ((wn_use){path, kind}));
    return WN_OK;
}

bool wn_use_writes(wn_use use) {
    return use.kind >= WN_WRITES_FILE;
}

static wn_status add_below(wn_arena *arena, const char *folder, int depth, wn_paths *files) {
    wn_paths entries;
    WN_TRY(wn_folder_list(arena, folder, &entries.items, &entries.count));
    for (size_t i = 0; i < entries.count; i++)
        if (!wn_path_is_folder(entries.items[i]))
            WN_APPEND(arena, files->items, files->count, entries.items[i]);
        else if (depth > 1)
            WN_TRY(add_below(arena, entries.items[i], depth - 1, files));
    return WN_OK;
}

/* If the model is a link, its data may lie beside either end. */
static wn_status add_external_data(wn_arena *arena, const char *path, wn_paths *files) {
    WN_SCRATCH(scratch);
    wn_bytes onnx;
    char *given, resolved[PATH_MAX];
    WN_TRY(wn_file_read(&scratch, path, WN_MAX_MODEL_BYTES, &onnx));
    WN_NEED(given = wn_arena_text(&scratch, path));
    WN_TRY(wn_onnx_external_files(arena, onnx, dirname(given), files));
    if (wn_path_is_link(path) && realpath(path, resolved))
        WN_TRY(wn_onnx_external_files(arena, onnx, dirname(resolved), files));
    return WN_OK;
}

static wn_status add_model(wn_arena *arena, const char *path, wn_paths *files) {
    if (wn_folder_has(path, WN_MANIFEST) || wn_is_mask_package(path))
        return add_below(arena, path, PACKAGE_DEPTH, files);
    wn_paths models;
    WN_TRY(wn_dismiss(wn_denoiser_files(arena, path, &models)));
    for (size_t i = 0; i < models.count; i++) {
        WN_APPEND(arena, files->items, files->count, models.items[i]);
        WN_TRY(wn_dismiss(add_external_data(arena, models.items[i], files)));
    }
    if (!wn_path_is_folder(path))
        return add_external_data(arena, path, files);
    wn_members parts;
    WN_TRY(wn_dfn_files(arena, path, &parts));
    for (size_t i = 0; i < parts.count; i++)
        WN_APPEND(arena, files->items, files->count, parts.items[i].name);
    return WN_OK;
}

static wn_status add_inputs(wn_arena *arena, const char *folder, wn_paths *files) {
    wn_paths entries;
    WN_TRY(wn_folder_list(arena, folder, &entries.items, &entries.count));
    for (size_t i = 0; i < entries.count; i++)
        if (wn_is_task_input(entries.items[i]))
            WN_APPEND(arena, files->items, files->count, entries.items[i]);
    return WN_OK;
}

static wn_status add_recordings(wn_arena *arena, const char *folder, wn_paths *files) {
    wn_paths found;
    WN_TRY(wn_recordings_list(arena, folder, &found.items, &found.count));
    for (size_t i = 0; i < found.count; i++)
        WN_APPEND(arena, files->items, files->count, found.items[i]);
    return WN_OK;
}

wn_status wn_use_files(wn_arena *arena, wn_use use, wn_paths *out_files) {
    *out_files = (wn_paths){0};
    WN_APPEND(arena, out_files->items, out_files->count, use.path);
    wn_status status = WN_OK;
    if (use.kind == WN_READS_MODEL)
        status = add_model(arena, use.path, out_files);
    else if (use.kind == WN_READS_INPUTS && wn_path_is_folder(use.path))
        status = add_inputs(arena, use.path, out_files);
    else if (use.kind == WN_READS_RECORDINGS)
        status = add_recordings(arena, use.path, out_files);
    return wn_dismiss(status);
}
