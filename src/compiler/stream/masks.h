/* How the rewrite `stream` zeroes the frames of a value that lie outside the sequence. */
#ifndef WN_COMPILER_STREAM_MASKS_H
#define WN_COMPILER_STREAM_MASKS_H

#include "compiler/stream/stream.h"

/* An input that the graph is about to gain. */
typedef struct {
    const char *name;
    wn_stream_port port;
} wn_stream_mask;

wn_value *wn_mask_input(wn_graph *graph, wn_stream_mask mask, wn_type type, wn_shape shape);

/* Both give the masked value. The second needs neither Where nor Mul, and may mask in place. */
wn_value *wn_mask_by_selecting(wn_graph *graph, wn_stream_mask mask, wn_value *value);
wn_value *wn_mask_by_adding(wn_graph *graph, wn_stream_mask mask, wn_value *value);

#endif
