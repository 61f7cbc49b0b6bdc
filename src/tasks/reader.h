/* What a task supplies to stand behind the public wavenn_vision. */
#ifndef WN_TASKS_READER_H
#define WN_TASKS_READER_H

#include <wavenn/vision.h>

#include "tasks/photo.h"
#include "tasks/steps.h"

/* The model whose outputs are to be read. Its task has been fitted. */
typedef struct {
    const wn_photo_options *options; /* the start of the task's own */
    const wn_graph *graph;           /* may be NULL */
    wn_outputs outputs;              /* their data may be NULL */
    wavenn_vision_options limits;
    const wavenn_reporter *reporter;
} wn_reader_model;

typedef struct {
    void *state;
    size_t class_count;   /* 0 if it is not known */
    wn_text_lines labels; /* NULL for a class with no name */
} wn_reading;

typedef struct {
    const wn_task_kind *kind;

    /* As the kind's `fit`, for a bare model that is open. */
    wn_status (*fit)(const wn_task *task, wavenn_session *session, const wavenn_reporter *reporter);

    /* `arena` stays where it is, for as long as the state lives. */
    wn_status (*open)(wn_arena *arena, const wn_reader_model *model, wn_reading *out_reading);

    /* `result` comes with its size alone. The outputs are of the types that `open` saw. */
    wn_status (*read)(const wn_reading *reading, wn_outputs outputs, wn_placing placing,
                      wavenn_vision_result *result);
} wn_reader;

static inline wn_status wn_reader_check_finite(const wn_tensor *output) {
    if (wn_tensor_first_non_finite(output) < 0)
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "output '%s' is not finite; check --mean and --scale",
                   output->name);
}

extern const wn_reader wn_class_reader, wn_box_reader, wn_mask_reader;

#endif
