/* The true class of each photo, from a list or from the folders that they lie in. */
#ifndef WN_MEDIA_CLASS_LABELS_H
#define WN_MEDIA_CLASS_LABELS_H

#include "base/file.h"
#include "base/json.h"

/* Capitals, spaces, hyphens and underscores make no difference. An empty name is none. */
bool wn_is_class_name(const char *name, const char *text);

/* What a model tells apart. */
typedef struct {
    size_t count;
    wn_texts names;        /* may be empty; a name may start with a WordNet id */
    const int64_t *offset; /* what is added to a label's number; NULL finds that out */
} wn_model_classes;

#define WN_NO_LABEL SIZE_MAX

/* Gives each photo its class, or WN_NO_LABEL. `path` is a list of files and classes, or a folder
 * with a folder for each class. */
wn_status wn_class_labels_read(const char *path, wn_paths photos, wn_model_classes model,
                               const wavenn_reporter *reporter, size_t *out_classes);

#endif
