/* The float matrix products that matmul_to_conv leaves. One with a stack of constant matrices is a
 * grouped convolution. A small one of two activations is the product of every pair of their
 * elements that meet, and then a sum. */
#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "graph/infer.h"
#include "graph/rules/compose.h"

/* The NPU takes some 20 cycles for each. */
enum { MOST_PRODUCTS = 1 << 22, MOST_WEIGHTS = 1 << 24 };

/* The operands as [stack, rows, depth] and [stack, depth, columns]. */
typedef struct {
    wn_value *left, *right;
    int64_t stack, rows, depth, columns;
} product;

static wn_value *stacked(wn_graph *graph, wn_value *x, wn_shape stack, int64_t height,
                         int64_t width) {
    int64_t count = (int64_t)wn_shape_count(&stack);
    if (x && x->shape.rank == 1)
        x = wn_reshaped(graph, x, WN_SHAPE(height, width));
    stack.dims[stack.rank++] = height;
    stack.dims[stack.rank++] = width;
    return wn_reshaped(graph, wn_expanded(graph, x, stack), WN_SHAPE(count, height, width));
}

static product product_of(wn_graph *graph, const wn_node *node) {
    wn_value *a = node->inputs[0], *b = node->inputs[1];
    a = wn_node_int(node, "transA", 0) ? wn_swapped(graph, a, 0, 1) : a;
    b = wn_node_int(node, "transB", 0) ? wn_swapped(graph, b, 0, 1) : b;
    if (!a || !b)
        return (product){0};
    wn_shape stack = node->outputs[0]->shape;
    product p = {.depth = a->shape.dims[a->shape.rank - 1]};
    p.columns = b->shape.rank > 1 ? stack.dims[--stack.rank] : 1;
    p.rows = a->shape.rank > 1 ? stack.dims[--stack.rank] : 1;
    p.stack = (int64_t)wn_shape_count(&stack);
    p.left = stacked(graph, a, stack, p.rows, p.depth);
    p.right = stacked(graph, b, stack, p.depth, p.columns);
    return p;
}

static wn_value *transposed(wn_graph *graph, wn_value *x) {
    return wn_transposed(graph, x, (const int64_t[]){0, 2, 1});
}

/* matrices [stack, M, K] times x [stack, K, N]. */
static wn_value *convolved(wn_graph *graph, wn_value *matrices, wn_value *x) {
    if (!matrices || !x)
        return NULL;
    const int64_t *dims = matrices->shape.dims;
    int64_t width = x->shape.dims[2];
    wn_value *y =
        WN_EMIT(graph, WN_OP_Conv,
                WN_IN(wn_reshaped(graph, x, WN_SHAPE(1, dims[0] * dims[2], width)),
                      wn_reshaped(graph, matrices, WN_SHAPE(dims[0] * dims[1], dims[2], 1))),
                WN_INTS("group", dims[0]));
    return wn_reshaped(graph, y, WN_SHAPE(dims[0], dims[1], width));
}

/* The summed axis comes first, where a 1x1 convolution sums it. */
static wn_value *multiplied(wn_graph *graph, const product *p) {
    wn_value *left = wn_transposed(graph, p->left, (const int64_t[]){2, 0, 1});
    wn_value *right = wn_transposed(graph, p->right, (const int64_t[]){1, 0, 2});
    wn_value *terms = wn_pair(
        graph, WN_OP_Mul, wn_reshaped(graph, left, WN_SHAPE(p->depth, p->stack, p->rows, 1)),
        wn_reshaped(graph, right, WN_SHAPE(p->depth, p->stack, 1, p->columns)));
    return wn_pair(graph, WN_OP_ReduceSum, terms, wn_graph_ints(graph, (const int64_t[]){0}, 1));
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if ((node->op != WN_OP_MatMul && node->op != WN_OP_Gemm) ||
        !wn_is_float_activation(node->outputs[0]) || !wn_node_macs(node))
        return false;
    const wn_value *a = node->inputs[0], *b = node->inputs[1];
    if (!wn_type_is_float(a->type) || !wn_type_is_float(b->type) ||
        node->outputs[0]->shape.rank + 2 > WAVENN_MAX_RANK)
        return false;
    if (wn_is_float_activation(a) && wn_is_float_activation(b))
        return wn_node_macs(node) <= MOST_PRODUCTS;
    const wn_value *x = a->data ? b : a;
    int64_t lines = x->shape.rank > 1 ? x->shape.dims[x->shape.rank - (a->data ? 1 : 2)] : 1;
    return node->op == WN_OP_Gemm || wn_node_macs(node) / (uint64_t)lines <= MOST_WEIGHTS;
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *y = node->outputs[0], *addend = wn_node_input(node, 2), *result;
    product p = product_of(graph, node);
    if (node->inputs[0]->data)
        result = convolved(graph, p.left, p.right);
    else if (node->inputs[1]->data)
        result = transposed(
            graph, convolved(graph, transposed(graph, p.right), transposed(graph, p.left)));
    else
        result = multiplied(graph, &p);
    result = wn_with_number(graph, WN_OP_Mul, wn_reshaped(graph, result, y->shape),
                            wn_node_float(node, "alpha", 1));
    if (addend)
        result = wn_pair(graph, WN_OP_Add, result,
                         wn_with_number(graph, WN_OP_Mul, addend, wn_node_float(node, "beta", 1)));
    wn_graph_replace(graph, y, result);
}

const wn_rewrite wn_rewrite_expand_matmul = {"expand_matmul", fits, apply};
