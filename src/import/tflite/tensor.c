#include "import/tflite/tensor.h"

#include <math.h>
#include <string.h>

#include "import/limits.h"

enum { SHAPE, TYPE, BUFFER, QUANTISATION = 4, IS_VARIABLE, SPARSITY, SIGNATURE, EXTERNAL = 10 };
enum { SCALES = 2, ZERO_POINTS, DETAILS_KIND, QUANTISED_AXIS = 6 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { COMPLEX64 = 8, INT4 = 17 };

/* For a channel whose weights are all zero, to which converters give a scale of zero. */
#define LEAST_SCALE 1e-20f

static const struct {
    wn_type type;
    const char *name; /* of one that wavenn lacks */
} types[] = {{WAVENN_F32},         {WAVENN_F16},         {WAVENN_I32},
             {WAVENN_U8},          {WAVENN_I64},         {.name = "STRING"},
             {WAVENN_BOOL},        {WAVENN_I16},         [COMPLEX64] = {WAVENN_F32},
             {WAVENN_I8},          {WAVENN_F64},         {.name = "COMPLEX128"},
             {WAVENN_U64},         {.name = "RESOURCE"}, {.name = "VARIANT"},
             {WAVENN_U32},         {WAVENN_U16},         [INT4] = {WAVENN_I8},
             {.name = "BFLOAT16"}, {.name = "INT2"},     {.name = "UINT4"}};

wn_status wn_lite_spend(wn_lite_store *store, size_t bytes) {
    if (bytes > WN_MAX_MODEL_BYTES - store->spent)
        return wn_fail(WAVENN_INVALID, "unpacked, it is past the limit of 2 GiB");
    store->spent += bytes;
    return WN_OK;
}

wn_status wn_lite_buffer(const wn_lite_store *store, size_t index, wn_bytes *out_bytes) {
    *out_bytes = (wn_bytes){0};
    if (!index && !store->buffers.count)
        return WN_OK;
    wn_flat buffer = wn_flat_table_at(store->buffers, index);
    wn_flat_list inside = wn_flat_numbers(buffer, BUFFER_DATA, 1);
    wn_bytes file = buffer.buffer->bytes;
    uint64_t offset = wn_flat_size(buffer, BUFFER_OFFSET), size = wn_flat_size(buffer, BUFFER_SIZE);
    if (offset > 1 && (offset > file.size || size > file.size - offset))
        return wn_fail(WAVENN_INVALID, "buffer %zu lies past the end of the file", index);
    *out_bytes =
        offset > 1 ? (wn_bytes){file.data + offset, size} : (wn_bytes){inside.items, inside.count};
    return WN_OK;
}

static wn_status read_shape(wn_flat table, int slot, wn_shape *out_shape) {
    wn_flat_list sizes = wn_flat_numbers(table, slot, sizeof(int32_t));
    if (sizes.count > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_UNSUPPORTED, "it has more than %d axes", WAVENN_MAX_RANK);
    *out_shape = (wn_shape){(int)sizes.count};
    for (size_t i = 0; i < sizes.count; i++)
        out_shape->dims[i] = WN_MAX(wn_flat_int_at(sizes, i, sizeof(int32_t)), -1);
    return WN_OK;
}

/* An open batch is what the file is made for, as in LiteRT. */
static wn_status open_sides(wn_flat table, wn_lite_tensor *tensor) {
    wn_shape signature, *shape = &tensor->shape;
    WN_TRY(read_shape(table, SIGNATURE, &signature));
    for (int axis = shape->rank > 1; signature.rank == shape->rank && axis < shape->rank; axis++)
        if (signature.dims[axis] < 0)
            shape->dims[axis] = -1;
    tensor->has_open_batch = signature.rank > 0 && signature.dims[0] < 0;
    return WN_OK;
}

static wn_status check_zero_point(wn_type type, int64_t zero) {
    return wn_as_stored(type, (double)zero) == (double)zero
               ? WN_OK
               : wn_fail(WAVENN_INVALID, "its zero point %lld is no %s", (long long)zero,
                         wn_type_name(type));
}

/* Wider integers are indices, or biases whose scale follows from their layer's. */
static wn_status read_grid(wn_lite_store *store, wn_flat table, wn_lite_tensor *tensor) {
    if (wn_flat_byte(table, DETAILS_KIND))
        return wn_fail(WAVENN_UNSUPPORTED, "it is quantised by blocks, or in a custom way");
    wn_flat_list scales = wn_flat_numbers(table, SCALES, sizeof(float));
    wn_flat_list zeros = wn_flat_numbers(table, ZERO_POINTS, sizeof(int64_t));
    bool is_narrow =
        tensor->type == WAVENN_U8 || tensor->type == WAVENN_I8 || tensor->type == WAVENN_I16;
    if (!is_narrow || !scales.count || (scales.count == 1 && !wn_flat_float_at(scales, 0)))
        return WN_OK;
    int axis = tensor->shape.rank > 1 ? wn_flat_int(table, QUANTISED_AXIS, 0) : 0;
    if (scales.count > 1 && !tensor->data)
        return wn_fail(WAVENN_UNSUPPORTED, "it is no constant, but has a scale for each channel");
    if (scales.count > 1 && (axis < 0 || axis >= tensor->shape.rank ||
                             tensor->shape.dims[axis] != (int64_t)scales.count))
        return wn_fail(WAVENN_INVALID, "it has %zu scales for axis %d of %s", scales.count, axis,
                       wn_shape_text(&tensor->shape).text);
    float *steps;
    int32_t *offsets;
    WN_NEW(store->arena, steps, scales.count);
    WN_NEW(store->arena, offsets, scales.count);
    for (size_t i = 0; i < scales.count; i++) {
        float scale = wn_flat_float_at(scales, i);
        int64_t zero =
            zeros.count ? wn_flat_int_at(zeros, zeros.count > 1 ? i : 0, sizeof(int64_t)) : 0;
        if (!isfinite(scale) || scale < 0)
            return wn_fail(WAVENN_INVALID, "it has a scale of %g", scale);
        WN_TRY(check_zero_point(tensor->type, zero));
        steps[i] = fmaxf(scale, LEAST_SCALE);
        offsets[i] = (int32_t)zero;
    }
    tensor->grid = (wn_quant){scales.count, scales.count > 1 ? axis : 0, steps, offsets};
    return WN_OK;
}

static wn_status read_elements(wn_lite_store *store, wn_flat table, wn_bytes bytes,
                               wn_lite_tensor *tensor) {
    WN_TRY(wn_shape_check(&tensor->shape));
    wn_flat sparsity = wn_flat_table(table, SPARSITY);
    bool has_nibbles = wn_flat_byte(table, TYPE) == INT4;
    size_t count = wn_shape_count(&tensor->shape), size = wn_type_size(tensor->type);
    size_t needed = has_nibbles ? (count + 1) / 2 : count * size;
    if (tensor->imaginary || (sparsity.at && has_nibbles))
        return wn_fail(WAVENN_UNSUPPORTED, "it is a constant of complex numbers or sparse INT4");
    if (!sparsity.at && bytes.size < needed)
        return wn_fail(WAVENN_INVALID, "it has %zu bytes, and its shape %s needs %zu", bytes.size,
                       wn_shape_text(&tensor->shape).text, needed);
    uint8_t *elements;
    WN_TRY(wn_lite_spend(store, count * size));
    if (needed && !sparsity.at && !has_nibbles && tensor->type != WAVENN_BOOL &&
        (uintptr_t)bytes.data % size == 0) {
        tensor->data = bytes.data;
        return WN_OK;
    }
    WN_NEED(tensor->data = elements = wn_arena_alloc(store->arena, count, size));
    if (sparsity.at)
        WN_TRY(wn_lite_densify(sparsity, &tensor->shape, bytes, size, elements));
    else if (needed && !has_nibbles)
        memcpy(elements, bytes.data, needed);
    for (size_t i = 0; has_nibbles && i < count; i++)
        elements[i] = (uint8_t)(((bytes.data[i / 2] >> i % 2 * 4 & 15) ^ 8) - 8);
    for (size_t i = 0; tensor->type == WAVENN_BOOL && i < count; i++)
        elements[i] = elements[i] != 0;
    return WN_OK;
}

static bool is_empty(const wn_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (!shape->dims[axis])
            return true;
    return false;
}

wn_status wn_lite_tensor_read(wn_lite_store *store, wn_flat table, wn_lite_tensor *tensor) {
    uint8_t code = wn_flat_byte(table, TYPE);
    wn_bytes bytes;
    WN_TRY(read_shape(table, SHAPE, &tensor->shape));
    WN_TRY(wn_lite_buffer(store, (uint32_t)wn_flat_int(table, BUFFER, 0), &bytes));
    if (code >= WN_COUNT(types) || !types[code].type || (code == INT4 && !bytes.size))
        return code < WN_COUNT(types) && types[code].name
                   ? wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks its type, %s", types[code].name)
                   : wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks its type, number %d", code);
    if (wn_flat_int(table, EXTERNAL, 0))
        return wn_fail(WAVENN_UNSUPPORTED, "its elements lie in another file");
    tensor->type = types[code].type;
    tensor->is_state = wn_flat_byte(table, IS_VARIABLE);
    if (code == COMPLEX64)
        WN_NEW(store->arena, tensor->imaginary, 1);
    if (bytes.size || is_empty(&tensor->shape))
        WN_TRY(read_elements(store, table, bytes, tensor));
    else
        WN_TRY(open_sides(table, tensor));
    if (tensor->imaginary)
        *tensor->imaginary = (wn_lite_tensor){NULL, tensor->type, tensor->shape};
    return read_grid(store, wn_flat_table(table, QUANTISATION), tensor);
}

void wn_lite_assume_picture(wn_lite_tensor *tensor) {
    if (!tensor->shape.rank)
        tensor->shape = WN_SHAPE(-1, -1, -1, -1);
}
