/* From DeepFilterNet's three ONNX files to one graph. */
#include "import/dfn/dfn.h"

#include <string.h>

#include "base/file.h"
#include "import/dfn/config.h"
#include "import/join.h"
#include "import/onnx/onnx.h"

enum { MOST_BYTES = 1 << 28 };

/* In the order in which they feed each other, with the output of each that is used in the end. */
static const struct {
    const char *file, *result;
} parts[] = {{"enc.onnx", NULL}, {"erb_dec.onnx", "m"}, {"df_dec.onnx", "coefs"}};

static const char config_file[] = "config.ini";

static bool is_named(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return strcmp(slash ? slash + 1 : path, name) == 0;
}

/* A folder may be the one that the archive unpacks into, with the files in tmp/export. */
static wn_status read_folder(wn_arena *arena, const char *folder, wn_members *files) {
    const char *nested = wn_arena_printf(arena, "%s/tmp/export", folder), **paths;
    size_t count = 0;
    WN_NEED(nested);
    WN_TRY(wn_folder_list(arena, wn_path_is_folder(nested) ? nested : folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        bool wanted = is_named(paths[i], config_file);
        for (size_t part = 0; part < WN_COUNT(parts); part++)
            wanted |= is_named(paths[i], parts[part].file);
        if (!wanted)
            continue;
        wn_member file = {paths[i]};
        WN_TRY(wn_file_read(arena, paths[i], MOST_BYTES, &file.bytes));
        WN_APPEND(arena, files->items, files->count, file);
    }
    return WN_OK;
}

bool wn_dfn_is_among(wn_members files) {
    return wn_member_named(files, parts[0].file) != NULL;
}

bool wn_dfn_is_in(const char *folder) {
    for (size_t i = 0; i < WN_COUNT(parts); i++)
        if (wn_folder_has(folder, parts[i].file))
            return true;
    return wn_folder_has(folder, "tmp/export");
}

static wn_value *copy_input(wn_graph *whole, const wn_value *input) {
    wn_value *copy = wn_graph_input(whole, input->name, input->type, input->shape);
    if (copy)
        memcpy((void *)copy->symbols, (const void *)input->symbols, sizeof copy->symbols);
    return copy;
}

/* Shares the constants of `part`. The first part's inputs become those of the whole. */
static wn_status append_part(wn_graph *whole, const wn_graph *part, const char *file) {
    WN_SCRATCH(scratch);
    bool first = whole->input_count == 0;
    wn_value **copies;
    WN_NEW(&scratch, copies, part->value_count);
    for (size_t i = 0; i < part->input_count; i++) {
        const wn_value *input = part->inputs[i];
        copies[input->id] = first ? copy_input(whole, input) : wn_graph_find(whole, input->name);
        if (!copies[input->id])
            return wn_fail(WAVENN_INVALID, "nothing feeds its input '%s'", input->name);
    }
    WN_TRY(wn_graph_append(whole, part, file, copies));
    for (size_t i = 0; i < part->output_count; i++) {
        wn_value *port = copies[part->outputs[i]->id];
        WN_NEED(port);
        port->name = part->outputs[i]->name; /* by which the parts find each other */
        port->type = part->outputs[i]->type;
    }
    return WN_OK;
}

static wn_status add_part(wn_arena *owner, wn_graph *whole, size_t index, wn_bytes onnx) {
    wn_graph *part;
    WN_TRY(wn_onnx_decode(owner, onnx, NULL, &part));
    WN_TRY(append_part(whole, part, parts[index].file));
    if (!parts[index].result)
        return WN_OK;
    wn_value *result = wn_graph_find(whole, parts[index].result);
    if (!result)
        return wn_fail(WAVENN_INVALID, "it has no output '%s'", parts[index].result);
    wn_graph_output(whole, result);
    return WN_OK;
}

wn_status wn_dfn_decode(wn_arena *owner, wn_members files, wn_graph **out_graph) {
    const wn_bytes *config = wn_member_named(files, config_file);
    WN_TRY(wn_graph_create(owner, out_graph));
    if (config)
        WN_TRY(wn_context(wn_dfn_config_attach((const char *)config->data, *out_graph), "%s",
                          config_file));
    for (size_t i = 0; i < WN_COUNT(parts); i++) {
        const wn_bytes *onnx = wn_member_named(files, parts[i].file);
        if (!onnx)
            return wn_fail(WAVENN_INVALID, "it holds no %s", parts[i].file);
        WN_TRY(wn_context(add_part(owner, *out_graph, i, *onnx), "%s", parts[i].file));
    }
    return wn_graph_tidy(*out_graph);
}

wn_status wn_dfn_files(wn_arena *arena, const char *path, wn_members *out_files) {
    *out_files = (wn_members){0};
    if (wn_path_is_folder(path))
        return read_folder(arena, path, out_files);
    WN_SCRATCH(scratch);
    wn_bytes archive;
    WN_TRY(wn_file_read(&scratch, path, MOST_BYTES, &archive));
    return wn_archive_unpack(arena, archive, MOST_BYTES, out_files);
}

static wn_status hash_files(wn_members files, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_digest *digests;
    WN_NEW(&scratch, digests, files.count);
    for (size_t i = 0; i < files.count; i++)
        digests[i] = wn_hash(files.items[i].bytes.data, files.items[i].bytes.size);
    *out_digest = wn_hash(digests, files.count * sizeof *digests);
    return WN_OK;
}

wn_status wn_dfn_read(wn_arena *owner, const char *path, wn_graph **out_graph,
                      wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_members files;
    WN_TRY(wn_dfn_files(&scratch, path, &files));
    WN_TRY(wn_dfn_decode(owner, files, out_graph));
    return wn_path_is_folder(path) ? hash_files(files, out_digest) : wn_hash_file(path, out_digest);
}
