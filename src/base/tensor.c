#include "base/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/half.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [WAVENN_F16] = {"float16", 2}, [WAVENN_F32] = {"float32", 4}, [WAVENN_F64] = {"float64", 8},
    [WAVENN_U8] = {"uint8", 1},    [WAVENN_U16] = {"uint16", 2},  [WAVENN_U32] = {"uint32", 4},
    [WAVENN_U64] = {"uint64", 8},  [WAVENN_I8] = {"int8", 1},     [WAVENN_I16] = {"int16", 2},
    [WAVENN_I32] = {"int32", 4},   [WAVENN_I64] = {"int64", 8},   [WAVENN_BOOL] = {"bool", 1},
};

size_t wn_type_size(wn_type type) {
    return (size_t)type < WN_COUNT(types) ? types[type].size : 0;
}

const char *wn_type_name(wn_type type) {
    return wn_type_size(type) ? types[type].name : "unknown";
}

bool wn_type_is_float(wn_type type) {
    return type == WAVENN_F16 || type == WAVENN_F32 || type == WAVENN_F64;
}

bool wn_shape_is_fixed(const wn_shape *shape) {
    if (shape->rank < 0 || shape->rank > WAVENN_MAX_RANK)
        return false;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0)
            return false;
    return true;
}

bool wn_shape_equal(const wn_shape *a, const wn_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

bool wn_shape_fits(const wn_shape *shape, const wn_shape *port) {
    if (port->rank >= 0 && shape->rank != port->rank)
        return false;
    for (int i = 0; i < port->rank; i++)
        if (port->dims[i] >= 0 && port->dims[i] != shape->dims[i])
            return false;
    return true;
}

wn_status wn_shape_check(const wn_shape *shape) {
    if (!wn_shape_is_fixed(shape))
        return wn_fail(WAVENN_INVALID, "the shape %s is not fixed", wn_shape_text(shape).text);
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        if (__builtin_mul_overflow(count, WN_MAX(shape->dims[i], 1), &count) ||
            count > WN_MAX_TENSOR_ELEMENTS)
            return wn_fail(WAVENN_UNSUPPORTED,
                           "the shape %s is past the limit of %" PRId64 " elements in a tensor",
                           wn_shape_text(shape).text, WN_MAX_TENSOR_ELEMENTS);
    return WN_OK;
}

size_t wn_shape_count(const wn_shape *shape) {
    size_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= (size_t)shape->dims[i];
    return count;
}

wn_shape_string wn_shape_text(const wn_shape *shape) {
    if (shape->rank < 0 || shape->rank > WAVENN_MAX_RANK)
        return (wn_shape_string){"[...]"};
    wn_shape_string string = {"["};
    char *end = string.text + 1;
    for (int i = 0; i < shape->rank; i++) {
        const char *comma = i ? "," : "";
        end += shape->dims[i] < 0 ? sprintf(end, "%s?", comma)
                                  : sprintf(end, "%s%" PRId64, comma, shape->dims[i]);
    }
    *end = ']';
    return string;
}

double wn_element_load(wn_type type, const void *data, size_t index) {
    switch (type) {
    case WAVENN_F16: return wn_half_to_float(((const uint16_t *)data)[index]);
    case WAVENN_F32: return ((const float *)data)[index];
    case WAVENN_F64: return ((const double *)data)[index];
    case WAVENN_BOOL: return ((const uint8_t *)data)[index] != 0;
    case WAVENN_U8: return ((const uint8_t *)data)[index];
    case WAVENN_U16: return ((const uint16_t *)data)[index];
    case WAVENN_U32: return ((const uint32_t *)data)[index];
    case WAVENN_U64: return (double)((const uint64_t *)data)[index];
    case WAVENN_I8: return ((const int8_t *)data)[index];
    case WAVENN_I16: return ((const int16_t *)data)[index];
    case WAVENN_I32: return ((const int32_t *)data)[index];
    case WAVENN_I64: return (double)((const int64_t *)data)[index];
    default: return NAN;
    }
}

static double saturate(double value, double low, double high) {
    return isnan(value) ? 0 : fmin(fmax(nearbyint(value), low), high);
}

void wn_element_store(wn_type type, void *data, size_t index, double value) {
    /* The largest doubles that the 64-bit types hold. */
    const double u64_max = 0x1p64 - 2048, i64_max = 0x1p63 - 1024;
    switch (type) {
    case WAVENN_F16: ((uint16_t *)data)[index] = wn_half_from_double(value); break;
    case WAVENN_F32: ((float *)data)[index] = (float)value; break;
    case WAVENN_F64: ((double *)data)[index] = value; break;
    case WAVENN_BOOL: ((uint8_t *)data)[index] = value != 0; break;
    case WAVENN_U8: ((uint8_t *)data)[index] = saturate(value, 0, UINT8_MAX); break;
    case WAVENN_U16: ((uint16_t *)data)[index] = saturate(value, 0, UINT16_MAX); break;
    case WAVENN_U32: ((uint32_t *)data)[index] = saturate(value, 0, UINT32_MAX); break;
    case WAVENN_U64: ((uint64_t *)data)[index] = saturate(value, 0, u64_max); break;
    case WAVENN_I8: ((int8_t *)data)[index] = saturate(value, INT8_MIN, INT8_MAX); break;
    case WAVENN_I16: ((int16_t *)data)[index] = saturate(value, INT16_MIN, INT16_MAX); break;
    case WAVENN_I32: ((int32_t *)data)[index] = saturate(value, INT32_MIN, INT32_MAX); break;
    case WAVENN_I64: ((int64_t *)data)[index] = saturate(value, -0x1p63, i64_max); break;
    default: break;
    }
}

double wn_as_stored(wn_type type, double value) {
    union { /* of all that an element may be, so that it may be read as any */
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
        double f64;
        float f32;
    } storage = {0};
    wn_element_store(type, &storage, 0, value);
    return wn_element_load(type, &storage, 0);
}

double wn_type_lowest(wn_type type) {
    return wn_as_stored(type, -INFINITY);
}

double wn_type_highest(wn_type type) {
    return wn_as_stored(type, INFINITY);
}

size_t wn_tensor_bytes(const wn_tensor *tensor) {
    return wn_shape_count(&tensor->shape) * wn_type_size(tensor->type);
}

wn_status wn_tensor_alloc(wn_arena *arena, wn_tensor *tensor) {
    WN_TRY(wn_shape_check(&tensor->shape));
    WN_NEED(tensor->data = wn_arena_alloc(arena, wn_tensor_bytes(tensor), 1));
    return WN_OK;
}

wn_status wn_tensor_copy(wn_arena *arena, const wn_tensor *tensor, wn_tensor *out_copy) {
    wn_tensor copy = *tensor;
    if (tensor->name)
        WN_NEED(copy.name = wn_arena_text(arena, tensor->name));
    WN_NEED(copy.data = wn_arena_copy(arena, tensor->data, wn_tensor_bytes(tensor)));
    *out_copy = copy;
    return WN_OK;
}

/* How many floats come before the first block that may have one that is not finite. Every run
 * checks its inputs, and compilers do not vectorise this by themselves. A finite x - x has no bit
 * set. */
static size_t skip_finite(const float *data, size_t count) {
    typedef float floats __attribute__((vector_size(16)));
    typedef uint64_t bits __attribute__((vector_size(16)));
    enum { LANES = 4, BLOCK = 64 };
    size_t done = 0;
    for (; done + BLOCK <= count; done += BLOCK) {
        bits any = {0};
#pragma GCC unroll 16
        for (size_t i = 0; i < BLOCK; i += LANES) {
            floats x;
            memcpy(&x, data + done + i, sizeof x);
            any |= (bits)(x - x); // NOLINT(misc-redundant-expression)
        }
        if (any[0] | any[1])
            return done;
    }
    while (done < count && isfinite(data[done]))
        done++;
    return done;
}

int64_t wn_tensor_first_non_finite(const wn_tensor *tensor) {
    size_t count = wn_type_is_float(tensor->type) ? wn_shape_count(&tensor->shape) : 0;
    size_t first = tensor->type == WAVENN_F32 ? skip_finite(tensor->data, count) : 0;
    for (size_t i = first; i < count; i++)
        if (!isfinite(wn_element_load(tensor->type, tensor->data, i)))
            return (int64_t)i;
    return -1;
}

wn_tensor *wn_tensors_find(wn_tensors tensors, const char *name) {
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.items[i].name && strcmp(tensors.items[i].name, name) == 0)
            return &tensors.items[i];
    return NULL;
}
