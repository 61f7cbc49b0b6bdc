/* A Resize of the plane as convolutions. */
#ifndef WN_COMPILER_PASSES_RESAMPLING_H
#define WN_COMPILER_PASSES_RESAMPLING_H

#include "graph/graph.h"

typedef struct {
    int most_rows;      /* that a plane may have; 0 for as many as any chip takes */
    bool has_depthwise; /* whether a convolution may have thousands of groups */
} wn_resize_limits;

bool wn_resizes_plane(const wn_node *node);

/* Replaces such a node. */
wn_status wn_resize_by_convolving(wn_graph *graph, wn_node *node, wn_resize_limits limits);

#endif
