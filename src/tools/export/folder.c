#include "tools/export/folder.h"

#include <fnmatch.h>
#include <string.h>

#include "media/npz.h"

#define RUNNER_FILE "sample.txt"

static const char *const archives[WN_SAMPLE_SIDES] = {[WN_MODEL_INPUTS] = "model-inputs.npz",
                                                      [WN_MODEL_OUTPUTS] = "model-outputs.npz",
                                                      [WN_NBG_INPUTS] = "inputs.npz",
                                                      [WN_NBG_OUTPUTS] = "outputs.npz"};

static bool is_sample_file(const char *name) {
    for (size_t i = 0; i < WN_SAMPLE_SIDES; i++)
        if (strcmp(name, archives[i]) == 0)
            return true;
    return strcmp(name, RUNNER_FILE) == 0 ||
           fnmatch("@(in|out)put+([0-9]).dat", name, FNM_EXTMATCH) == 0;
}

static wn_status foreign(const char *folder, const char *name) {
    return wn_fail(WAVENN_INVALID,
                   "%s/%s is no part of an export, and --force replaces only an export; move it "
                   "out or choose another name",
                   folder, name);
}

static wn_status check_sample_folder(wn_arena *arena, const char *folder, const char *name) {
    const char *path;
    wn_paths others;
    WN_NEED(path = wn_arena_printf(arena, "%s/%s", folder, name));
    if (fnmatch("sample-+([0-9])", name, FNM_EXTMATCH) != 0 || !wn_path_is_folder(path))
        return foreign(folder, name);
    WN_TRY(wn_folder_others(arena, path, is_sample_file, &others));
    return others.count ? foreign(path, others.items[0]) : WN_OK;
}

static wn_status is_export(wn_arena *arena, const char *folder, bool *out_is_export) {
    const char *path;
    json_t *ports = NULL;
    WN_NEED(path = wn_arena_printf(arena, "%s/" WN_EXPORT_PORTS, folder));
    WN_TRY(wn_dismiss(wn_json_read(arena, path, &ports)));
    *out_is_export = strcmp(wn_field(ports, "format"), WN_EXPORT_FORMAT) == 0;
    return WN_OK;
}

/* Gives the hidden files, which stay. */
static wn_status find_survivors(wn_arena *arena, const char *folder, bool force,
                                wn_paths *out_kept) {
    wn_paths names;
    bool has_ports;
    *out_kept = (wn_paths){0};
    WN_TRY(wn_output_check(folder, force));
    if (wn_path_exists(folder) && !wn_path_is_folder(folder))
        return wn_fail(WAVENN_INVALID, "%s is a file, and an export is a folder", folder);
    WN_TRY(is_export(arena, folder, &has_ports));
    WN_TRY(wn_folder_others(arena, folder, NULL, &names));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (name[0] == '.')
            WN_APPEND(arena, out_kept->items, out_kept->count, name);
        else if (!has_ports)
            return foreign(folder, name);
        else if (strcmp(name, WN_EXPORT_NBG) != 0 && strcmp(name, WN_EXPORT_PORTS) != 0)
            WN_TRY(check_sample_folder(arena, folder, name));
    }
    return WN_OK;
}

wn_status wn_export_check_output(const char *folder, bool force) {
    WN_SCRATCH(scratch);
    wn_paths kept;
    return find_survivors(&scratch, folder, force, &kept);
}

static wn_status write_file(const char *folder, const char *name, const void *data, size_t size) {
    WN_SCRATCH(scratch);
    const char *path;
    WN_NEED(name && (path = wn_arena_printf(&scratch, "%s/%s", folder, name)));
    return wn_file_write(path, data, size, false);
}

/* Adds their names to `*list`, under that heading. */
static wn_status write_raw(wn_arena *arena, const char *folder, wn_tensors tensors,
                           const char *heading, const char **list) {
    WN_NEED(*list = wn_arena_printf(arena, "%s[%s]\n", *list, heading));
    for (const wn_tensor *at = tensors.items; at < tensors.items + tensors.count; at++) {
        const char *name = wn_arena_printf(arena, "%s.dat", at->name);
        WN_TRY(write_file(folder, name, at->data, wn_tensor_bytes(at)));
        WN_NEED(*list = wn_arena_printf(arena, "%s./%s\n", *list, name));
    }
    return WN_OK;
}

static wn_status write_sample(const char *root, size_t index, const wn_sample *sample) {
    WN_SCRATCH(scratch);
    const char *folder, *list = "[network]\n../" WN_EXPORT_NBG "\n"; /* as vpm_run reads it */
    WN_NEED(folder = wn_arena_printf(&scratch, "%s/" WN_EXPORT_SAMPLE, root, index));
    WN_TRY(wn_folder_make(folder));
    for (size_t side = 0; side < WN_SAMPLE_SIDES; side++) {
        wn_bytes npz;
        WN_TRY(wn_npz_encode(&scratch, sample->sides[side], &npz));
        WN_TRY(write_file(folder, archives[side], npz.data, npz.size));
    }
    WN_TRY(write_raw(&scratch, folder, sample->sides[WN_NBG_INPUTS], "input", &list));
    WN_TRY(write_raw(&scratch, folder, sample->sides[WN_NBG_OUTPUTS], "golden", &list));
    return write_file(folder, RUNNER_FILE, list, strlen(list));
}

static wn_status fill(const char *folder, wn_bytes nbg, const json_t *ports, wn_samples samples) {
    WN_SCRATCH(scratch);
    const char *text;
    WN_TRY(wn_folder_make(folder));
    WN_TRY(write_file(folder, WN_EXPORT_NBG, nbg.data, nbg.size));
    WN_TRY(wn_json_dump(&scratch, ports, &text));
    WN_TRY(write_file(folder, WN_EXPORT_PORTS, text, strlen(text)));
    for (size_t i = 0; i < samples.count; i++)
        WN_TRY(write_sample(folder, i, &samples.items[i]));
    return WN_OK;
}

wn_status wn_export_write(const char *folder, wn_bytes nbg, const json_t *ports, wn_samples samples,
                          bool force) {
    WN_SCRATCH(scratch);
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    wn_paths kept;
    WN_TRY(find_survivors(&scratch, folder, force, &kept));
    WN_TRY(wn_draft_begin(&draft, folder, force));
    WN_TRY(wn_context(fill(draft.path, nbg, ports, samples), "%s was not made", folder));
    return wn_draft_publish_keeping(&draft, kept);
}
