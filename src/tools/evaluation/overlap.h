/* The intersection over union of each class of masks, with the pixels of all photos pooled. */
#ifndef WN_TOOLS_EVALUATION_OVERLAP_H
#define WN_TOOLS_EVALUATION_OVERLAP_H

#include <stdint.h>

#include "base/arena.h"

/* The pixels that are labelled as a class, that the model gives it, and that are both. */
typedef struct {
    size_t labelled, given, shared;
    size_t on_white; /* given where the label is white, and counted in none of the others */
} wn_class_pixels;

typedef struct {
    size_t classes; /* the model's, or 0 if they are not known */
    int64_t offset; /* added to each label; one that is negative then is left out */
    wn_class_pixels *pixels;
    size_t count; /* of those: one past the highest class so far */
} wn_overlap;

wn_status wn_overlap_create(wn_arena *arena, size_t classes, int64_t offset,
                            wn_overlap *out_overlap);

/* Pixels that the model has not seen are left out. After a failure nothing has been added. */
wn_status wn_overlap_add(wn_overlap *overlap, const uint16_t *labels, const uint16_t *mask,
                         size_t count);

/* Each is NaN if there is no pixel to count. */
typedef struct {
    double mean_iou, pixel_accuracy;
} wn_overlap_figures;

/* After the last mask. White marks pixels with no label. But where all labels are black or white,
 * and the model has two classes, it is class 1. */
wn_overlap_figures wn_overlap_finish(wn_overlap *overlap);

/* NaN for a class that is neither labelled nor given. */
double wn_class_iou(wn_class_pixels pixels);

#endif
