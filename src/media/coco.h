/* COCO's files of annotations and of results, and its numbering of categories. */
#ifndef WN_MEDIA_COCO_H
#define WN_MEDIA_COCO_H

#include "base/file.h"
#include "base/json.h"

/* An image with its file, or a category with its name. Either may be "". */
typedef struct {
    int64_t id;
    const char *name;
} wn_coco_entry;

typedef struct {
    wn_coco_entry *items;
    size_t count;
} wn_coco_entries;

/* An annotated object, or a result, which has a score. */
typedef struct {
    int64_t image, category;
    double x, y, width, height, area, score;
    bool is_crowd;
    bool has_id_0; /* which pycocotools takes for no match */
} wn_coco_box;

typedef struct {
    wn_coco_box *items; /* grown by WN_APPEND */
    size_t count;
} wn_coco_boxes;

typedef struct {
    wn_coco_entries images, categories; /* by rising ids */
    wn_coco_boxes objects;              /* none in the list of a test set's images */
} wn_coco;

wn_status wn_coco_read(wn_arena *arena, const char *path, wn_coco *out_annotations);

/* NULL if there is none. */
const wn_coco_entry *wn_coco_find(wn_coco_entries entries, int64_t id);

/* Refuses a result for an image that the annotations lack. */
wn_status wn_coco_read_results(wn_arena *arena, const char *path, const wn_coco *annotations,
                               wn_coco_boxes *out_results);
wn_status wn_coco_write_results(const char *path, wn_coco_boxes results, bool force);

#define WN_NO_ID INT64_MIN

/* The id of each photo, or WN_NO_ID: that of its file among `images`. With no images, or none that
 * names a file, it is the number in a name such as 139.jpg or val_000139.jpg. Two photos with one
 * id are refused. */
wn_status wn_coco_image_ids(wn_coco_entries images, wn_paths photos, int64_t *out_ids);

/* The category's id for each of a model's `classes`, or WN_NO_ID. `names` may be empty, and
 * so may `categories`, which then are COCO's own for a model of those, and else the classes. */
wn_status wn_coco_categories(wn_arena *arena, wn_texts names, size_t classes,
                             wn_coco_entries categories, const wavenn_reporter *reporter,
                             int64_t **out_ids);

#endif
