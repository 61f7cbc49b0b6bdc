/* Sparse constants. Their axes, and then the axes within their blocks, are walked in a stated
 * order. Each level has all its indices, or lists those that it has below each index above it. */
#include <string.h>

#include "import/tflite/tensor.h"

enum { ORDER, BLOCKED_AXES, LEVELS };
enum { IS_LISTED, SIZE, STARTS = 2, INDICES = 4 };
enum { MOST_LEVELS = 2 * WAVENN_MAX_RANK };

typedef struct {
    wn_flat_list list;
    size_t width;
} numbers;

typedef struct {
    bool is_listed;
    size_t size, step; /* its indices, and the elements between two of them */
    numbers starts, indices;
} level;

typedef struct {
    level levels[MOST_LEVELS];
    size_t level_count, element_size;
    wn_bytes left; /* of the elements */
    uint8_t *dense;
} walk;

/* A union of vectors of int32, uint16 and uint8. */
static numbers numbers_at(wn_flat table, int slot) {
    uint8_t kind = wn_flat_byte(table, slot);
    size_t width = kind == 1 ? 4 : kind == 2 ? 2 : 1;
    return (numbers){wn_flat_numbers(wn_flat_table(table, slot + 1), 0, width), width};
}

static size_t number(numbers from, size_t index) {
    return (size_t)wn_flat_int_at(from.list, index, from.width);
}

static bool lay_out(wn_flat sparsity, const wn_shape *shape, walk *self) {
    numbers order = {wn_flat_numbers(sparsity, ORDER, 4), 4};
    numbers blocked = {wn_flat_numbers(sparsity, BLOCKED_AXES, 4), 4};
    wn_flat_list tables = wn_flat_tables(sparsity, LEVELS);
    size_t rank = (size_t)shape->rank, count = self->level_count = tables.count;
    if (count > MOST_LEVELS || order.list.count != count || rank + blocked.list.count != count)
        return false;
    level *of_axis[MOST_LEVELS] = {0};
    for (size_t i = 0; i < count; i++) {
        wn_flat table = wn_flat_table_at(tables, i);
        size_t axis = number(order, i);
        if (axis >= count || of_axis[axis])
            return false;
        *(of_axis[axis] = &self->levels[i]) =
            (level){wn_flat_byte(table, IS_LISTED), (uint32_t)wn_flat_int(table, SIZE, 0), 0,
                    numbers_at(table, STARTS), numbers_at(table, INDICES)};
    }
    for (size_t axis = rank, step = 1; axis-- > 0; step *= (size_t)shape->dims[axis]) {
        of_axis[axis]->size = (size_t)shape->dims[axis];
        of_axis[axis]->step = step;
    }
    for (size_t i = 0; i < blocked.list.count; i++) {
        level *inner = of_axis[rank + i];
        level *outer = number(blocked, i) < rank ? of_axis[number(blocked, i)] : NULL;
        if (!outer || !inner || !inner->size || outer->size % inner->size)
            return false;
        inner->step = outer->step;
        outer->size /= inner->size;
        outer->step *= inner->size;
    }
    return true;
}

/* `above` counts the places of the level above, and `at` is the element that those lead to. */
static bool spread(walk *self, size_t depth, size_t above, size_t at) {
    size_t size = self->element_size;
    if (depth == self->level_count) {
        if (self->left.size < size)
            return false;
        memcpy(self->dense + at * size, self->left.data, size);
        self->left = (wn_bytes){self->left.data + size, self->left.size - size};
        return true;
    }
    const level *own = &self->levels[depth];
    size_t first = own->is_listed ? number(own->starts, above) : above * own->size;
    size_t end = own->is_listed ? number(own->starts, above + 1) : first + own->size;
    for (size_t place = first; place < end && end - first <= own->size; place++) {
        size_t index = own->is_listed ? number(own->indices, place) : place - first;
        if (index >= own->size || !spread(self, depth + 1, place, at + index * own->step))
            return false;
    }
    return end - first <= own->size;
}

wn_status wn_lite_densify(wn_flat sparsity, const wn_shape *shape, wn_bytes elements,
                          size_t element_size, uint8_t *dense) {
    walk self = {.element_size = element_size, .left = elements, .dense = dense};
    if (!wn_shape_count(shape) || (lay_out(sparsity, shape, &self) && spread(&self, 0, 0, 0)))
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "its sparse form does not fit its shape %s",
                   wn_shape_text(shape).text);
}
