/* A detector's boxes as COCO's results. */
#ifndef WN_CLI_VISION_RESULTS_H
#define WN_CLI_VISION_RESULTS_H

#include "media/coco.h"
#include "vision/batch.h"

typedef struct {
    int64_t *categories; /* for each class */
    size_t classes;
    bool has_annotations;
    wn_coco_boxes boxes;
} vision_results;

/* `categories` are the annotations', or none. `reporter` may be NULL. */
wn_status vision_results_start(wn_arena *arena, const vision_model *model,
                               wn_coco_entries categories, const wavenn_reporter *reporter,
                               vision_results *out_results);

/* Leaves out the boxes of classes that are no category. */
wn_status vision_results_add(wn_arena *arena, vision_results *results, int64_t image,
                             const wavenn_vision_result *seen);

#endif
