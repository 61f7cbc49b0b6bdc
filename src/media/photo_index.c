#include "media/photo_index.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"

typedef struct wn_indexed_photo {
    const char *path, *stem;
    size_t value;
    int best_fit; /* among the photos that it fits best */
    const char *owner;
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

typedef struct {
    entry *name; /* or NULL */
    int fit;
} claim;

static wn_status find_name(const wn_photo_index *index, const char *path, claim *out_claim) {
    WN_SCRATCH(scratch);
    entry photo;
    WN_TRY(make_entry(&scratch, path, &photo));
    claim best = {NULL, -1};
    const entry *rival = NULL;
    for (size_t i = first_not_below(index, &photo);
         i < index->count && !by_stem(&index->items[i], &photo); i++) {
        claim next = {&index->items[i], likeness(&index->items[i], &photo)};
        if (!best.name || next.fit > best.fit)
            best = next, rival = NULL;
        else if (next.fit == best.fit && next.name->value != best.name->value)
            rival = next.name;
    }
    *out_claim = best;
    return rival ? wn_fail(WAVENN_INVALID, "%s is labelled twice, as %s and as %s", path,
                           best.name->path, rival->path)
                 : WN_OK;
}

wn_status wn_photo_index_find(wn_photo_index *index, wn_paths photos, size_t *out_values) {
    WN_SCRATCH(scratch);
    claim *claims;
    WN_NEW(&scratch, claims, photos.count);
    if (index->count)
        qsort(index->items, index->count, sizeof *index->items, by_stem);
    for (size_t i = 0; i < photos.count; i++) {
        WN_TRY(find_name(index, photos.items[i], &claims[i]));
        entry *name = claims[i].name;
        if (name && (!name->owner || claims[i].fit > name->best_fit))
            name->owner = photos.items[i], name->best_fit = claims[i].fit;
    }
    for (size_t i = 0; i < photos.count; i++) {
        const entry *name = claims[i].name;
        bool is_own = name && claims[i].fit == name->best_fit;
        if (is_own && strcmp(name->owner, photos.items[i]) != 0)
            return wn_fail(WAVENN_INVALID, "%s may label %s or %s; give it their folders too",
                           name->path, name->owner, photos.items[i]);
        out_values[i] = is_own ? name->value : WN_NOT_LISTED;
    }
    return WN_OK;
}
