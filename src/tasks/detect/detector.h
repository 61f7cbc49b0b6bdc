/* What the detector's task and its reader share. */
#ifndef WN_TASKS_DETECT_DETECTOR_H
#define WN_TASKS_DETECT_DETECTOR_H

#include <wavenn/session.h>

#include "tasks/detect/heads.h"
#include "tasks/labels.h"

typedef struct {
    wn_photo_options photo;
    const char *head; /* NULL if it is not known */
} wn_detect_options;

/* Runs the model once, recognises its head or checks the one that was named, and settles how
 * photos are prepared. A head that is not recognised stays NULL. */
wn_status wn_detect_fit(const wn_task *task, wavenn_session *session,
                        const wavenn_reporter *reporter);

static inline wn_classes wn_detect_classes(const wn_head *head, const wn_places *places) {
    return (wn_classes){places->class_count, .may_add_background = head->has_background};
}

#endif
