/* A heap that gives the best scores in turn. Unlike qsort it allocates nothing, and may stop early.
 */
#ifndef WN_BASE_CANDIDATES_H
#define WN_BASE_CANDIDATES_H

#include <stddef.h>
#include <stdint.h>

/* Of equal scores the lower index is the better. */
typedef struct {
    double score;
    uint32_t index, class;
} wn_candidate;

typedef struct {
    wn_candidate *items;
    size_t count;
} wn_candidates;

/* After the items were written in any order. */
void wn_candidates_arrange(wn_candidates *heap);

/* Removes the best. The heap must not be empty. */
wn_candidate wn_candidates_take(wn_candidates *heap);

#endif
