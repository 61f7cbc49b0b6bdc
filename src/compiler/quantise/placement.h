/* Which nodes of a float graph work in integers, and which of its values share a scale. */
#ifndef WN_COMPILER_QUANTISE_PLACEMENT_H
#define WN_COMPILER_QUANTISE_PLACEMENT_H

#include "compiler/passes/table.h"
#include "compiler/quantise/statistics.h"
#include "device/target.h"

#define WN_NO_GROUP SIZE_MAX

/* A group is the values that share a scale, and so a width. The arrays go by a value's id. */
typedef struct {
    wn_tables tables;
    bool *in_integers; /* of the node that computes it */
    bool *is_result;   /* no layer with weights comes after it */
    bool *is_shadowed; /* only the range that is left after its one reader matters */
    size_t *groups;    /* WN_NO_GROUP if it stays float, or is never stored */
    size_t group_count;
} wn_integer_placement;

/* `floats` marks, by id, values that no node in integers may read or write. It may be NULL. */
wn_status wn_place_integers(wn_arena *arena, const wn_graph *graph, const wn_observation *seen,
                            const bool *floats, const wn_target *target,
                            wn_integer_placement *out_placement);

/* The group whose width a layer's weights have. WN_NO_GROUP for a float layer, or another node. */
size_t wn_layer_group(const wn_integer_placement *placement, const wn_node *node);

#endif
