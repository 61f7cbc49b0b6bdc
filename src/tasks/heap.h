/* Taking the best scores in turn. Unlike qsort this allocates nothing, and may stop early. */
#ifndef WN_TASKS_HEAP_H
#define WN_TASKS_HEAP_H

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
} wn_heap;

/* After the items were written in any order. */
void wn_heap_arrange(wn_heap *heap);

/* Removes the best. The heap must not be empty. */
wn_candidate wn_heap_take(wn_heap *heap);

#endif
