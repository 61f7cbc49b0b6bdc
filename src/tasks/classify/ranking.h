/* Running photos through a classifier, and ranking its scores. */
#ifndef WN_TASKS_CLASSIFY_RANKING_H
#define WN_TASKS_CLASSIFY_RANKING_H

#include <wavenn/session.h>

#include "tasks/photo.h"

typedef struct {
    wn_photo_options photo;
    wn_text_lines class_names; /* may be empty */
} wn_classify_options;

typedef struct {
    size_t index;
    const char *label; /* NULL when the task has no class names */
    double probability;
} wn_class;

/* Every class, the likeliest first; or none, and why. */
typedef struct {
    wn_class *items;
    size_t count;
    wn_status failure; /* for the caller to free */
} wn_ranking;

/* 0 for a shape that is no list of scores. */
size_t wn_class_count(const wn_shape *scores);

/* Fills in a ranking for each photo, all zeroed before. They are decoded, and then run, in batches.
 * A bad photo fails alone; what is returned is a failure of the model or the device. */
wn_status wn_rank_photos(wn_arena *arena, wavenn_session *session, const wn_task *task,
                         const wn_decoders *decode, const char *const *paths, size_t count,
                         wn_ranking *out_rankings);

#endif
