/* NonZero and Compress. */
#include "oracle/selection.h"

#include <string.h>

#include "oracle/array.h"

typedef struct {
    size_t *items;
    size_t count;
} places;

static wn_status find_non_zeros(wn_arena *arena, const wn_value *x, places *out_places) {
    *out_places = (places){0};
    for (size_t i = 0, count = wn_shape_count(&x->shape); i < count; i++)
        if (x->type == WAVENN_BOOL ? ((const uint8_t *)x->data)[i]
                                   : wn_element_load(x->type, x->data, i) != 0)
            WN_APPEND(arena, out_places->items, out_places->count, i);
    return WN_OK;
}

static wn_status non_zero(wn_arena *arena, const wn_value *x, wn_tensor *result) {
    WN_SCRATCH(scratch);
    places found;
    WN_TRY(find_non_zeros(&scratch, x, &found));
    result->shape.dims[1] = (int64_t)found.count;
    WN_TRY(wn_tensor_alloc(arena, result));
    for (size_t i = 0; i < found.count; i++) {
        wn_point point = wn_point_at(found.items[i], &x->shape);
        for (int axis = 0; axis < x->shape.rank; axis++)
            ((int64_t *)result->data)[(size_t)axis * found.count + i] = point.at[axis];
    }
    return WN_OK;
}

/* Like ONNX Runtime, it ignores the part of a condition that is longer than the axis. */
static wn_status compress(wn_arena *arena, const wn_node *node, wn_tensor *result) {
    WN_SCRATCH(scratch);
    const wn_value *x = node->inputs[0];
    int axis = (int)wn_node_int(node, "axis", 0);
    wn_shape shape = wn_node_attr(node, "axis", WN_ATTR_INTS)
                         ? x->shape
                         : WN_SHAPE((int64_t)wn_shape_count(&x->shape));
    size_t length = (size_t)shape.dims[axis], rows = wn_span(&shape, 0, axis);
    size_t slice = wn_span(&shape, axis + 1, shape.rank) * wn_type_size(x->type);
    places kept;
    WN_TRY(find_non_zeros(&scratch, node->inputs[1], &kept));
    while (kept.count && kept.items[kept.count - 1] >= length)
        kept.count--;
    result->shape.dims[axis] = (int64_t)kept.count;
    WN_TRY(wn_tensor_alloc(arena, result));
    for (size_t i = 0; slice && i < rows * kept.count; i++)
        memcpy((char *)result->data + i * slice,
               (const char *)x->data +
                   (i / kept.count * length + kept.items[i % kept.count]) * slice,
               slice);
    return WN_OK;
}

wn_status wn_oracle_select(wn_arena *arena, const wn_node *node, wn_tensor *result) {
    switch (node->op) {
    case WN_OP_NonZero: return non_zero(arena, node->inputs[0], result);
    case WN_OP_Compress: return compress(arena, node, result);
    default: return wn_oracle_suppress(arena, node, result);
    }
}
