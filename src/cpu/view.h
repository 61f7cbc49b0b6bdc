/* A tensor whose elements lie at even distances in another value, where a step can use them without
 * a copy. Lowering stores views as attributes of the step's node. */
#ifndef WN_CPU_VIEW_H
#define WN_CPU_VIEW_H

#include "graph/graph.h"

/* Strides and the offset count elements. */
typedef struct {
    int64_t size, stride;
} wn_view_axis;

typedef struct {
    wn_value *source; /* is not stored */
    int64_t offset;
    int rank;
    wn_view_axis axes[WAVENN_MAX_RANK + 1];
} wn_view;

/* All of `value`, repeated along the axes in which `shape` is larger. */
wn_view wn_view_of(wn_value *value, const wn_shape *shape);

/* If the source only moves the elements of another value, and they lie evenly there too, makes that
 * value the source. */
bool wn_view_step_back(wn_graph *graph, wn_view *view);

void wn_view_store(wn_graph *graph, wn_node *node, const char *name, const wn_view *view);

/* It has rank 0 if the node has no such view. */
wn_view wn_view_load(const wn_node *node, const char *name);

/* Counted from the end, where the last is 1. */
static inline wn_view_axis wn_view_back(const wn_view *view, int back) {
    return view->axes[view->rank - back];
}

/* Where item `index` starts, if the items are counted through all but the last `inner` axes. */
static inline int64_t wn_view_item(const wn_view *view, int inner, int64_t index) {
    int64_t offset = view->offset;
    for (int axis = view->rank - inner - 1; axis >= 0; index /= view->axes[axis--].size)
        offset += index % view->axes[axis].size * view->axes[axis].stride;
    return offset;
}

#endif
