/* An Einsum of two operands, as a stack of matrix products between transposes. */
#ifndef WN_GRAPH_EINSUM_H
#define WN_GRAPH_EINSUM_H

#include "graph/graph.h"

/* The operands are transposed by their orders, and seen as [stack, rows, depth] and [stack, depth,
 * columns]. Their product is seen in the shape `result`, and transposed by its order. */
typedef struct {
    wn_shape left_order, right_order, result, result_order;
    int64_t stack, rows, depth, columns;
} wn_einsum_product;

/* False if it is no such product. */
bool wn_einsum_as_product(const wn_node *node, wn_einsum_product *out_product);

#endif
