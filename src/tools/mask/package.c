/* Writing the nine files, and reading them by their hashes. */
#include "tools/mask/package.h"

#include <string.h>

#include "base/file.h"
#include "import/model.h"
#include "media/npz.h"
#include "package/publish.h"
#include "tools/mask/contents.h"

enum { MOST_FILE_BYTES = 1 << 20 };

static const char *const *const names = wn_mask_file_names;

static wn_status encode(wn_arena *arena, const wn_mask_content *content, wn_bytes *out_file) {
    *out_file = content->bytes;
    if (content->graph)
        return wn_onnx_encode(arena, content->graph, out_file);
    if (content->arrays.count)
        return wn_npz_encode(arena, content->arrays, out_file);
    if (content->json) {
        const char *text;
        WN_TRY(wn_json_dump(arena, content->json, &text));
        *out_file = (wn_bytes){(const uint8_t *)text, strlen(text)};
    }
    return WN_OK;
}

static wn_status build(wn_arena *arena, const wn_mask_training *training,
                       wn_bytes files[WN_MASK_FILES]) {
    wn_mask_content contents[WN_MASK_FILES] = {0};
    WN_TRY(wn_mask_contents(arena, training, contents));
    for (int i = 0; i < WN_MASK_MANIFEST; i++)
        WN_TRY(encode(arena, &contents[i], &files[i]));
    WN_TRY(wn_mask_manifest(arena, files, &contents[WN_MASK_MANIFEST]));
    return encode(arena, &contents[WN_MASK_MANIFEST], &files[WN_MASK_MANIFEST]);
}

static wn_status file_path(wn_arena *arena, const char *folder, int file, const char **out_path) {
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/%s", folder, names[file]));
    return WN_OK;
}

bool wn_is_mask_package(const char *path) {
    return wn_folder_has(path, names[WN_MASK_MANIFEST]) &&
           (wn_folder_has(path, names[WN_MASK_CONFIG]) ||
            wn_folder_has(path, names[WN_MASK_MODEL]));
}

static bool is_own(const char *name) {
    for (int i = 0; i < WN_MASK_FILES; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static wn_status find_survivors(wn_arena *arena, const char *folder, bool force,
                                wn_paths *out_kept) {
    WN_TRY(wn_output_check(folder, force));
    if (wn_path_exists(folder) && !wn_is_mask_package(folder))
        return wn_fail(WAVENN_INVALID, "%s is not a mask package, so --force does not replace it",
                       folder);
    return wn_package_hidden_files(arena, folder, is_own, out_kept);
}

wn_status wn_mask_package_check_output(const char *folder, bool force) {
    WN_SCRATCH(scratch);
    wn_paths kept;
    return find_survivors(&scratch, folder, force, &kept);
}

wn_status wn_mask_package_write(const char *folder, const wn_mask_training *training, bool force) {
    WN_SCRATCH(scratch);
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    wn_bytes files[WN_MASK_FILES] = {0};
    wn_paths kept = {0};
    WN_TRY(find_survivors(&scratch, folder, force, &kept));
    WN_TRY(build(&scratch, training, files));
    WN_TRY(wn_draft_begin(&draft, folder, force));
    WN_TRY(wn_folder_make(draft.path));
    for (int i = 0; i < WN_MASK_FILES; i++) {
        const char *path;
        WN_TRY(file_path(&scratch, draft.path, i, &path));
        WN_TRY(wn_file_write(path, files[i].data, files[i].size, false));
    }
    return wn_draft_publish_keeping(&draft, kept);
}

static wn_status read_files(wn_arena *arena, const char *folder, wn_bytes files[WN_MASK_FILES]) {
    const char **entries;
    size_t count = 0;
    WN_TRY(wn_folder_list(arena, folder, &entries, &count));
    for (int i = WN_MASK_FILES - 1; i >= 0; i--) {
        const char *path;
        WN_TRY(file_path(arena, folder, i, &path));
        WN_TRY(wn_file_read(arena, path, MOST_FILE_BYTES, &files[i]));
    }
    if (count != WN_MASK_FILES)
        return wn_fail(WAVENN_INVALID, "it holds %zu files, and a mask package has only its %d",
                       count, WN_MASK_FILES);
    return WN_OK;
}

wn_status wn_mask_file_json(wn_arena *arena, const wn_bytes files[WN_MASK_FILES], wn_mask_file file,
                            json_t **out_json) {
    return wn_json_parse(arena, names[file], files[file], JSON_REJECT_DUPLICATES, out_json);
}

/* Comes first, so that plain damage is blamed on the file that has it. */
static wn_status check_hashes(wn_arena *arena, const wn_bytes files[WN_MASK_FILES]) {
    json_t *manifest;
    WN_TRY(wn_mask_file_json(arena, files, WN_MASK_MANIFEST, &manifest));
    if (json_integer_value(json_object_get(manifest, "schema")) != WN_MASK_SCHEMA)
        return wn_fail(WAVENN_UNSUPPORTED, "%s is not of schema %d", names[WN_MASK_MANIFEST],
                       WN_MASK_SCHEMA);
    for (int i = 0; i < WN_MASK_MANIFEST; i++) {
        const char *listed = "";
        json_unpack(manifest, "{s{s{ss}}}", "files", names[i], "sha256", &listed);
        if (strcmp(listed, wn_hash(files[i].data, files[i].size).hex) != 0)
            return wn_fail(WAVENN_INVALID, "%s does not have the SHA-256 that %s lists", names[i],
                           names[WN_MASK_MANIFEST]);
    }
    return WN_OK;
}

static wn_status read_arrays(wn_arena *arena, wn_bytes npz, wn_mask *mask) {
    wn_tensor wanted[WN_MASK_ARRAYS];
    wn_tensors arrays;
    wn_mask_arrays(mask, wanted);
    WN_TRY(wn_npz_decode(arena, npz, &arrays));
    for (const wn_tensor *own = wanted; own < wanted + WN_MASK_ARRAYS; own++) {
        const wn_tensor *found = wn_tensors_find(arrays, own->name);
        if (!found || found->type != own->type || !wn_shape_equal(&found->shape, &own->shape))
            return wn_fail(WAVENN_INVALID, "it has no '%s' of %s %s", own->name,
                           wn_type_name(own->type), wn_shape_text(&own->shape).text);
        memcpy(own->data, found->data, wn_tensor_bytes(own));
    }
    return WN_OK;
}

static wn_status read_mask(wn_arena *arena, const wn_bytes files[WN_MASK_FILES],
                           wn_mask *out_mask) {
    json_t *config;
    const char *type = "", *granularity = "", *contract = "";
    WN_TRY(wn_mask_file_json(arena, files, WN_MASK_CONFIG, &config));
    json_unpack(config, "{s{ss} ss ss}", "feature", "type", &type, "granularity", &granularity,
                "contract_sha256", &contract);
    wn_mask mask = {strcmp(type, wn_type_name(WAVENN_I8)) == 0 ? WAVENN_I8 : WAVENN_U8,
                    strcmp(granularity, "per-channel") == 0};
    WN_TRY(wn_context(read_arrays(arena, files[WN_MASK_WEIGHTS], &mask), "%s",
                      names[WN_MASK_WEIGHTS]));
    if (strcmp(contract, wn_mask_contract(&mask).hex) != 0)
        return wn_fail(WAVENN_INVALID, "%s does not meet the contract in %s",
                       names[WN_MASK_WEIGHTS], names[WN_MASK_CONFIG]);
    wn_afc1 afc1 = wn_mask_encode(&mask); /* whose reader checks each number's range */
    return wn_context(wn_mask_decode((wn_bytes){afc1.bytes, sizeof afc1.bytes}, out_mask), "%s",
                      names[WN_MASK_WEIGHTS]);
}

static wn_status read_package(wn_arena *arena, const char *folder, wn_bytes files[WN_MASK_FILES],
                              wn_mask_package *package) {
    WN_TRY(read_files(arena, folder, files));
    WN_TRY(check_hashes(arena, files));
    const wn_mask_vector_rows *vectors = (const void *)files[WN_MASK_VECTOR_ROWS].data;
    if (files[WN_MASK_VECTOR_ROWS].size != sizeof *vectors)
        return wn_fail(WAVENN_INVALID, "%s has the wrong size", names[WN_MASK_VECTOR_ROWS]);
    for (int i = 0; i < WN_MASK_VECTORS; i++)
        memcpy(package->features[i], vectors->rows[i][WN_MASK_FEATURE_ROW], WN_BINS);
    return read_mask(arena, files, &package->mask);
}

wn_status wn_mask_files_read(wn_arena *arena, const char *folder, wn_bytes out_files[WN_MASK_FILES],
                             wn_mask_package *out_package) {
    wn_status status = read_package(arena, folder, out_files, out_package);
    return wn_hint(wn_context(status, "mask package %s", folder), "`wavenn mask train` makes one");
}

wn_status wn_mask_package_read(const char *folder, wn_mask_package *out_package) {
    WN_SCRATCH(scratch);
    wn_bytes files[WN_MASK_FILES] = {0};
    return wn_mask_files_read(&scratch, folder, files, out_package);
}
