/* Image classification as a task. */
#include "session/inputs.h"
#include "session/thresholds.h"
#include "tasks/classify/ranking.h"
#include "tasks/photo.h"
#include "tasks/steps.h"

/* A classifier of other things than photos is judged by its top class too. */
static wn_status fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    wn_tensors ports;
    WN_TRY(wn_input_ports(&scratch, graph, &ports));
    wn_status no_photo = wn_photo_lay_out(task->options, ports, &(wn_canvas){0});
    return no_photo ? wn_dismiss(no_photo) : wn_photo_fit(task, graph, reporter);
}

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
    size_t classes = wn_class_count(&expected.items->shape);
    if (classes < 2 || scores_places(expected, classes))
        return WN_OK;
    WN_SCRATCH(scratch);
    wn_tensor tried, source;
    WN_TRY(wn_output_real(&scratch, task->source, &actual.items[0], &tried));
    WN_TRY(wn_output_real(&scratch, task->source, &expected.items[0], &source));
    wn_scores scores = wn_scores_of(&tried, &source);
    wn_tally_add(tally, wn_choose(&scores, 0, classes, 1));
    return WN_OK;
}

const wn_task_kind wn_task_classify = {.name = "classify",
                                       .options_size = sizeof(wn_photo_options),
                                       .options = {WN_PHOTO_OPTIONS, WN_CLASS_NAMES_OPTION(false)},
                                       .fit = fit,
                                       .streaming = wn_photo_streaming,
                                       .inputs = wn_photo_inputs,
                                       .agree = agree,
                                       .metric = "top-1",
                                       .answers = "top classes",
                                       .min_agreement = WN_DEFAULT_MIN_AGREEMENT};
