/* A phase is every n-th element along an axis of a plane. With the phases as channels, a stride or
 * an enlargement by n is a convolution that steps by one. Axis 0 is the height, as in window.h. */
#ifndef WN_COMPILER_PASSES_PHASES_H
#define WN_COMPILER_PASSES_PHASES_H

#include "compiler/passes/window.h"

/* [N,C,L] becomes [N,C*n,L/n] along that axis, in which channel c*n+p is phase p of channel c. */
wn_value *wn_split_phases(wn_graph *graph, wn_value *x, int axis, int64_t n);

/* The reverse of that. */
wn_value *wn_merge_phases(wn_graph *graph, wn_value *x, int axis, int64_t n);

/* A dense convolution's weights for an input whose rows, and then columns, are split so. */
wn_value *wn_weights_by_phase(wn_graph *graph, const wn_value *weights, const int64_t *phases);

/* A plain Conv of a map that has a stride along an axis with several windows. Gives its window as
 * wn_window_strided_evenly does. */
bool wn_is_strided_conv(const wn_node *node, wn_window *out_window);

/* Replaces such a Conv by nodes that have no stride. `longest` is the most taps along a kernel's
 * side; a depthwise or dilated Conv with a longer stride than that stays. */
void wn_remove_stride(wn_graph *graph, wn_node *conv, int64_t longest);

#endif
