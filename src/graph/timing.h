/* How each value of a graph depends on time, given the time axes of its inputs. */
#ifndef WN_GRAPH_TIMING_H
#define WN_GRAPH_TIMING_H

#include "graph/graph.h"

typedef struct {
    const char *input;
    int axis;
} wn_time_axis;

/* These inputs all have the same number of frames. */
typedef struct {
    const wn_time_axis *items;
    size_t count;
} wn_time_axes;

typedef enum {
    WN_TIMELESS, /* the same whatever the sequence */
    WN_TIMED,    /* a sequence of frames */
    WN_FINAL     /* known only at the end, as a recurrent layer's last state is */
} wn_time_kind;

/* All but `axis` count frames of the graph's input. */
typedef struct {
    wn_time_kind kind;
    int axis;
    int64_t stride;        /* from one of its frames to the next */
    int64_t offset;        /* an input of T frames gives it (T + offset) / stride */
    int64_t before, after; /* its frame i depends on i * stride - before to i * stride + after */
    bool remembers;        /* and, through a recurrent layer, on all that came earlier */
} wn_timing;

/* What a node does along time, in frames of its input: it pads, or with a negative pad crops, and
 * then reads `extent` frames every `stride`. Most nodes have {1, 1, 0, 0}. */
typedef struct {
    int64_t extent, stride, pad_start, pad_end;
} wn_reach;

/* Gives a timing for each value of a specialised, tidy graph, by id. What needs the whole sequence
 * is refused as WAVENN_UNSUPPORTED, with the node named. */
wn_status wn_timing_find(wn_arena *arena, const wn_graph *graph, wn_time_axes axes,
                         wn_timing **out_timings);

/* For a node that wn_timing_find accepted, whose first input has time along `axis`. */
wn_reach wn_node_reach(const wn_node *node, int axis);

/* Where time lies in a node's first output, for one with a timed input. */
wn_status wn_follow_time(const wn_node *node, const wn_timing *timings, int *out_axis);

/* The least common multiple of all strides. */
int64_t wn_timing_stride(const wn_graph *graph, const wn_timing *timings);

bool wn_node_is_recurrent(const wn_node *node);

/* How many frames a value has when the input has `frames`. */
static inline int64_t wn_timing_length(const wn_timing *timing, int64_t frames) {
    return frames ? WN_MAX(frames + timing->offset, 0) / timing->stride : 0;
}

/* How many of them depend on no input after those `frames`. */
static inline int64_t wn_timing_settled(const wn_timing *timing, int64_t frames) {
    return WN_MAX(frames - 1 - timing->after + timing->stride, 0) / timing->stride;
}

#endif
