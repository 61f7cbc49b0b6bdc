/* What an inferred node is sure to do: its operator's traits (graph/ops.h), less those that its
 * attributes or operands take away. */
#ifndef WN_GRAPH_TRAITS_H
#define WN_GRAPH_TRAITS_H

#include "graph/graph.h"

/* Whether it has all of these traits. */
bool wn_node_has(const wn_node *node, unsigned traits);

static inline bool wn_is_pointwise(const wn_node *node) {
    return wn_op_has(node->op, WN_TRAIT_POINTWISE);
}

static inline bool wn_is_reshape(const wn_node *node) {
    return wn_op_has(node->op, WN_TRAIT_RESHAPES);
}

/* A conversion that needs nothing but the storage of its input and its output. */
static inline bool wn_is_cast(const wn_node *node) {
    return wn_op_has(node->op, WN_TRAIT_CONVERTS | WN_TRAIT_POINTWISE);
}

static inline bool wn_selects(const wn_node *node) {
    return wn_node_has(node, WN_TRAIT_SELECTS);
}

/* False if it only moves or converts elements, or makes them from a shape. */
bool wn_does_arithmetic(const wn_node *node);

/* Whether the graph rounds to integers anywhere on its way. */
bool wn_graph_is_quantised(const wn_graph *graph);

#endif
