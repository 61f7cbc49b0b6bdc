/* Work along one axis of a value of any rank, in the few shapes that the NPU takes. */
#ifndef WN_COMPILER_PASSES_AXES_H
#define WN_COMPILER_PASSES_AXES_H

#include "graph/build.h"

/* The driver gives a longer side of a plane to a shader. */
enum { WN_LONGEST_SIDE = 8191 };

/* A shape as three numbers: the elements before, in and after a run of its axes. */
typedef struct {
    int64_t outer, length, inner;
} wn_run_of_axes;

/* For the axes from `first` up to, and not with, `end`. */
wn_run_of_axes wn_axes_run(const wn_shape *shape, int first, int end);

/* The largest that is at most `limit`. */
int64_t wn_largest_divisor(int64_t number, int64_t limit);

/* [1, channels, H, W], with `count` elements in a plane that the NN engine does well on. */
wn_shape wn_plane_for(int64_t channels, int64_t count);

/* `x` with the run as the channels of a map, which may take a Transpose. The second undoes that for
 * a map of any number of channels, and gives it `shape`. */
wn_value *wn_run_as_channels(wn_graph *graph, wn_value *x, wn_run_of_axes run);
wn_value *wn_channels_as_run(wn_graph *graph, wn_value *map, wn_run_of_axes run, wn_shape shape);

/* As wn_part_of and wn_joined, but through shapes of four axes. */
wn_value *wn_cut_along(wn_graph *graph, wn_value *x, int axis, int64_t start, int64_t count);
wn_value *wn_joined_along(wn_graph *graph, wn_operands parts, int axis);

/* An Expand, unless it would change nothing but the rank. */
wn_value *wn_expanded(wn_graph *graph, wn_value *x, wn_shape shape);

#endif
