#include "base/heap.h"

#include "base/mapping.h"

enum { LINE = 64 };

/* Under AddressSanitizer everything comes from the arena, so that overruns are seen. */
#ifdef WN_SANITIZE
static const size_t from_arena = SIZE_MAX;
#else
static const size_t from_arena = 512 << 10;
#endif

void *wn_heap_alloc(wn_heap *heap, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    heap->given += bytes;
    return heap->given <= from_arena ? wn_arena_alloc(heap->arena, WN_MAX(bytes, LINE), 1)
                                     : wn_mapping_alloc(heap->arena, bytes);
}
