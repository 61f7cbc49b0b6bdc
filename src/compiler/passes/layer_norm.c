#include "compiler/passes/layer_norm.h"

static int row_axes(const wn_node *norm) {
    int rank = norm->inputs[0]->shape.rank;
    return rank - (int)wn_node_int(norm, "axis", rank - 1);
}

static int64_t count_of_last(const wn_shape *shape, int axes) {
    int64_t count = 1;
    for (int axis = WN_MAX(shape->rank - axes, 0); axis < shape->rank; axis++)
        count *= shape->dims[axis];
    return count;
}

int64_t wn_norm_row_length(const wn_node *norm) {
    return count_of_last(&norm->inputs[0]->shape, row_axes(norm));
}

bool wn_is_plain_layer_norm(const wn_node *norm) {
    for (size_t i = 1; i < norm->output_count; i++)
        if (norm->outputs[i])
            return false;
    for (size_t i = 1; i < norm->input_count; i++) {
        const wn_value *given = norm->inputs[i];
        int64_t count = given ? (int64_t)wn_shape_count(&given->shape) : 1;
        if (given && (!given->data || count != count_of_last(&given->shape, row_axes(norm))))
            return false;
        if (count != 1 && count != wn_norm_row_length(norm))
            return false;
    }
    return true;
}
