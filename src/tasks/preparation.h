/* Settling how a photo is prepared, where the options leave that open. */
#ifndef WN_TASKS_PREPARATION_H
#define WN_TASKS_PREPARATION_H

#include "tasks/photo.h"

/* What a family of models is trained with. A scale of 0 is not known. */
typedef struct {
    double mean, scale;
    bool bgr, letterbox;
} wn_training;

/* Completes `options` from the model's attachments, its input's steps and its `training`, in that
 * order, and says in a notice what it chose. For an integer input, `mean` and `scale` then give the
 * stored numbers. Options that were settled before stay as they are.
 *
 * With a `training`, all of a photo is kept; with NULL, its centre. `graph` may be NULL. */
wn_status wn_preparation_settle(wn_photo_options *options, const wn_graph *graph, wn_tensors ports,
                                const wn_training *training, const wavenn_reporter *reporter);

#endif
