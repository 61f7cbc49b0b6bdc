/* The two files, and tensors in them. */
#include "package/store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hasher.h"
#include "base/mapping.h"
#include "package/model.h"
#include "package/seal.h"

enum { ALIGNMENT = 64 };

/* Far above a model of the importer's 100,000 nodes. Unpacked, sound messages grow some tenfold. */
enum { LARGEST_MESSAGES = 128 << 20, MOST_GROWTH = 32, LEAST_ROOM = 1 << 20 };
#define LARGEST_DATA ((size_t)WN_MIN(UINT64_C(16) << 30, SIZE_MAX))

typedef struct wn_store_item {
    wn_bytes bytes;
    Wn__Tensor *message;
    const struct wn_store_item *first; /* the earliest with the same bytes */
} item;

static wn_status place_elements(wn_store_writer *writer, wn_bytes bytes, Wn__Tensor *message) {
    uintptr_t offset = (uintptr_t)bytes.data - (uintptr_t)writer->model_data.data;
    if (offset < writer->model_data.size && offset % ALIGNMENT == 0) {
        message->elements_case = WN__TENSOR__ELEMENTS_MODEL_OFFSET;
        message->model_offset = offset;
        return WN_OK;
    }
    message->elements_case = WN__TENSOR__ELEMENTS_OFFSET;
    WN_APPEND(writer->arena, writer->items, writer->item_count, ((item){bytes, message}));
    return WN_OK;
}

wn_status wn_store_tensor(wn_store_writer *writer, wn_tensor tensor, const wn_quant *quant,
                          Wn__Tensor **out_message) {
    Wn__Tensor *message;
    WN_NEW_STORED(writer->arena, message, tensor);
    *out_message = message;
    message->name = (char *)(tensor.name ? tensor.name : "");
    message->type = tensor.type;
    message->has_unranked = message->unranked = tensor.shape.rank < 0;
    message->n_dims = (size_t)WN_MAX(tensor.shape.rank, 0);
    WN_NEED(message->dims =
                wn_arena_copy(writer->arena, tensor.shape.dims, message->n_dims * sizeof(int64_t)));
    if (quant && quant->count) {
        message->n_scales = message->n_zero_points = quant->count;
        message->scales = (float *)quant->scales;
        message->zero_points = (int32_t *)quant->zero_points;
        message->has_axis = quant->count > 1;
        message->axis = (uint32_t)quant->axis;
    }
    return tensor.data
               ? place_elements(writer, (wn_bytes){tensor.data, wn_tensor_bytes(&tensor)}, message)
               : WN_OK;
}

wn_status wn_store_tensors(wn_store_writer *writer, wn_tensors tensors, Wn__Tensor ***out_messages,
                           size_t *out_count) {
    WN_NEW(writer->arena, *out_messages, *out_count = tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        WN_TRY(wn_store_tensor(writer, tensors.items[i], NULL, &(*out_messages)[i]));
    return WN_OK;
}

static int compare_bytes(wn_bytes a, wn_bytes b) {
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.data == b.data ? 0 : memcmp(a.data, b.data, a.size);
}

static int by_bytes_and_place(const void *left, const void *right) {
    const item *a = *(item *const *)left, *b = *(item *const *)right;
    int order = compare_bytes(a->bytes, b->bytes);
    return order ? order : (a > b) - (a < b);
}

static wn_status find_equals(const wn_store_writer *writer) {
    item **sorted;
    WN_NEW(writer->arena, sorted, writer->item_count);
    for (size_t i = 0; i < writer->item_count; i++)
        sorted[i] = &writer->items[i];
    qsort(sorted, writer->item_count, sizeof(item *), by_bytes_and_place);
    for (size_t i = 0; i < writer->item_count; i++) {
        bool repeats = i && compare_bytes(sorted[i - 1]->bytes, sorted[i]->bytes) == 0;
        sorted[i]->first = repeats ? sorted[i - 1]->first : sorted[i];
    }
    return WN_OK;
}

static wn_status write_data(const wn_store_writer *writer, const char *path,
                            wn_digest *out_digest) {
    static const uint8_t zeros[ALIGNMENT];
    wn_bytes *parts;
    size_t count = 0, size = 0;
    WN_TRY(find_equals(writer));
    WN_NEW(writer->arena, parts, 2 * writer->item_count);
    for (size_t i = 0; i < writer->item_count; i++) {
        const item *next = &writer->items[i];
        next->message->offset = next->first == next ? size : next->first->message->offset;
        if (next->first != next)
            continue;
        size_t gap = -next->bytes.size % ALIGNMENT;
        parts[count++] = next->bytes;
        parts[count++] = (wn_bytes){zeros, gap};
        size += next->bytes.size + gap;
    }
    wn_hasher hasher;
    sha256_init(&hasher);
    for (size_t i = 0; i < count; i++)
        sha256_update(&hasher, parts[i].size, parts[i].data);
    *out_digest = wn_hasher_finish(&hasher);
    return wn_file_write_parts(path, parts, count, false);
}

wn_status wn_store_write(wn_store_writer *writer, Wn__File *file, const char *parent_sha256,
                         const char *folder, const char *name, wn_digest *out_digest) {
    const char *path;
    wn_digest data;
    WN_NEED(path = wn_arena_printf(writer->arena, "%s/%s.bin", folder, name));
    WN_TRY(write_data(writer, path, &data));
    file->opset = WN_OPSET;
    file->parent_sha256 = (char *)parent_sha256;
    WN_NEED(file->data_sha256 = wn_arena_text(writer->arena, data.hex));

    uint8_t *bytes;
    size_t size = wn__file__get_packed_size(file);
    if (size > LARGEST_MESSAGES)
        return wn_fail(WAVENN_UNSUPPORTED, "its graph takes %zu bytes, past the limit of %d", size,
                       LARGEST_MESSAGES);
    WN_NEW(writer->arena, bytes, size);
    *out_digest = wn_hash(bytes, wn__file__pack(file, bytes));
    WN_NEED(path = wn_arena_printf(writer->arena, "%s/%s.pb", folder, name));
    return wn_file_write(path, bytes, size, false);
}

typedef struct {
    wn_arena *arena;
    size_t room;
    bool exhausted;
} allowance;

static void *allocate(void *context, size_t size) {
    allowance *memory = context;
    if (size > memory->room)
        return NULL;
    memory->room -= size;
    void *block = wn_arena_alloc(memory->arena, 1, size);
    memory->exhausted |= !block;
    return block;
}

static void keep(void *context, void *block) {
    (void)context, (void)block;
}

/* No message of the schema holds its own kind, so only the memory needs a bound. */
static wn_status unpack(wn_store *store, wn_bytes bytes) {
    allowance memory = {store->arena, MOST_GROWTH * bytes.size + LEAST_ROOM};
    ProtobufCAllocator allocator = {allocate, keep, &memory};
    store->file = wn__file__unpack(&allocator, bytes.size, bytes.data);
    WN_NEED(!memory.exhausted);
    WN_SOUND(store->file, "%s is not a package's graph", store->path);
    if (store->file->opset > WN_OPSET)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "%s has the operators of opset %u, and this wavenn those of %d; update "
                       "wavenn",
                       store->path, store->file->opset, WN_OPSET);
    return WN_OK;
}

wn_status wn_store_read(wn_arena *arena, const char *folder, const char *name, const char *sha256,
                        wn_store *out_store) {
    WN_SCRATCH(scratch);
    wn_bytes messages;
    const char *path;
    *out_store = (wn_store){arena};
    WN_NEED(out_store->path = wn_arena_printf(arena, "%s/%s.pb", folder, name));
    WN_TRY(wn_file_read(&scratch, out_store->path, LARGEST_MESSAGES, &messages));
    WN_TRY(wn_check_digest(out_store->path, wn_hash(messages.data, messages.size), sha256));
    WN_TRY(unpack(out_store, messages));
    WN_NEED(path = wn_arena_printf(&scratch, "%s/%s.bin", folder, name));
    WN_TRY(wn_file_map(arena, path, LARGEST_DATA, &out_store->data));
    return wn_check_digest(path, wn_mapping_hash(arena, out_store->data),
                           out_store->file->data_sha256);
}

static wn_status read_quant(const Wn__Tensor *message, const wn_tensor *tensor,
                            wn_quant *out_quant) {
    size_t count = message->n_scales;
    *out_quant = (wn_quant){count, (int)message->axis, message->scales, message->zero_points};
    WN_SOUND(count == message->n_zero_points, "it has not as many zero points as scales");
    WN_SOUND(!count || !(wn_type_is_float(tensor->type) || tensor->type == WAVENN_BOOL),
             "it has a scale, but holds no integers");
    WN_SOUND(count < 2 ? !message->axis
                       : message->axis < message->n_dims &&
                             (uint64_t)message->dims[message->axis] == count,
             "its scales fit none of its axes");
    for (size_t i = 0; i < count; i++) {
        double zero = message->zero_points[i];
        WN_SOUND(isfinite(message->scales[i]) && wn_as_stored(tensor->type, zero) == zero,
                 "a scale or a zero point is out of range");
    }
    return WN_OK;
}

static bool is_type(uint32_t number) {
    return number <= UINT8_MAX && wn_type_size((wn_type)number);
}

static wn_status read_tensor(const wn_store *store, const Wn__Tensor *message, wn_tensor *tensor) {
    WN_SOUND(is_type(message->type), "its type is unknown");
    WN_SOUND(message->n_dims <= WAVENN_MAX_RANK, "it has too many axes");
    *tensor = (wn_tensor){message->name, (wn_type)message->type, {(int)message->n_dims}};
    for (size_t i = 0; i < message->n_dims; i++)
        tensor->shape.dims[i] = message->dims[i];
    WN_TRY(wn_shape_check(&tensor->shape));
    if (message->elements_case == WN__TENSOR__ELEMENTS__NOT_SET)
        return WN_OK;
    wn_bytes file =
        message->elements_case == WN__TENSOR__ELEMENTS_OFFSET ? store->data : store->model_data;
    WN_SOUND(file.data && message->offset % ALIGNMENT == 0 && message->offset <= file.size &&
                 wn_tensor_bytes(tensor) <= file.size - message->offset,
             "its elements lie outside their file");
    tensor->data = (void *)(file.data + message->offset);
    return WN_OK;
}

wn_status wn_stored_declaration(const Wn__Tensor *message, wn_tensor *out_tensor) {
    WN_TRY(wn_name_check(message->name));
    WN_SOUND(!message->type || is_type(message->type), "the type of '%s' is unknown",
             message->name);
    WN_SOUND(message->n_dims <= WAVENN_MAX_RANK, "'%s' has too many axes", message->name);
    *out_tensor = (wn_tensor){
        message->name, (wn_type)message->type, {message->unranked ? -1 : (int)message->n_dims}};
    for (int i = 0; i < out_tensor->shape.rank; i++)
        out_tensor->shape.dims[i] = WN_MAX(message->dims[i], -1);
    return WN_OK;
}

wn_status wn_stored_tensor(const wn_store *store, const Wn__Tensor *message, wn_tensor *out_tensor,
                           wn_quant *out_quant) {
    WN_TRY(wn_name_check(message->name));
    wn_status status = read_tensor(store, message, out_tensor);
    if (!status && out_quant)
        status = read_quant(message, out_tensor, out_quant);
    return wn_context(status, "'%s'", message->name);
}
