/* COCO's average precision of boxes, as pycocotools defines it. */
#ifndef WN_TOOLS_EVALUATION_PRECISION_H
#define WN_TOOLS_EVALUATION_PRECISION_H

#include "media/coco.h"

/* Each is NaN where there is no object to find. */
typedef struct {
    double all; /* over overlaps from 0.5 to 0.95 */
    double at_50, at_75;
    double small, medium, large;
} wn_precision;

/* Only the images and the categories of `truth` count. `out_each` has room for its categories, and
 * `out_mean` is their mean. */
wn_status wn_average_precision(const wn_coco *truth, wn_coco_boxes results, wn_precision *out_each,
                               wn_precision *out_mean);

#endif
