/* Finding a photo among the files that its labels name, which may be spelled another way. */
#ifndef WN_MEDIA_PHOTO_INDEX_H
#define WN_MEDIA_PHOTO_INDEX_H

#include "base/file.h"

/* A zeroed one is empty. */
typedef struct {
    struct wn_indexed_photo *items;
    size_t count;
} wn_photo_index;

#define WN_NOT_LISTED SIZE_MAX

/* `name` may have folders, between slashes or backslashes, and may lack its ending. */
wn_status wn_photo_index_add(wn_arena *arena, wn_photo_index *index, const char *name,
                             size_t value);

/* For each photo: the value of the name that is its own but for capitals and ending, or
 * WN_NOT_LISTED. Where several names fit a photo, or several photos a name, the most folders in
 * common decide, and then the ending. It fails if that still leaves a doubt. */
wn_status wn_photo_index_find(wn_photo_index *index, wn_paths photos, size_t *out_values);

#endif
