#include "base/permute.h"

#include <string.h>

/* An axis of the result, and the bytes between its elements in the source. */
typedef struct {
    size_t count, step;
} walk;

static inline char *gather(char *out, const char *in, walk rows, walk columns, size_t size) {
    for (size_t row = 0; row < rows.count; row++, in += rows.step)
        for (size_t i = 0; i < columns.count; i++, out += size)
            memcpy(out, in + i * columns.step, size);
    return out;
}

/* `walks` has two at least. Returns the end of what it wrote. */
static char *copy(char *out, const char *in, const walk *walks, size_t count, size_t size) {
    if (count > 2) {
        for (size_t i = 0; i < walks->count; i++)
            out = copy(out, in + i * walks->step, walks + 1, count - 1, size);
        return out;
    }
    if (walks[1].step == size)
        return gather(out, in, walks[0], (walk){1}, walks[1].count * size);
    return size == 1   ? gather(out, in, walks[0], walks[1], 1)
           : size == 4 ? gather(out, in, walks[0], walks[1], 4)
                       : gather(out, in, walks[0], walks[1], size);
}

void wn_permute_elements(void *out, const wn_tensor *from, const int64_t *perm) {
    size_t size = wn_type_size(from->type), steps[WAVENN_MAX_RANK], step = size, count = 2;
    walk walks[WAVENN_MAX_RANK + 2] = {{1}, {1}};
    if (!wn_shape_count(&from->shape))
        return;
    for (int axis = from->shape.rank - 1; axis >= 0; step *= (size_t)from->shape.dims[axis--])
        steps[axis] = step;
    for (int axis = 0; axis < from->shape.rank; axis++) {
        walk next = {(size_t)from->shape.dims[perm[axis]], steps[perm[axis]]};
        walk *last = &walks[count - 1];
        if (last->step == next.count * next.step)
            *last = (walk){last->count * next.count, next.step};
        else if (next.count > 1)
            walks[count++] = next;
    }
    copy(out, from->data, walks, count, size);
}
