/* Every operator that only moves elements is a list of strided copies. Chains of such operators
 * compose into one list, so that what lies between them is never written. */
#ifndef WN_CPU_REGIONS_H
#define WN_CPU_REGIONS_H

#include "graph/graph.h"

/* Strides and offsets count elements. */
typedef struct {
    int64_t size, from, to;
} wn_cpu_span;

enum { WN_MAX_SPANS = 2 * WAVENN_MAX_RANK };

typedef struct {
    const wn_value *source;
    int64_t from, to;
    int rank;
    wn_cpu_span spans[WN_MAX_SPANS];
} wn_cpu_region;

/* Where they overlap, the later one counts. */
typedef struct {
    wn_cpu_region *items;
    size_t count;
} wn_cpu_regions;

/* All of a value, in its own order. */
wn_cpu_region wn_region_of(const wn_value *value);

int64_t wn_region_size(const wn_cpu_region *region);

/* Whether it copies one unbroken run. */
bool wn_region_is_run(const wn_cpu_region *region);

/* Appends a region unless it is empty. It is stored with the fewest spans, in the order in which
 * they are written: the outermost first, each `to` positive. */
wn_status wn_regions_add(wn_arena *arena, wn_cpu_regions *list, wn_cpu_region region);

/* Joins evenly spaced neighbours of one shape. None of the regions may overlap. */
wn_status wn_regions_join(wn_arena *arena, wn_cpu_regions *list);

/* Appends what `reader` becomes when its source is itself made by `writers`. Strides that do not
 * divide each other cannot be composed: then `out_done` is false, and the list is of no use. */
wn_status wn_regions_compose(wn_arena *arena, const wn_cpu_region *reader, wn_cpu_regions writers,
                             wn_cpu_regions *list, bool *out_done);

/* Whether a node only moves elements, in a way that is known before it runs. */
bool wn_cpu_moves(const wn_node *node);

/* The regions of one output of such a node. Their sources are its inputs, or a constant zero. */
wn_status wn_cpu_movement(wn_arena *arena, const wn_node *node, size_t output,
                          wn_cpu_regions *out_regions);

#endif
