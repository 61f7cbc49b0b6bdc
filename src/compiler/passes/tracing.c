#include "compiler/passes/tracing.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

int64_t wn_flat_index(const int64_t *at, const int64_t *dims, int rank) {
    int64_t index = 0;
    for (int axis = 0; axis < rank; axis++)
        index = index * dims[axis] + at[axis];
    return index;
}

wn_element wn_element_at(const wn_value *value, int64_t index) {
    wn_element place = {value};
    for (int axis = value->shape.rank - 1; axis >= 0; axis--) {
        place.at[axis] = index % value->shape.dims[axis];
        index /= value->shape.dims[axis];
    }
    return place;
}

/* A quantised one is off by the rounding of its scale. */
static bool has_operand_of(const wn_node *node, float number) {
    const wn_value *constant = node->inputs[!node->inputs[0]->data];
    return constant->data && wn_is_uniform(constant) &&
           fabs(wn_real_at(constant, 0) - number) <= (constant->quant.count ? 0x1p-22 * number : 0);
}

static bool has_sound_indices(const wn_node *gather) {
    const wn_value *indices = gather->inputs[1];
    double length = (double)gather->inputs[0]->shape.dims[wn_node_int(gather, "axis", 0)];
    for (size_t i = 0; indices->data && i < wn_shape_count(&indices->shape); i++)
        if (wn_real_at(indices, i) < -length || wn_real_at(indices, i) >= length)
            return false;
    return indices->data;
}

bool wn_can_trace(const wn_node *node) {
    switch (node ? node->op : WN_OP_COUNT) {
    case WN_OP_Identity:
    case WN_OP_Transpose:
    case WN_OP_Slice:
    case WN_OP_Split:
    case WN_OP_Concat:
    case WN_OP_Tile:
    case WN_OP_Expand:
    case WN_OP_DepthToSpace: return true;
    case WN_OP_SpaceToDepth: return !wn_node_attr(node, "mode", WN_ATTR_TEXTS);
    case WN_OP_Gather: return has_sound_indices(node);
    case WN_OP_Mul: return has_operand_of(node, 1);
    case WN_OP_Add: return has_operand_of(node, 0);
    default: return node && wn_is_reshape(node);
    }
}

static void trace_gather(const wn_node *node, const wn_element *to, wn_element *from) {
    const wn_value *indices = node->inputs[1];
    int axis = (int)wn_node_int(node, "axis", 0), rank = indices->shape.rank;
    for (int i = 0; i < from->value->shape.rank; i++)
        from->at[i] = i == axis ? 0 : to->at[i < axis ? i : i + rank - 1];
    size_t which = (size_t)wn_flat_index(to->at + axis, indices->shape.dims, rank);
    int64_t index = (int64_t)wn_element_load(indices->type, indices->data, which);
    from->at[axis] = index < 0 ? index + from->value->shape.dims[axis] : index;
}

static void trace_parts(const wn_node *node, const wn_element *to, wn_element *from) {
    int64_t axis = wn_node_int(node, "axis", 0);
    if (node->op == WN_OP_Concat) {
        for (size_t i = 1; from->at[axis] >= from->value->shape.dims[axis]; i++) {
            from->at[axis] -= from->value->shape.dims[axis];
            from->value = node->inputs[i];
        }
        return;
    }
    const wn_value *lengths = wn_node_input(node, 1);
    for (size_t i = 0; node->outputs[i] != to->value; i++)
        from->at[axis] +=
            node->outputs[i] ? node->outputs[i]->shape.dims[axis]
            : lengths        ? (int64_t)wn_real_at(lengths, i)
                      : wn_ceil_div(from->value->shape.dims[axis], (int64_t)node->output_count);
}

static void trace_blocks(const wn_node *node, const wn_element *to, wn_element *from) {
    int64_t size = wn_node_int(node, "blocksize", 1);
    if (node->op == WN_OP_SpaceToDepth) {
        int64_t channels = from->value->shape.dims[1], block = to->at[1] / channels;
        from->at[1] = to->at[1] % channels;
        from->at[2] = to->at[2] * size + block / size;
        from->at[3] = to->at[3] * size + block % size;
        return;
    }
    int64_t block = to->at[2] % size * size + to->at[3] % size;
    from->at[1] = strcmp(wn_node_text(node, "mode", "DCR"), "DCR") == 0
                      ? block * to->value->shape.dims[1] + to->at[1]
                      : to->at[1] * size * size + block;
    from->at[2] = to->at[2] / size;
    from->at[3] = to->at[3] / size;
}

wn_element wn_trace(const wn_element *to) {
    const wn_node *node = to->value->producer;
    const wn_shape *whole = &to->value->shape;
    wn_element from = *to;
    from.value =
        node->inputs[node->input_count > 1 && wn_is_pointwise(node) && node->inputs[0]->data];
    const wn_shape *shape = &from.value->shape;
    if (wn_is_reshape(node))
        return wn_element_at(from.value, wn_flat_index(to->at, whole->dims, whole->rank));
    if (node->op == WN_OP_Gather) {
        trace_gather(node, to, &from);
    } else if (node->op == WN_OP_Concat || node->op == WN_OP_Split) {
        trace_parts(node, to, &from);
    } else if (node->op == WN_OP_SpaceToDepth || node->op == WN_OP_DepthToSpace) {
        trace_blocks(node, to, &from);
    } else if (node->op == WN_OP_Slice) {
        const int64_t *starts = node->inputs[1]->data, *steps = node->inputs[4]->data;
        for (int axis = 0; axis < shape->rank; axis++)
            from.at[axis] = starts[axis] + to->at[axis] * steps[axis];
    } else if (node->op == WN_OP_Transpose) {
        const int64_t *perm = wn_node_attr(node, "perm", WN_ATTR_INTS)->ints;
        for (int axis = 0; axis < shape->rank; axis++)
            from.at[perm[axis]] = to->at[axis];
    } else { /* It tiles or broadcasts. */
        for (int axis = 0; axis < shape->rank; axis++)
            from.at[axis] = to->at[axis + whole->rank - shape->rank] % shape->dims[axis];
    }
    return from;
}
