/* Follows single elements back through the nodes that only move them. A run of such nodes is so
 * recognised by what it does, however an exporter spelled it. */
#ifndef WN_COMPILER_PASSES_TRACING_H
#define WN_COMPILER_PASSES_TRACING_H

#include "graph/graph.h"

typedef struct {
    const wn_value *value;
    int64_t at[WAVENN_MAX_RANK];
} wn_element;

int64_t wn_flat_index(const int64_t *at, const int64_t *dims, int rank);
wn_element wn_element_at(const wn_value *value, int64_t index);

/* Whether a node, which may be NULL, gives copies of elements, in places that are known. A product
 * with ones does, and a sum with zeros. It may store them in another way. */
bool wn_can_trace(const wn_node *node);

/* Where such a producer of an element's value took it from. */
wn_element wn_trace(const wn_element *to);

#endif
