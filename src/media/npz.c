#include "media/npz.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "media/archive.h"

#define LARGEST_NPZ ((size_t)4 << 30)

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_AT = MAGIC_SIZE + 2, LARGEST_HEADER = 4096 };

typedef struct {
    bool big_endian, fortran_order;
} layout;

/* NumPy's letter for a type: the first of its name. */
static char kind_of(wn_type type) {
    return wn_type_name(type)[0];
}

/* The text after `'key':` in the header, which is a Python dict; "" if there is none. */
static const char *field(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static wn_status parse_type(const char *text, wn_tensor *tensor, layout *out_layout) {
    for (wn_type type = WAVENN_F32; type <= WAVENN_U64; type++) {
        char code[8];
        snprintf(code, sizeof code, "%c%d'", kind_of(type), (int)wn_type_size(type));
        if (wn_type_size(type) && text[0] == '\'' && text[1] && strncmp(text + 2, code, 3) == 0) {
            tensor->type = type;
            out_layout->big_endian = text[1] == '>';
            return WN_OK;
        }
    }
    return wn_fail(WAVENN_UNSUPPORTED, "its dtype %.*s is not a plain number or boolean",
                   (int)strcspn(text, ","), text);
}

static wn_status parse_shape(const char *text, wn_shape *shape) {
    if (*text++ != '(')
        return wn_fail(WAVENN_INVALID, "its header has no shape");
    while (*(text += strspn(text, " ,L")) != ')') {
        char *end;
        long long size = strtoll(text, &end, 10);
        if (end == text || shape->rank == WAVENN_MAX_RANK)
            return wn_fail(WAVENN_INVALID, "its shape is malformed or has more than %d axes",
                           WAVENN_MAX_RANK);
        shape->dims[shape->rank++] = size;
        text = end;
    }
    return wn_shape_check(shape);
}

static size_t fortran_index(const wn_shape *shape, size_t row_major) {
    size_t index = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)shape->dims[axis];
        index = index * size + row_major % size;
        row_major /= size;
    }
    return index;
}

static void copy_elements(wn_tensor *tensor, const uint8_t *stored, layout order) {
    size_t size = wn_type_size(tensor->type), count = wn_shape_count(&tensor->shape);
    uint8_t *data = tensor->data;
    if (!order.big_endian && !order.fortran_order) {
        memcpy(data, stored, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t from = order.fortran_order ? fortran_index(&tensor->shape, i) : i;
        for (size_t byte = 0; byte < size; byte++)
            data[i * size + byte] =
                stored[from * size + (order.big_endian ? size - 1 - byte : byte)];
    }
}

static wn_status decode_array(wn_arena *arena, wn_bytes npy, wn_tensor *tensor) {
    if (npy.size < LENGTH_AT + 4 || memcmp(npy.data, magic, MAGIC_SIZE) != 0)
        return wn_fail(WAVENN_INVALID, "it is not a NumPy array");
    size_t length_size = npy.data[MAGIC_SIZE] == 1 ? 2 : 4, start = LENGTH_AT + length_size;
    uint32_t length = 0;
    memcpy(&length, npy.data + LENGTH_AT, length_size);
    if (length >= LARGEST_HEADER || length > npy.size - start)
        return wn_fail(WAVENN_INVALID, "its header is damaged");
    char header[LARGEST_HEADER] = {0};
    memcpy(header, npy.data + start, length);

    layout order = {.fortran_order = *field(header, "'fortran_order'") == 'T'};
    WN_TRY(parse_type(field(header, "'descr'"), tensor, &order));
    WN_TRY(parse_shape(field(header, "'shape'"), &tensor->shape));
    size_t stored = npy.size - start - length;
    if (stored != wn_tensor_bytes(tensor))
        return wn_fail(WAVENN_INVALID, "it holds %zu bytes, but %s %s needs %zu", stored,
                       wn_type_name(tensor->type), wn_shape_text(&tensor->shape).text,
                       wn_tensor_bytes(tensor));
    WN_TRY(wn_tensor_alloc(arena, tensor));
    copy_elements(tensor, npy.data + start + length, order);
    return WN_OK;
}

wn_status wn_npz_decode(wn_arena *arena, wn_bytes npz, wn_tensors *out_tensors) {
    if (npz.size < 2 || memcmp(npz.data, "PK", 2) != 0)
        return wn_fail(WAVENN_INVALID, "not an .npz file; save named arrays with numpy.savez");
    WN_SCRATCH(scratch);
    wn_members members;
    WN_TRY(wn_archive_unpack(&scratch, npz, LARGEST_NPZ, &members));
    wn_tensors tensors = {0};
    WN_NEW(arena, tensors.items, members.count);
    for (size_t i = 0; i < members.count; i++) {
        char *name;
        WN_NEED(name = wn_arena_text(arena, members.items[i].name));
        char *suffix = strrchr(name, '.');
        if (suffix && strcmp(suffix, ".npy") == 0)
            *suffix = '\0';
        if (wn_tensors_find(tensors, name))
            return wn_fail(WAVENN_INVALID, "two arrays are named '%s'", name);
        wn_tensor *tensor = &tensors.items[tensors.count++];
        tensor->name = name;
        WN_TRY(wn_context(decode_array(arena, members.items[i].bytes, tensor), "array '%s'", name));
    }
    *out_tensors = tensors;
    return WN_OK;
}

wn_status wn_npz_read(wn_arena *arena, const char *path, wn_tensors *out_tensors) {
    WN_SCRATCH(scratch);
    wn_bytes npz;
    WN_TRY(wn_file_read(&scratch, path, LARGEST_NPZ, &npz));
    return wn_context(wn_npz_decode(arena, npz, out_tensors), "%s", path);
}

static wn_status encode_array(wn_arena *arena, const wn_tensor *tensor, wn_member *out_member) {
    char header[LARGEST_HEADER];
    int length = sprintf(header, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (",
                         kind_of(tensor->type), (int)wn_type_size(tensor->type));
    for (int i = 0; i < tensor->shape.rank; i++)
        length += sprintf(header + length, "%" PRId64 ",", tensor->shape.dims[i]);
    length += sprintf(header + length, "), }");

    /* Spaces and a newline pad the header, so that the data starts at a multiple of 64. */
    size_t header_at = LENGTH_AT + 2, start = (header_at + (size_t)length + 64) / 64 * 64;
    uint16_t padded = (uint16_t)(start - header_at);
    size_t size = wn_tensor_bytes(tensor);
    uint8_t *npy;
    WN_NEW(arena, npy, start + size);
    memcpy(npy, magic, MAGIC_SIZE);
    npy[MAGIC_SIZE] = 1;
    memcpy(npy + LENGTH_AT, &padded, sizeof padded);
    memset(npy + header_at, ' ', padded);
    memcpy(npy + header_at, header, (size_t)length);
    npy[start - 1] = '\n';
    if (size)
        memcpy(npy + start, tensor->data, size);
    out_member->bytes = (wn_bytes){npy, start + size};
    WN_NEED(out_member->name = wn_arena_printf(arena, "%s.npy", tensor->name));
    return WN_OK;
}

wn_status wn_npz_encode(wn_arena *arena, wn_tensors tensors, wn_bytes *out_npz) {
    WN_SCRATCH(scratch);
    wn_members members = {.count = tensors.count};
    WN_NEW(&scratch, members.items, tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        WN_TRY(encode_array(&scratch, &tensors.items[i], &members.items[i]));
    return wn_archive_zip(arena, members, out_npz);
}

wn_status wn_npz_write(const char *path, wn_tensors tensors, bool force) {
    WN_SCRATCH(scratch);
    wn_bytes npz;
    WN_TRY(wn_npz_encode(&scratch, tensors, &npz));
    return wn_file_write(path, npz.data, npz.size, force);
}
