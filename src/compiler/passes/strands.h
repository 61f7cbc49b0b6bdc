/* Strands: runs of nodes whose channels can be computed in separate bands, in any order.
 *
 * A dense convolution starts one. Functions of one value and depthwise convolutions follow, and
 * nothing else reads the values between them. Dense convolutions read the last value, through
 * pools, joins and gates at most, so their weights can follow a new order and a factor. */
#ifndef WN_COMPILER_PASSES_STRANDS_H
#define WN_COMPILER_PASSES_STRANDS_H

#include "graph/graph.h"

typedef struct {
    wn_node *conv;
    size_t offset; /* of the strand's channels among those of its input */
} wn_strand_reader;

typedef struct {
    wn_node **nodes; /* none if there is no strand */
    wn_strand_reader *readers;
    wn_node **gates; /* dense convolutions with a filter for each of the strand's channels */
    size_t node_count, reader_count, gate_count;
    size_t channels;
} wn_strand;

wn_status wn_strand_from(wn_arena *arena, wn_node *start, wn_strand *out_strand);

#endif
