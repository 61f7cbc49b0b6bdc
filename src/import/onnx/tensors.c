#include "import/onnx/tensors.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "import/limits.h"

wn_status wn_onnx_type(int64_t number, wn_type *out_type) {
    static const char *const lacking[] = {
        [8] = "string",  [14] = "complex64", [15] = "complex128", [16] = "bfloat16",
        [17] = "float8", [18] = "float8",    [19] = "float8",     [20] = "float8",
        [21] = "uint4",  [22] = "int4",      [23] = "float4",     [24] = "float8",
        [25] = "uint2",  [26] = "int2"};
    bool listed = number >= 0 && number < (int64_t)WN_COUNT(lacking);
    if (listed && lacking[number])
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn has no %s tensors", lacking[number]);
    if (!listed || !number)
        return wn_fail(number > 0 ? WAVENN_UNSUPPORTED : WAVENN_INVALID,
                       "wavenn knows no element type %" PRId64, number);
    *out_type = (wn_type)number;
    return WN_OK;
}

static wn_status check_rank(size_t rank) {
    if (rank > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_UNSUPPORTED, "it has %zu dimensions, and the limit is %d", rank,
                       WAVENN_MAX_RANK);
    return WN_OK;
}

static wn_status read_shape(const int64_t *dims, size_t rank, wn_shape *out_shape) {
    WN_TRY(check_rank(rank));
    *out_shape = (wn_shape){(int)rank};
    for (size_t i = 0; i < rank; i++)
        out_shape->dims[i] = dims[i];
    return wn_shape_check(out_shape);
}

/* Memory for elements that the model's own file does not hold. */
static wn_status make_data(wn_tensor_reader *reader, wn_tensor *tensor) {
    reader->made_bytes += wn_tensor_bytes(tensor);
    if (reader->made_bytes > WN_MAX_MODEL_BYTES)
        return wn_fail(WAVENN_INVALID, "the external and sparse tensors exceed %zu bytes",
                       WN_MAX_MODEL_BYTES);
    WN_NEED(tensor->data = wn_heap_alloc(&reader->unpacker.heap, wn_tensor_bytes(tensor), 1));
    return WN_OK;
}

static const char *external_field(const Onnx__TensorProto *message, const char *key) {
    for (size_t i = 0; i < message->n_external_data; i++)
        if (strcmp(wn_field_text(message->external_data[i]->key), key) == 0)
            return message->external_data[i]->value;
    return NULL;
}

static wn_status external_number(const Onnx__TensorProto *message, const char *key,
                                 int64_t *inout_number) {
    const char *text = external_field(message, key);
    char *end = NULL;
    if (text && ((*inout_number = strtoll(text, &end, 10)) < 0 || end == text || *end))
        return wn_fail(WAVENN_INVALID, "its %s is '%s', which is no count of bytes", key, text);
    return WN_OK;
}

/* A Hugging Face cache keeps a repository's files in one folder of this name, and links to them. */
static bool are_blobs_of_one_repository(const char *model, const char *data) {
    static const char store[] = "/blobs/";
    size_t length = (size_t)(strrchr(model, '/') + 1 - model), tail = sizeof store - 1;
    return length >= tail && strncmp(model + length - tail, store, tail) == 0 &&
           strncmp(model, data, length) == 0 && !strchr(data + length, '/');
}

static wn_status resolve(const char *path, char *out_path) {
    return realpath(path, out_path) ? WN_OK : wn_fail_errno("cannot find it beside the model");
}

static wn_status resolve_folder_of(const char *path, char *out_path) {
    WN_SCRATCH(scratch);
    char *copy;
    WN_NEED(copy = wn_arena_text(&scratch, path));
    return resolve(dirname(copy), out_path);
}

/* Links are resolved first, so that neither they nor ".." can lead to an unrelated file. */
static wn_status locate(const char *model, const char *location, char *out_path) {
    WN_SCRATCH(scratch);
    char root[PATH_MAX], holder[PATH_MAX], real_model[PATH_MAX], *joined;
    if (location[0] != '/') {
        WN_TRY(resolve_folder_of(model, root));
        WN_NEED(joined = wn_arena_printf(&scratch, "%s/%s", root, location));
        WN_TRY(resolve(joined, out_path));
        if (wn_path_lies_in(out_path, root))
            return WN_OK;
        WN_TRY(resolve_folder_of(joined, holder));
        WN_TRY(resolve(model, real_model));
        if (wn_path_lies_in(holder, root) && are_blobs_of_one_repository(real_model, out_path))
            return WN_OK;
    }
    return wn_fail(WAVENN_INVALID, "it lies outside the model's folder");
}

static wn_status read_range(wn_tensor_reader *reader, const Onnx__TensorProto *message,
                            const char *location, wn_tensor *tensor) {
    char path[PATH_MAX];
    struct stat facts;
    int64_t size = (int64_t)wn_tensor_bytes(tensor), offset = 0, length = size;
    WN_TRY(external_number(message, "offset", &offset));
    WN_TRY(external_number(message, "length", &length));
    if (length != size)
        return wn_fail(WAVENN_INVALID, "its length is %" PRId64 " bytes, not %" PRId64, length,
                       size);
    WN_TRY(locate(reader->model, location, path));
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size - size < offset)
        return wn_fail(WAVENN_INVALID, "it is cut short, or is not a file");
    WN_TRY(make_data(reader, tensor));
    FILE *file = fopen(path, "rbe");
    bool whole = file && fseeko(file, offset, SEEK_SET) == 0 &&
                 fread(tensor->data, 1, (size_t)size, file) == (size_t)size;
    wn_status status = whole ? WN_OK : wn_fail_errno("cannot read it");
    if (file)
        fclose(file);
    return status;
}

static wn_status read_external(wn_tensor_reader *reader, const Onnx__TensorProto *message,
                               wn_tensor *tensor) {
    const char *location = wn_field_text(external_field(message, "location"));
    wn_status status = reader->model ? read_range(reader, message, location, tensor)
                                     : wn_fail(WAVENN_INVALID, "this model must be a single file");
    return wn_context(status, "external data '%s'", location);
}

/* The typed lists hold narrow elements in wider slots, and float16 as its bits. */
static wn_status read_list(wn_arena *arena, const Onnx__TensorProto *message, wn_tensor *tensor) {
    const void *slots = message->int32_data;
    size_t count = message->n_int32_data, slot = 4, size = wn_type_size(tensor->type);
    if (tensor->type == WAVENN_F32)
        slots = message->float_data, count = message->n_float_data;
    else if (tensor->type == WAVENN_F64)
        slots = message->double_data, count = message->n_double_data, slot = 8;
    else if (tensor->type == WAVENN_I64)
        slots = message->int64_data, count = message->n_int64_data, slot = 8;
    else if (tensor->type == WAVENN_U32 || tensor->type == WAVENN_U64)
        slots = message->uint64_data, count = message->n_uint64_data, slot = 8;
    if (count != wn_shape_count(&tensor->shape))
        return wn_fail(WAVENN_INVALID, "it holds %zu elements, but its shape is %s", count,
                       wn_shape_text(&tensor->shape).text);
    tensor->data = (void *)slots;
    if (count && slot == size)
        return WN_OK;
    WN_TRY(wn_tensor_alloc(arena, tensor));
    for (size_t i = 0; i < count; i++)
        memcpy((char *)tensor->data + i * size, (const char *)slots + i * slot, size);
    return WN_OK;
}

static wn_status read_elements(wn_tensor_reader *reader, const Onnx__TensorProto *message,
                               wn_tensor *tensor) {
    if (message->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return read_external(reader, message, tensor);
    wn_bytes raw = wn_message_raw_data(&reader->unpacker, message);
    if (!raw.size)
        return read_list(reader->unpacker.heap.arena, message, tensor);
    if (raw.size != wn_tensor_bytes(tensor))
        return wn_fail(WAVENN_INVALID, "it holds %zu bytes, but %s %s takes %zu", raw.size,
                       wn_type_name(tensor->type), wn_shape_text(&tensor->shape).text,
                       wn_tensor_bytes(tensor));
    tensor->data = (void *)raw.data;
    return WN_OK;
}

wn_status wn_onnx_tensor(wn_tensor_reader *reader, const Onnx__TensorProto *message,
                         wn_tensor *out_tensor) {
    if (!message)
        return wn_fail(WAVENN_INVALID, "a tensor is missing");
    *out_tensor = (wn_tensor){wn_field_text(message->name)};
    WN_TRY(wn_onnx_type(message->data_type, &out_tensor->type));
    WN_TRY(read_shape(message->dims, message->n_dims, &out_tensor->shape));
    WN_TRY(read_elements(reader, message, out_tensor));
    uint8_t *flags = out_tensor->data;
    for (size_t i = 0; out_tensor->type == WAVENN_BOOL && i < wn_tensor_bytes(out_tensor); i++)
        flags[i] = flags[i] != 0;
    return WN_OK;
}

/* An index is either one position in the flat tensor or a coordinate for each axis. */
static wn_status sparse_position(const int64_t *index, size_t width, const wn_shape *shape,
                                 size_t *out_position) {
    *out_position = 0;
    for (size_t i = 0; i < width; i++) {
        size_t extent = width == 1 ? wn_shape_count(shape) : (size_t)shape->dims[i];
        if ((uint64_t)index[i] >= extent)
            return wn_fail(WAVENN_INVALID, "sparse index %" PRId64 " is out of range", index[i]);
        *out_position = *out_position * extent + (size_t)index[i];
    }
    return WN_OK;
}

wn_status wn_onnx_sparse_tensor(wn_tensor_reader *reader, const Onnx__SparseTensorProto *message,
                                wn_tensor *out_tensor) {
    wn_tensor values, indices;
    WN_TRY(wn_onnx_tensor(reader, message ? message->values : NULL, &values));
    WN_TRY(wn_onnx_tensor(reader, message->indices, &indices));
    *out_tensor = (wn_tensor){values.name, values.type};
    WN_TRY(read_shape(message->dims, message->n_dims, &out_tensor->shape));
    size_t count = wn_shape_count(&values.shape), size = wn_type_size(values.type);
    size_t width = indices.shape.rank == 2 ? message->n_dims : 1;
    if (indices.type != WAVENN_I64 || wn_shape_count(&indices.shape) != count * width)
        return wn_fail(WAVENN_INVALID, "its sparse indices do not match its values");
    WN_TRY(make_data(reader, out_tensor));
    for (size_t i = 0, at = 0; i < count; i++) {
        WN_TRY(
            sparse_position((int64_t *)indices.data + i * width, width, &out_tensor->shape, &at));
        memcpy((char *)out_tensor->data + at * size, (char *)values.data + i * size, size);
    }
    return WN_OK;
}

wn_status wn_onnx_port(const Onnx__TypeProto *message, wn_value *port) {
    if (!message || message->value_case == ONNX__TYPE_PROTO__VALUE__NOT_SET)
        return WN_OK;
    if (message->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn has no sequences, maps or optional values");
    if (message->tensor_type->elem_type)
        WN_TRY(wn_onnx_type(message->tensor_type->elem_type, &port->type));
    const Onnx__TensorShapeProto *shape = message->tensor_type->shape;
    if (!shape)
        return WN_OK;
    WN_TRY(check_rank(shape->n_dim));
    port->shape = (wn_shape){(int)shape->n_dim};
    for (size_t i = 0; i < shape->n_dim; i++) {
        const Onnx__TensorShapeProto__Dimension *size = shape->dim[i];
        bool fixed = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        port->shape.dims[i] = fixed ? WN_MAX(size->dim_value, -1) : -1;
        if (size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM &&
            size->dim_param[0])
            port->symbols[i] = size->dim_param;
    }
    return WN_OK;
}
