/* What each port of a graph is to a stream: frames, a mask, a state, or none of them. */
#ifndef WN_GRAPH_STREAM_LAYOUT_H
#define WN_GRAPH_STREAM_LAYOUT_H

#include "graph/timing.h"

typedef enum {
    WN_PORT_HELD,   /* an input that stays the same throughout */
    WN_PORT_FRAMES, /* a part of the sequence */
    WN_PORT_MASK,   /* true or 0 for a frame inside the sequence, false or WN_MASKED outside */
    WN_PORT_STATE   /* zeros at first; then the n-th such input gets the n-th such output */
} wn_port_role;

/* Below any activation, and far from the end of FP16's range. */
#define WN_MASKED (-30000.0)

/* When a run's input starts at frame t, place p of a port holds frame t / stride + p - delay. */
typedef struct {
    wn_port_role role;
    wn_timing timing;
    int64_t delay;
} wn_stream_port;

typedef struct {
    wn_stream_port *inputs, *outputs; /* in the graph's order */
    int64_t frames;                   /* of input in one run */
    int64_t hop;                      /* new ones among them; below 1 if a window is too short */
    int64_t stride;                   /* a run starts at a multiple of this */
    bool windowed;
    bool masked; /* false for a plain graph, whose window must lie inside the sequence */
} wn_stream_layout;

/* Whether the rewrite has been applied. */
bool wn_graph_streams(const wn_graph *graph);

/* One input of a rewritten graph. */
wn_stream_port wn_stream_input_port(const wn_graph *graph, const wn_value *input);

/* The layout of a rewritten graph. Any other specialised graph is taken as a plain window along
 * `axes`. */
wn_status wn_stream_layout_of(wn_arena *arena, const wn_graph *graph, wn_time_axes axes,
                              wn_stream_layout *out_layout);

/* For a graph from a file: refuses a layout that does not fit its ports. */
wn_status wn_stream_layout_check(const wn_graph *graph);

/* For the rewrite: these keep the layout with the graph, among its attachments. */
void wn_stream_declare(wn_graph *graph, bool windowed, int64_t stride);
void wn_stream_describe(wn_graph *graph, const wn_value *value, bool output, wn_stream_port port);

#endif
