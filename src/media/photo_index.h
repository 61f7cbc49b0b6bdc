/* Finding a photo among the files that its labels name, which may be spelled another way. */
#ifndef WN_MEDIA_PHOTO_INDEX_H
#define WN_MEDIA_PHOTO_INDEX_H

#include "base/arena.h"

/* A zeroed one is empty. */
typedef struct {
    struct wn_indexed_photo *items;
    size_t count;
    bool is_sorted;
} wn_photo_index;

#define WN_NOT_LISTED SIZE_MAX

/* `name` may have folders, between slashes or backslashes, and may lack its ending. */
wn_status wn_photo_index_add(wn_arena *arena, wn_photo_index *index, const char *name,
                             size_t value);

/* The value of the name that is the photo's but for capitals and ending, or WN_NOT_LISTED. Among
 * several, the one that has most of its folders wins, and then the one with its ending. It fails if
 * two with different values are still left. */
wn_status wn_photo_index_find(wn_photo_index *index, const char *path, size_t *out_value);

#endif
