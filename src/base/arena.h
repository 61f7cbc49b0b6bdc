/* Memory that is freed all at once. A zeroed wn_arena is an empty one, and may be moved. */
#ifndef WN_BASE_ARENA_H
#define WN_BASE_ARENA_H

#include "base/status.h"

typedef struct wn_arena {
    struct wn_arena_block *blocks;
    struct wn_arena_duty *duties;
    struct wn_mapping *mappings; /* see base/mapping.h */
} wn_arena;

/* Declares an arena that is released when its scope ends. */
#define WN_SCRATCH(name) WN_SCOPED(wn_arena_release) wn_arena name = {0}

/* Zeroed memory for `count` items, aligned to 64 bytes when it is at least that long and to 16
 * otherwise. NULL only when memory runs out or the size overflows. */
void *wn_arena_alloc(wn_arena *arena, size_t count, size_t size);

/* These return NULL when memory runs out. */
void *wn_arena_copy(wn_arena *arena, const void *data, size_t size);
char *wn_arena_text(wn_arena *arena, const char *text);
char *wn_arena_printf(wn_arena *arena, const char *format, ...) WN_PRINTF(2, 3);

/* Calls `release(object)` when the arena is released, newest first; or at once, on failure. */
wn_status wn_arena_defer(wn_arena *arena, void (*release)(void *), void *object);

/* Frees everything and leaves the arena empty. The arena may live inside its own memory. */
void wn_arena_release(wn_arena *arena);

/* Returns out-of-memory from the calling function unless the expression is true. */
#define WN_NEED(expression)                                                                        \
    do {                                                                                           \
        if (!(expression))                                                                         \
            return wn_no_memory();                                                                 \
    } while (0)

/* Points `pointer` at `count` zeroed items, or returns out-of-memory from the calling function. */
#define WN_NEW(arena, pointer, count)                                                              \
    WN_NEED((pointer) = wn_arena_alloc((arena), (count), sizeof(__typeof__(*(pointer)))))

/* Appends `item` to an array that only this macro grows and that starts out NULL. The capacity
 * follows from the count. Returns out-of-memory from the calling function. */
#define WN_APPEND(arena, array, count, item)                                                       \
    do {                                                                                           \
        void *wn_grown = wn_arena_grow((arena), (array), (count), sizeof(__typeof__(*(array))));   \
        WN_NEED(wn_grown);                                                                         \
        (array) = wn_grown;                                                                        \
        (array)[(count)] = (item);                                                                 \
        (count)++;                                                                                 \
    } while (0)

void *wn_arena_grow(wn_arena *arena, void *array, size_t count, size_t size);

#endif
