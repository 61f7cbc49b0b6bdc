/* Regions: values whose channels can be scaled without changing what the graph computes.
 *
 * Convolutions write them, convolutions read them, and between those lie only operators that keep
 * channels apart and commute with a positive factor, as a product with a gate does. Dividing a
 * channel by a factor in the writers' weights, and multiplying by it in the readers', is then
 * exact. A Clip from zero may lie inside too: it commutes for as long as the channel stays below
 * its upper bound. */
#ifndef WN_COMPILER_PASSES_REGIONS_H
#define WN_COMPILER_PASSES_REGIONS_H

#include "graph/graph.h"

typedef struct {
    wn_value **values; /* the first names the region */
    wn_node **writers, **readers;
    size_t value_count, writer_count, reader_count;
    size_t channels;
} wn_region;

typedef struct {
    wn_region *items;
    size_t count;
} wn_regions;

/* Whether it is the smaller operand of a product, as in squeeze-and-excitation. */
bool wn_is_gate(const wn_node *node, size_t input);

/* Whether each channel of the result comes from the same one of its activations, in proportion. A
 * gate has no part in that. */
bool wn_passes_factors(const wn_node *node);

wn_status wn_regions_find(wn_arena *arena, const wn_graph *graph, wn_regions *out_regions);

/* Raises each channel's entry to the largest magnitude among the weights that write, or read, it.
 */
void wn_channel_peaks(const wn_node *conv, bool writes, double *peaks);

/* Divides each channel of the region by its factor. The convolutions get new constants. */
void wn_region_divide(wn_graph *graph, const wn_region *region, const double *factors);

#endif
