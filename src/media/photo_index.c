#include "media/photo_index.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"

typedef struct wn_indexed_photo {
    const char *path, *stem;
    size_t value;
} entry;

static wn_status make_entry(wn_arena *arena, const char *path, entry *out_entry) {
    bool has_ending = wn_path_ends_in(path, ".jpg .jpeg .png .bmp .webp .tif .tiff");
    out_entry->path = path;
    WN_NEED(out_entry->stem = has_ending ? wn_path_stem(arena, path) : wn_path_name(path));
    return WN_OK;
}

wn_status wn_photo_index_add(wn_arena *arena, wn_photo_index *index, const char *name,
                             size_t value) {
    char *path;
    WN_NEED(path = wn_arena_text(arena, name));
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    entry added = {.value = value};
    WN_TRY(make_entry(arena, path, &added));
    WN_APPEND(arena, index->items, index->count, added);
    index->is_sorted = false;
    return WN_OK;
}

static int by_stem(const void *left, const void *right) {
    return strcasecmp(((const entry *)left)->stem, ((const entry *)right)->stem);
}

/* How many folders the two have in common, from the file upward. */
static int shared_folders(const char *left, const char *right) {
    size_t a = (size_t)(wn_path_name(left) - left), b = (size_t)(wn_path_name(right) - right);
    int count = 0;
    while (a && b && left[a - 1] == right[b - 1]) {
        a--, b--;
        count += left[a] != '/' && (!a || left[a - 1] == '/') && (!b || right[b - 1] == '/');
    }
    return count;
}

static int likeness(const entry *listed, const entry *photo) {
    return 4 * shared_folders(listed->path, photo->path) + 2 * !strcmp(listed->stem, photo->stem) +
           !strcasecmp(wn_path_ending(listed->path), wn_path_ending(photo->path));
}

static size_t first_not_below(const wn_photo_index *index, const entry *photo) {
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (by_stem(&index->items[middle], photo) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

wn_status wn_photo_index_find(wn_photo_index *index, const char *path, size_t *out_value) {
    WN_SCRATCH(scratch);
    if (!index->is_sorted && index->count)
        qsort(index->items, index->count, sizeof *index->items, by_stem);
    index->is_sorted = true;
    entry photo;
    WN_TRY(make_entry(&scratch, path, &photo));
    const entry *best = NULL, *rival = NULL;
    for (size_t i = first_not_below(index, &photo);
         i < index->count && !by_stem(&index->items[i], &photo); i++) {
        const entry *next = &index->items[i];
        int gain = best ? likeness(next, &photo) - likeness(best, &photo) : 1;
        if (gain > 0)
            best = next, rival = NULL;
        else if (!gain && next->value != best->value)
            rival = next;
    }
    *out_value = best ? best->value : WN_NOT_LISTED;
    return rival ? wn_fail(WAVENN_INVALID, "%s is labelled twice, as %s and as %s", path,
                           best->path, rival->path)
                 : WN_OK;
}
