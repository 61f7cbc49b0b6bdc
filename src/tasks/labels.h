/* The names of a model's classes. */
#ifndef WN_TASKS_LABELS_H
#define WN_TASKS_LABELS_H

#include "tasks/photo.h"

typedef struct {
    size_t count;             /* 0 if it is not known */
    bool may_add_background;  /* a list may name one first, which the results leave out */
    bool may_omit_background; /* a single name is that of class 1 */
} wn_classes;

/* The names of --class-names, or else the model's own, with NULL for a class that has none. The
 * user's are refused unless they suit `classes`, and the model's are left out with a notice.
 * `graph` may be NULL. */
wn_status wn_labels_find(wn_arena *arena, const wn_photo_options *options, const wn_graph *graph,
                         wn_classes classes, const wavenn_reporter *reporter,
                         wn_text_lines *out_labels);

/* ImageNet's usual list starts each line with a WordNet id: "n01440764 tench". */
const char *wn_without_synset(const char *name);

static inline const char *wn_label_at(wn_text_lines labels, size_t index) {
    return index < labels.count ? labels.items[index] : NULL;
}

#endif
