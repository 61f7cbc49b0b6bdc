/* A detector's boxes as COCO's results. */
#ifndef WN_CLI_VISION_RESULTS_H
#define WN_CLI_VISION_RESULTS_H

#include <wavenn/vision.h>

#include "media/coco.h"

typedef struct {
    int64_t *categories; /* for each class */
    size_t classes;
    bool has_annotations;
    wn_coco_boxes boxes;
} vision_results;

/* See wn_coco_categories. */
wn_status vision_results_start(wn_arena *arena, wn_texts names, size_t classes,
                               wn_coco_entries categories, const wavenn_reporter *reporter,
                               vision_results *out_results);

/* Leaves out the boxes of classes that are no category. */
wn_status vision_results_add(wn_arena *arena, vision_results *results, int64_t image,
                             const wavenn_vision_result *seen);

#endif
