#include "oracle/array.h"

#include <math.h>

static int64_t load_integer(wn_type type, const void *data, size_t index) {
    if (wn_type_size(type) == sizeof(int64_t))
        return ((const int64_t *)data)[index];
    return (int64_t)wn_element_load(type, data, index);
}

static void store_integer(size_t size, void *data, size_t index, int64_t value) {
    switch (size) {
    case 1: ((uint8_t *)data)[index] = (uint8_t)value; break;
    case 2: ((uint16_t *)data)[index] = (uint16_t)value; break;
    case 4: ((uint32_t *)data)[index] = (uint32_t)value; break;
    default: ((int64_t *)data)[index] = value; break;
    }
}

size_t wn_array_scale_run(const wn_array *array) {
    if (array->quant.count == 1)
        return array->count;
    return wn_span(&array->shape, array->quant.axis + 1, array->shape.rank);
}

static void dequantise(wn_array *array) {
    size_t run = wn_array_scale_run(array);
    for (size_t first = 0; first < array->count; first += run) {
        size_t channel = first / run % array->quant.count;
        double scale = array->quant.scales[channel], zero = array->quant.zero_points[channel];
        for (size_t i = first; i < first + run; i++)
            array->cells[i].real = (array->cells[i].real - zero) * scale;
    }
}

/* The sum has no bits for a fraction, so it is rounded, with ties to even. */
static double nearest(double small) {
    return small + 0x1.8p52 - 0x1.8p52;
}

static void store_quantised(const wn_array *array, void *data) {
    size_t run = wn_array_scale_run(array);
    wn_array whole = {.type = array->type, .is_integer = true};
    double lowest = (double)wn_cell_extreme(&whole, false).integer;
    double highest = (double)wn_cell_extreme(&whole, true).integer;
    size_t size = wn_type_size(array->type);
    for (size_t first = 0; first < array->count; first += run) {
        size_t channel = first / run % array->quant.count;
        double scale = array->quant.scales[channel], zero = array->quant.zero_points[channel];
        for (size_t i = first; i < first + run; i++) {
            double steps = array->cells[i].real / scale;
            steps = isnan(steps) ? 0 : WN_MIN(WN_MAX(steps, lowest - zero), highest - zero);
            store_integer(size, data, i, (int64_t)(nearest(steps) + zero));
        }
    }
}

/* The commonest types have loops of their own, for speed. */
static void load_reals(wn_array *array, const void *data) {
    wn_cell *cells = array->cells;
    size_t count = array->count;
    if (array->type == WAVENN_F32)
        for (size_t i = 0; i < count; i++)
            cells[i].real = ((const float *)data)[i];
    else if (array->type == WAVENN_U8)
        for (size_t i = 0; i < count; i++)
            cells[i].real = ((const uint8_t *)data)[i];
    else
        for (size_t i = 0; i < count; i++)
            cells[i].real = wn_element_load(array->type, data, i);
    if (array->quant.count)
        dequantise(array);
}

wn_status wn_array_load(wn_arena *arena, const wn_value *value, const void *data,
                        wn_array **out_array) {
    wn_array *array = NULL;
    WN_NEW(arena, array, 1);
    *array = (wn_array){.type = value->type,
                        .shape = value->shape,
                        .quant = value->quant,
                        .is_integer = !wn_type_is_float(value->type) && !value->quant.count,
                        .count = wn_shape_count(&value->shape)};
    WN_NEW(arena, array->cells, array->count);
    *out_array = array;
    if (data && !array->is_integer)
        load_reals(array, data);
    for (size_t i = 0; data && array->is_integer && i < array->count; i++)
        array->cells[i].integer = load_integer(array->type, data, i);
    return WN_OK;
}

void wn_array_store(const wn_array *array, void *data) {
    const wn_cell *cells = array->cells;
    size_t count = array->count, size = wn_type_size(array->type);
    if (array->quant.count)
        store_quantised(array, data);
    else if (array->is_integer)
        for (size_t i = 0; i < count; i++)
            store_integer(size, data, i,
                          array->type == WAVENN_BOOL ? cells[i].integer != 0 : cells[i].integer);
    else if (array->type == WAVENN_F32)
        for (size_t i = 0; i < count; i++)
            ((float *)data)[i] = (float)cells[i].real;
    else
        for (size_t i = 0; i < count; i++)
            wn_element_store(array->type, data, i, cells[i].real);
}

double wn_array_real(const wn_array *array, size_t index) {
    wn_cell cell = array->cells[index];
    if (!array->is_integer)
        return cell.real;
    return array->type == WAVENN_U64 ? (double)(uint64_t)cell.integer : (double)cell.integer;
}

void wn_array_set(wn_array *array, size_t index, double value) {
    wn_cell *cell = &array->cells[index];
    if (!array->is_integer)
        cell->real = value;
    else if (array->type == WAVENN_BOOL)
        cell->integer = value != 0;
    else if (value >= 0x1p63 && array->type == WAVENN_U64)
        cell->integer = value >= 0x1p64 ? -1 : (int64_t)(uint64_t)value;
    else if (fabs(value) >= 0x1p63)
        cell->integer = value > 0 ? INT64_MAX : INT64_MIN;
    else
        cell->integer = isnan(value) ? 0 : (int64_t)value;
}

wn_cell wn_cell_add(const wn_array *array, wn_cell a, wn_cell b) {
    if (array->is_integer)
        return (wn_cell){.integer = (int64_t)((uint64_t)a.integer + (uint64_t)b.integer)};
    return (wn_cell){a.real + b.real};
}

wn_cell wn_cell_multiply(const wn_array *array, wn_cell a, wn_cell b) {
    if (array->is_integer)
        return (wn_cell){.integer = (int64_t)((uint64_t)a.integer * (uint64_t)b.integer)};
    return (wn_cell){a.real * b.real};
}

wn_cell wn_cell_negate(const wn_array *array, wn_cell a) {
    if (array->is_integer)
        return (wn_cell){.integer = (int64_t)(0 - (uint64_t)a.integer)};
    return (wn_cell){-a.real};
}

bool wn_cell_less(const wn_array *array, wn_cell a, wn_cell b) {
    if (!array->is_integer)
        return a.real < b.real;
    if (array->type == WAVENN_U64)
        return (uint64_t)a.integer < (uint64_t)b.integer;
    return a.integer < b.integer;
}

wn_cell wn_cell_min(const wn_array *array, wn_cell a, wn_cell b) {
    return wn_cell_less(array, b, a) || (!array->is_integer && isnan(b.real)) ? b : a;
}

wn_cell wn_cell_max(const wn_array *array, wn_cell a, wn_cell b) {
    return wn_cell_less(array, a, b) || (!array->is_integer && isnan(b.real)) ? b : a;
}

wn_cell wn_cell_extreme(const wn_array *like, bool highest) {
    if (!like->is_integer)
        return (wn_cell){highest ? INFINITY : -INFINITY};
    if (like->type == WAVENN_U64)
        return (wn_cell){.integer = highest ? -1 : 0};
    if (like->type == WAVENN_I64)
        return (wn_cell){.integer = highest ? INT64_MAX : INT64_MIN};
    if (like->type == WAVENN_BOOL)
        return (wn_cell){.integer = highest};
    return (wn_cell){.integer = (int64_t)wn_as_stored(like->type, highest ? INFINITY : -INFINITY)};
}

wn_point wn_point_at(size_t offset, const wn_shape *shape) {
    wn_point point = {0};
    for (int axis = shape->rank - 1; axis >= 0 && offset; axis--) {
        point.at[axis] = (int64_t)offset % shape->dims[axis];
        offset /= (size_t)shape->dims[axis];
    }
    return point;
}

void wn_point_next(wn_point *point, const wn_shape *shape) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (++point->at[axis] < shape->dims[axis])
            return;
        point->at[axis] = 0;
    }
}

size_t wn_point_offset(const wn_point *point, const wn_shape *shape) {
    int64_t offset = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        offset = offset * shape->dims[axis] + point->at[axis];
    return (size_t)offset;
}

wn_point wn_strides(const wn_shape *shape) {
    wn_point strides = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        strides.at[axis] = (int64_t)wn_span(shape, axis + 1, shape->rank);
    return strides;
}

wn_point wn_broadcast_strides(const wn_shape *shape, int rank) {
    wn_point own = wn_strides(shape), strides = {0};
    for (int axis = WN_MAX(shape->rank - rank, 0); axis < shape->rank; axis++)
        strides.at[axis + rank - shape->rank] = shape->dims[axis] == 1 ? 0 : own.at[axis];
    return strides;
}

int64_t wn_point_dot(const wn_point *point, const wn_point *strides, int rank) {
    int64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += point->at[axis] * strides->at[axis];
    return offset;
}

void wn_cells_gather(wn_cell *target, const wn_shape *shape, const wn_cell *source, int64_t start,
                     const wn_point *strides) {
    wn_point point = {0};
    for (size_t i = 0, count = wn_shape_count(shape); i < count; i++) {
        target[i] = source[start + wn_point_dot(&point, strides, shape->rank)];
        wn_point_next(&point, shape);
    }
}

wn_status wn_array_broadcast(wn_arena *arena, const wn_array *array, const wn_shape *shape,
                             wn_array *out_array) {
    *out_array = *array;
    out_array->shape = *shape;
    out_array->count = wn_shape_count(shape);
    WN_NEW(arena, out_array->cells, out_array->count);
    wn_point strides = wn_broadcast_strides(&array->shape, shape->rank);
    wn_cells_gather(out_array->cells, shape, array->cells, 0, &strides);
    return WN_OK;
}

size_t wn_span(const wn_shape *shape, int first, int end) {
    size_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

wn_lanes wn_lanes_along(const wn_shape *shape, int axis) {
    size_t stride = wn_span(shape, axis + 1, shape->rank);
    return (wn_lanes){wn_span(shape, 0, axis) * stride, (size_t)shape->dims[axis], stride};
}
