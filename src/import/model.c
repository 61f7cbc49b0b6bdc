/* An importer is a folder beside this file, and a row of its table. */
#include "import/model.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/names.h"
#include "import/dfn/dfn.h"
#include "import/lacking.h"
#include "import/limits.h"
#include "import/nemo/nemo.h"
#include "import/tflite/tflite.h"

enum { TAR_MAGIC_AT = 257 };

typedef struct {
    const char *path;
    wn_bytes bytes;
    const wn_arena *spent;
    bool is_archive;
    wn_members members;
} model_file;

static bool is_dfn(const model_file *file) {
    return wn_dfn_is_among(file->members);
}

static wn_status decode_dfn(wn_arena *owner, const model_file *file, wn_graph **out_graph) {
    return wn_dfn_decode(owner, file->members, out_graph);
}

static bool is_nemo(const model_file *file) {
    return wn_nemo_is_among(file->members);
}

static wn_status decode_nemo(wn_arena *owner, const model_file *file, wn_graph **out_graph) {
    return wn_nemo_decode(owner, file->members, out_graph);
}

static bool is_tflite(const model_file *file) {
    return wn_is_tflite(file->bytes);
}

static wn_status decode_tflite(wn_arena *owner, const model_file *file, wn_graph **out_graph) {
    return wn_tflite_decode(owner, file->bytes, out_graph);
}

/* It has no mark of its own, and so comes last. */
static bool may_be_onnx(const model_file *file) {
    return !file->is_archive;
}

static wn_status decode_onnx(wn_arena *owner, const model_file *file, wn_graph **out_graph) {
    return wn_onnx_consume(owner, file->bytes, file->spent, file->path, out_graph);
}

static const struct {
    const char *name;
    bool (*recognise)(const model_file *file);
    wn_status (*decode)(wn_arena *owner, const model_file *file, wn_graph **out_graph);
} importers[] = {{"DeepFilterNet's archive", is_dfn, decode_dfn},
                 {"a .nemo checkpoint", is_nemo, decode_nemo},
                 {"a TensorFlow Lite file", is_tflite, decode_tflite},
                 {"an ONNX file", may_be_onnx, decode_onnx}};

static const char *name_at(size_t index) {
    return index < WN_COUNT(importers) ? importers[index].name : NULL;
}

static bool starts_as_archive(wn_bytes file) {
    static const char tar[] = "ustar", gzip[] = "\x1f\x8b";
    return file.size > TAR_MAGIC_AT + sizeof tar &&
           (!memcmp(file.data + TAR_MAGIC_AT, tar, strlen(tar)) ||
            !memcmp(file.data, gzip, strlen(gzip)));
}

bool wn_may_be_onnx(wn_bytes file) {
    return !wn_is_tflite(file) && !starts_as_archive(file);
}

wn_status wn_model_is_archive(const char *path, bool *out_is_archive) {
    static const char zip[] = "PK\3\4";
    uint8_t start[2 * TAR_MAGIC_AT] = {0};
    int file;
    size_t size;
    WN_TRY(wn_file_open(path, WN_MAX_MODEL_BYTES, &file, &size));
    wn_status status =
        read(file, start, sizeof start) < 0 ? wn_fail_errno("cannot read %s", path) : WN_OK;
    close(file);
    *out_is_archive =
        starts_as_archive((wn_bytes){start, sizeof start}) || !memcmp(start, zip, strlen(zip));
    return status;
}

static wn_status decode(wn_arena *owner, model_file file, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    file.is_archive = !is_tflite(&file) && starts_as_archive(file.bytes);
    if (file.is_archive)
        WN_TRY(wn_archive_unpack(&scratch, file.bytes, WN_MAX_MODEL_BYTES, &file.members));
    for (size_t i = 0; i < WN_COUNT(importers); i++)
        if (importers[i].recognise(&file))
            return importers[i].decode(owner, &file, out_graph);
    return wn_fail(WAVENN_INVALID, "it is not %s", wn_names(name_at).text);
}

wn_status wn_model_consume(wn_arena *owner, wn_bytes bytes, const wn_arena *spent, const char *path,
                           wn_cut cut, wn_graph **out_graph) {
    WN_TRY(wn_context(decode(owner, (model_file){path, bytes, spent}, out_graph), "%s", path));
    WN_TRY(wn_context(wn_graph_cut(*out_graph, cut), "%s", path));
    return wn_context(wn_refuse_lacking(*out_graph), "%s", path);
}

wn_status wn_model_read(wn_arena *owner, const char *path, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_bytes bytes;
    WN_TRY(wn_file_read(&scratch, path, WN_MAX_MODEL_BYTES, &bytes));
    return wn_model_consume(owner, bytes, &scratch, path, (wn_cut){0}, out_graph);
}
