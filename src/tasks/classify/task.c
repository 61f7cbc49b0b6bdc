/* Image classification as a task. */
#include "session/thresholds.h"
#include "tasks/classify/ranking.h"

/* A detector may give a list of scores too, but then has a box for each of them. */
static bool scores_places(wn_tensors outputs, size_t count) {
    for (size_t i = 1; i < outputs.count; i++) {
        const wn_shape *shape = &outputs.items[i].shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if ((size_t)shape->dims[axis] == count && !wn_class_count(shape))
                return true;
    }
    return false;
}

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    (void)task;
    size_t classes = wn_class_count(&expected.items->shape);
    if (classes < 2 || scores_places(expected, classes))
        return WN_OK;
    wn_scores scores = wn_scores_of(actual.items, expected.items);
    wn_tally_add(tally, wn_choose(&scores, 0, classes, 1));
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
                                       .answers = "top classes",
                                       .min_agreement = WN_DEFAULT_MIN_AGREEMENT};
