/* A checkpoint is a zip of one folder, with a pickle that describes views of the files in data/. */
#include "import/nemo/torch.h"

#include <string.h>

#include "import/nemo/pickle.h"
#include "media/archive.h"

/* The storages follow the order of `storage_types`. */
static const char *const globals[] = {"torch.FloatStorage",
                                      "torch.HalfStorage",
                                      "torch.DoubleStorage",
                                      "torch.LongStorage",
                                      "torch._utils._rebuild_tensor_v2",
                                      NULL};
static const wn_type storage_types[] = {WAVENN_F32, WAVENN_F16, WAVENN_F64, WAVENN_I64};

enum { STORAGE, OFFSET, SHAPE, STRIDES, LEAST_ARGUMENTS }; /* of _rebuild_tensor_v2 */
enum { STORAGE_TYPE = 1, STORAGE_KEY, LEAST_ID_ITEMS };    /* of a storage's persistent id */

typedef struct {
    wn_arena *arena;
    wn_members members;
    size_t room; /* for tensors; many may be views of one storage */
} checkpoint;

typedef struct {
    wn_bytes storage;
    int64_t offset;
    wn_shape strides;
} view;

/* `folder` and `name` follow the top folder, which is named after the file as it was saved. */
static const wn_bytes *find_member(wn_members members, const char *folder, const char *name) {
    for (size_t i = 0; i < members.count; i++) {
        const char *slash = strchr(members.items[i].name, '/');
        if (slash && !strncmp(slash + 1, folder, strlen(folder)) &&
            !strcmp(slash + 1 + strlen(folder), name))
            return &members.items[i].bytes;
    }
    return NULL;
}

static bool is_size(const wn_pickled *value) {
    return value->kind == WN_PICKLED_INTEGER && value->integer >= 0;
}

static bool read_sizes(const wn_pickled *tuple, wn_shape *out_sizes) {
    if (tuple->kind != WN_PICKLED_TUPLE || tuple->count > WAVENN_MAX_RANK)
        return false;
    out_sizes->rank = (int)tuple->count;
    for (size_t i = 0; i < tuple->count; i++) {
        if (!is_size(tuple->items[i]))
            return false;
        out_sizes->dims[i] = tuple->items[i]->integer;
    }
    return true;
}

static wn_status read_storage(const checkpoint *c, const wn_pickled *id, wn_type *out_type,
                              wn_bytes *out_storage) {
    bool sound = id->kind == WN_PICKLED_PERSISTENT && id->count >= LEAST_ID_ITEMS &&
                 id->items[STORAGE_TYPE]->kind == WN_PICKLED_GLOBAL &&
                 id->items[STORAGE_KEY]->kind == WN_PICKLED_TEXT;
    for (size_t i = 0; sound && i < WN_COUNT(storage_types); i++) {
        if (strcmp(id->items[STORAGE_TYPE]->text, globals[i]) != 0)
            continue;
        const char *key = id->items[STORAGE_KEY]->text;
        const wn_bytes *storage = find_member(c->members, "data/", key);
        if (!storage)
            return wn_fail(WAVENN_INVALID, "its storage data/%.40s is missing", key);
        *out_type = storage_types[i];
        *out_storage = *storage;
        return WN_OK;
    }
    return wn_fail(WAVENN_INVALID, "it names no storage");
}

static wn_status gather(view from, const wn_tensor *tensor) {
    size_t size = wn_type_size(tensor->type), count = wn_shape_count(&tensor->shape);
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)from.offset, rest = i;
        for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
            place += rest % (size_t)tensor->shape.dims[axis] * (size_t)from.strides.dims[axis];
            rest /= (size_t)tensor->shape.dims[axis];
        }
        if (place >= from.storage.size / size)
            return wn_fail(WAVENN_INVALID, "it is %s, and reaches past its storage of %zu bytes",
                           wn_shape_text(&tensor->shape).text, from.storage.size);
        memcpy((char *)tensor->data + i * size, from.storage.data + place * size, size);
    }
    return WN_OK;
}

static wn_status read_tensor(checkpoint *c, const wn_pickled *call, wn_tensor *tensor) {
    view from = {0};
    if (call->kind != WN_PICKLED_CALL || call->count < LEAST_ARGUMENTS ||
        !is_size(call->items[OFFSET]) || !read_sizes(call->items[SHAPE], &tensor->shape) ||
        !read_sizes(call->items[STRIDES], &from.strides) || from.strides.rank != tensor->shape.rank)
        return wn_fail(WAVENN_INVALID, "it is no tensor");
    from.offset = call->items[OFFSET]->integer;
    WN_TRY(read_storage(c, call->items[STORAGE], &tensor->type, &from.storage));
    WN_TRY(wn_shape_check(&tensor->shape));
    size_t bytes = wn_tensor_bytes(tensor);
    if (bytes > from.storage.size)
        return wn_fail(WAVENN_INVALID, "it is %s, and its storage has only %zu bytes",
                       wn_shape_text(&tensor->shape).text, from.storage.size);
    if (bytes > c->room)
        return wn_fail(WAVENN_INVALID, "the tensors are past the limit of %zu bytes",
                       WN_LARGEST_CHECKPOINT);
    c->room -= bytes;
    WN_TRY(wn_tensor_alloc(c->arena, tensor));
    return gather(from, tensor);
}

static wn_status read_pickle(wn_arena *arena, wn_members members, const wn_pickled **out_dict) {
    const wn_bytes *pickle = find_member(members, "", "data.pkl");
    const wn_bytes *order = find_member(members, "", "byteorder");
    if (!pickle)
        return wn_fail(WAVENN_INVALID, "it has no data.pkl, so torch.save did not write it");
    if (order && strcmp((const char *)order->data, "little") != 0)
        return wn_fail(WAVENN_INVALID, "it was saved on a big-endian machine");
    WN_TRY(wn_pickle_read(arena, *pickle, globals, out_dict));
    return (*out_dict)->kind == WN_PICKLED_DICT ? WN_OK
                                                : wn_fail(WAVENN_INVALID, "it is no state dict");
}

wn_status wn_torch_decode(wn_arena *arena, wn_bytes zip, wn_tensors *out_state) {
    WN_SCRATCH(scratch);
    checkpoint c = {arena, .room = WN_LARGEST_CHECKPOINT};
    const wn_pickled *dict;
    if (zip.size < 2 || memcmp(zip.data, "PK", 2) != 0)
        return wn_fail(WAVENN_INVALID, "it is no zip; save it again with PyTorch 1.6 or later");
    WN_TRY(wn_archive_unpack(&scratch, zip, WN_LARGEST_CHECKPOINT, &c.members));
    WN_TRY(read_pickle(&scratch, c.members, &dict));
    *out_state = (wn_tensors){0};
    for (size_t i = 0; i < dict->count; i += 2) {
        wn_tensor tensor = {0};
        if (dict->items[i]->kind != WN_PICKLED_TEXT)
            return wn_fail(WAVENN_INVALID, "it is no state dict");
        WN_NEED(tensor.name = wn_arena_printf(arena, "%.1000s", dict->items[i]->text));
        WN_TRY(wn_context(read_tensor(&c, dict->items[i + 1], &tensor), "'%s'", tensor.name));
        WN_APPEND(arena, out_state->items, out_state->count, tensor);
    }
    return WN_OK;
}
