/* A segmenter's output as a mask, and the overlap of two. */
#ifndef WN_TASKS_SEGMENT_MASK_H
#define WN_TASKS_SEGMENT_MASK_H

#include "tasks/preparation.h"

/* Most are trained on stretched photos. Their pixels have no usual range. */
static const wn_training wn_segmenter_training = {.letterbox = false};

typedef struct {
    size_t pixels, channels;
    size_t channel_step; /* in elements */
    wn_image_size size;
} wn_mask_layout;

/* False unless the output is one image in the proportions of `input`, whose elements tell a class:
 * scores for several, a real score for one, or a class's number. */
bool wn_mask_lay_out(const wn_tensor *output, wn_image_size input, wn_mask_layout *out_layout);

/* Adds the union of the two masks to the answers, and their intersection to those agreed. */
wn_status wn_masks_tally(wn_mask_layout layout, const wn_tensor *actual, const wn_tensor *expected,
                         wn_tally *tally);

#endif
