/* Image classification: a photo into a model's input, and its output into ranked classes. */
#ifndef WN_TASKS_CLASSIFY_H
#define WN_TASKS_CLASSIFY_H

#include <wavenn/session.h>

#include "tasks/task.h"

/* Refuses a model or a task that no photo would suit. */
wn_status wn_image_check_ports(const wn_task *task, wn_tensors ports);

/* The photo as the one input in `ports`, which is NCHW or NHWC, in colour or grey, of any type. */
wn_status wn_image_tensor(wn_arena *arena, const wn_task *task, wn_tensors ports, const char *path,
                          wn_tensor *out_tensor);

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

/* Fills in a ranking for each photo, all zeroed before. They are decoded, and then run, in batches.
 * A bad photo fails alone; what is returned is a failure of the model or the device. */
wn_status wn_classify(wn_arena *arena, wavenn_session *session, const wn_task *task,
                      const char *const *paths, size_t count, wn_ranking *out_rankings);

#endif
