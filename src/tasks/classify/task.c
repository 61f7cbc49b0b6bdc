/* Image classification as a task. */
#include "tasks/classify/ranking.h"

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    (void)task;
    size_t classes = wn_shape_count(&expected.items->shape);
    if (classes)
        wn_tally_choices(tally, actual.items, expected.items, classes, 1);
    return WN_OK;
}

const wn_task_kind wn_task_classify = {.name = "classify",
                                       .options_size = sizeof(wn_classify_options),
                                       .options = {WN_PHOTO_OPTIONS,
                                                   {"class-names", "class_names", WN_OPTION_LINES,
                                                    offsetof(wn_classify_options, class_names),
                                                    "FILE", "the classes' names, one a line"}},
                                       .inputs = wn_photo_inputs,
                                       .agree = agree,
                                       .metric = "top-1",
                                       .answers = "top classes"};
