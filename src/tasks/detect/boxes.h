/* From a head's places to what was detected. Any numbers will do: a score is held between 0 and 1,
 * and one that is NaN is 0. */
#ifndef WN_TASKS_DETECT_BOXES_H
#define WN_TASKS_DETECT_BOXES_H

#include "base/candidates.h"
#include "tasks/detect/heads.h"

enum { WN_MOST_DETECTIONS = 300 };

typedef struct {
    size_t level, place, class;
    double score;
    wn_box box;
} wn_detection;

/* Zero leaves each as the head's makers have it. Finished boxes are suppressed only on request. */
typedef struct {
    double min_score, max_overlap;
    size_t most;
} wn_box_limits;

/* A zeroed one is empty. One that was used before keeps its memory. */
typedef struct {
    wn_detection *items;
    size_t count, room;
    wn_candidate *candidates;
    size_t candidate_room;
} wn_detections;

/* Intersection over union, from 0 to 1. */
double wn_box_overlap(wn_box a, wn_box b);

/* What one place says of one class, however faintly. */
wn_detection wn_detection_at(const wn_head *head, const wn_places *places, size_t level,
                             size_t place, size_t class);

/* Each place's likeliest class, if it has the least score and no better box of that class
 * suppresses it. The best come first. */
wn_status wn_detect(wn_arena *arena, const wn_head *head, const wn_places *places,
                    wn_box_limits limits, wn_detections *found);

#endif
