/* Holding a quantised detector's boxes against its source's. */
#ifndef WN_TASKS_DETECT_MATCHING_H
#define WN_TASKS_DETECT_MATCHING_H

#include "tasks/detect/heads.h"

/* A matched pair is one answer that agrees. A lost box and a new one are each one that does not,
 * unless the other model has nearly that box and score at the same place: then only the threshold
 * or the suppression parted them, which is a tie. Places of different layouts give no answers. */
wn_status wn_boxes_tally(const wn_head *head, const wn_places *actual, const wn_places *expected,
                         wn_tally *tally);

#endif
