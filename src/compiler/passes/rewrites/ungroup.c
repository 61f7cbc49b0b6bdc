/* The NPU has dense and depthwise convolutions, and dense transposed ones. Other grouped ones
 * become a convolution for each group where there are few, and else one with zeros between them. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { MOST_BRANCHES = 8, MOST_DENSE_WEIGHTS = 1 << 24 };

/* Some rows of a constant, with their own scales if it has one for each. */
static wn_value *rows_of(wn_graph *graph, const wn_value *constant, int64_t first, int64_t count) {
    if (!constant)
        return NULL;
    wn_shape shape = constant->shape;
    size_t row_bytes =
        wn_shape_count(&shape) / (size_t)shape.dims[0] * wn_type_size(constant->type);
    shape.dims[0] = count;
    const char *data = (const char *)constant->data + (size_t)first * row_bytes;
    wn_value *rows =
        wn_stored_like(wn_graph_constant(graph, constant->type, shape, data), constant);
    const wn_quant *quant = &constant->quant;
    if (rows && quant->count > 1)
        rows->quant =
            (wn_quant){(size_t)count, 0, quant->scales + first, quant->zero_points + first};
    return rows;
}

static wn_value *branch(wn_graph *graph, const wn_node *conv, int64_t groups) {
    wn_value *parts[MOST_BRANCHES], *x = conv->inputs[0], *y = conv->outputs[0];
    int64_t inputs = x->shape.dims[1] / groups, outputs = y->shape.dims[1] / groups;
    for (int64_t i = 0; i < groups; i++)
        parts[i] =
            wn_emit_like(graph, conv,
                         WN_IN(wn_part_of(graph, x, 1, i * inputs, inputs),
                               rows_of(graph, conv->inputs[1], i * outputs, outputs),
                               rows_of(graph, wn_node_input(conv, 2), i * outputs, outputs)));
    return wn_joined(graph, (wn_operands){parts, (size_t)groups}, 1);
}

/* Both operators' weights have all of one side's channels as rows, and one group's as columns. */
static wn_value *block_diagonal(wn_graph *graph, const wn_value *weights, int64_t groups) {
    wn_shape shape = weights->shape;
    size_t count = wn_shape_count(&shape), row_length = count / (size_t)shape.dims[0];
    size_t rows_in_group = (size_t)(shape.dims[0] / groups);
    shape.dims[1] *= groups;
    wn_value *dense = wn_zeros_like(graph, weights, shape, 0);
    for (size_t i = 0; i < count; i++) {
        size_t row = i / row_length, block = row * (size_t)groups + row / rows_in_group;
        wn_copy_element(dense, block * row_length + i % row_length, weights, i);
    }
    return dense;
}

static bool has_few_groups(const wn_node *node) {
    return node->op == WN_OP_Conv && wn_node_int(node, "group", 1) <= MOST_BRANCHES;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    bool is_conv = wn_is_plain_conv(node) && !wn_is_depthwise(node);
    size_t groups = (size_t)wn_node_int(node, "group", 1);
    if ((!is_conv && node->op != WN_OP_ConvTranspose) || groups == 1)
        return false;
    const wn_value *weights = node->inputs[1];
    size_t count = wn_shape_count(&weights->shape);
    return weights->data && count &&
           (weights->quant.count <= 1 || (is_conv && !weights->quant.axis)) &&
           (has_few_groups(node) || count * groups <= MOST_DENSE_WEIGHTS);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    int64_t groups = wn_node_int(node, "group", 1);
    bool branches = has_few_groups(node);
    wn_node_set(graph, node, WN_INTS("group", 1));
    if (branches)
        wn_graph_replace(graph, node->outputs[0], branch(graph, node, groups));
    else
        wn_node_set_input(graph, node, 1, block_diagonal(graph, node->inputs[1], groups));
}

const wn_rewrite wn_rewrite_ungroup = {"ungroup", fits, apply};
