/* A product with a constant matrix becomes a pointwise convolution. The summed axis has to be the
 * channels, so it gets a Transpose on each side where it is not; sink_transposes removes most. */
#include "compiler/passes/edit.h"

/* [outputs, inputs, 1], from a matrix whose outputs lie along `output_axis`. */
static wn_value *kernel_of(wn_graph *graph, const wn_value *matrix, int output_axis,
                           double factor) {
    const int64_t *dims = matrix->shape.dims + matrix->shape.rank - 2;
    size_t outputs = (size_t)dims[output_axis], inputs = (size_t)dims[1 - output_axis];
    wn_value *kernel =
        wn_zeros_like(graph, matrix, WN_SHAPE((int64_t)outputs, (int64_t)inputs, 1), 0);
    for (size_t i = 0; kernel && i < outputs * inputs; i++) {
        size_t from = output_axis ? i % inputs * outputs + i / inputs : i;
        if (factor == 1)
            wn_copy_element(kernel, i, matrix, from);
        else
            wn_element_store(kernel->type, (void *)kernel->data, i,
                             factor * wn_real_at(matrix, from));
    }
    return kernel;
}

static bool is_matrix(const wn_value *value, int output_axis) {
    const wn_shape *shape = &value->shape;
    return value->data && wn_is_real(value) && shape->rank >= 2 && wn_shape_count(shape) &&
           wn_shape_count(shape) ==
               (size_t)(shape->dims[shape->rank - 2] * shape->dims[shape->rank - 1]) &&
           (value->quant.count <= 1 || value->quant.axis == shape->rank - 2 + output_axis);
}

/* One number for each of `count` outputs, or one for all. */
static bool is_bias(const wn_value *value, int64_t count) {
    size_t size = wn_shape_count(&value->shape);
    return value->data && (size == 1 || (size == (size_t)count &&
                                         value->shape.dims[value->shape.rank - 1] == count));
}

static wn_value *bias_of(wn_graph *graph, const wn_node *node, const wn_value *kernel) {
    const wn_value *addend = wn_node_input(node, 2);
    if (!addend || !kernel)
        return NULL;
    int64_t count = kernel->shape.dims[0];
    double *reals = wn_zero_reals(graph, WN_SHAPE(count));
    for (size_t i = 0; reals && i < (size_t)count; i++)
        reals[i] =
            wn_node_float(node, "beta", 1) * wn_real_at(addend, i % wn_shape_count(&addend->shape));
    return wn_bias_for(graph, node->inputs[0], kernel, count, reals);
}

/* Rows that were made by moving the channels last are taken from before that move. */
static bool is_channels_last(const wn_node *node) {
    int rank = node && node->op == WN_OP_Transpose ? node->inputs[0]->shape.rank : 0;
    bool matches = rank == 3 || rank == 4;
    for (int axis = 0; matches && axis < rank; axis++)
        matches = wn_node_int_at(node, "perm", (size_t)axis, 0) == (axis == 0          ? 0
                                                                    : axis == rank - 1 ? 1
                                                                                       : axis + 1);
    return matches && wn_same_storage(node->inputs[0], node->outputs[0]);
}

/* x [..., K] times a matrix. */
static void convolve_rows(wn_graph *graph, wn_node *node, int output_axis) {
    static const int64_t swap[] = {0, 2, 1};
    wn_value *x = node->inputs[0], *y = node->outputs[0], *columns;
    wn_value *kernel =
        kernel_of(graph, node->inputs[1], output_axis, wn_node_float(node, "alpha", 1));
    bool is_transposed = wn_node_int(node, "transA", 0);
    int64_t depth = x->shape.dims[is_transposed ? 0 : x->shape.rank - 1];
    int64_t rows = (int64_t)wn_shape_count(&x->shape) / depth;
    if (is_transposed) {
        columns = wn_reshaped(graph, x, WN_SHAPE(1, depth, rows));
    } else if (is_channels_last(x->producer)) {
        int64_t batch = x->shape.dims[0];
        columns = wn_reshaped(graph, x->producer->inputs[0], WN_SHAPE(batch, depth, rows / batch));
    } else {
        columns = wn_transposed(graph, wn_reshaped(graph, x, WN_SHAPE(1, rows, depth)), swap);
    }
    wn_value *product =
        WN_EMIT(graph, WN_OP_Conv, WN_IN(columns, kernel, bias_of(graph, node, kernel)));
    wn_graph_replace(
        graph, y,
        wn_reshaped(graph, wn_transposed(graph, wn_stored_like(product, y), swap), y->shape));
}

/* A matrix times x [..., K, T], whose rows are channels as they lie. */
static void convolve_columns(wn_graph *graph, wn_node *node) {
    wn_value *x = node->inputs[1], *y = node->outputs[0];
    const int64_t *dims = x->shape.dims + x->shape.rank - 2;
    int64_t batch = (int64_t)wn_shape_count(&x->shape) / (dims[0] * dims[1]);
    wn_value *columns = wn_reshaped(graph, x, WN_SHAPE(batch, dims[0], dims[1]));
    wn_value *product =
        WN_EMIT(graph, WN_OP_Conv, WN_IN(columns, kernel_of(graph, node->inputs[0], 0, 1)));
    wn_graph_replace(graph, y, wn_reshaped(graph, wn_stored_like(product, y), y->shape));
}

static int output_axis_of(const wn_node *node) {
    return !wn_node_int(node, "transB", 0);
}

static bool has_matrix_on_the_right(const wn_node *node) {
    const wn_value *b = node->inputs[1], *c = wn_node_input(node, 2);
    return is_matrix(b, output_axis_of(node)) &&
           (!c || is_bias(c, node->outputs[0]->shape.dims[1])) &&
           (!b->quant.count || wn_node_float(node, "alpha", 1) == 1);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if ((node->op != WN_OP_MatMul && node->op != WN_OP_Gemm) ||
        !wn_shape_count(&node->outputs[0]->shape))
        return false;
    return has_matrix_on_the_right(node) ||
           (node->op == WN_OP_MatMul && is_matrix(node->inputs[0], 0) &&
            node->inputs[1]->shape.rank >= 2);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    if (has_matrix_on_the_right(node))
        convolve_rows(graph, node, output_axis_of(node));
    else
        convolve_columns(graph, node);
}

const wn_rewrite wn_rewrite_matmul_to_conv = {"matmul_to_conv", fits, apply};
