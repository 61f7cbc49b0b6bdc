/* Memory for weights and activations. Beyond the first half megabyte it comes from the arena's
 * mappings, whose huge pages are quicker both to touch for the first time and to stream through. */
#ifndef WN_BASE_HEAP_H
#define WN_BASE_HEAP_H

#include "base/arena.h"

typedef struct {
    wn_arena *arena;
    size_t given;
} wn_heap;

/* Zeroed, aligned to 64 bytes, and freed with the heap's arena. NULL if memory runs out. */
void *wn_heap_alloc(wn_heap *heap, size_t count, size_t size);

#endif
