/* Segmentation as a task. The mask is the first output. */
#include "session/thresholds.h"
#include "tasks/photo.h"
#include "tasks/segment/mask.h"

static wn_status fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter) {
    WN_TRY(wn_photo_fit(task, graph, reporter));
    const wn_value *first = graph->outputs[0];
    wn_tensor output = {first->name, first->type, first->shape};
    if (!wn_mask_lay_out(&output, wn_photo_input_size(task->options), &(wn_mask_layout){0}))
        wn_notice(reporter,
                  "output '%s', %s %s, cannot be read as a mask of the photo, so the model is "
                  "judged by its signal-to-noise ratio",
                  output.name, wn_type_name(output.type), wn_shape_text(&output.shape).text);
    return WN_OK;
}

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    wn_mask_layout layout;
    if (!wn_mask_lay_out(expected.items, wn_photo_input_size(task->options), &layout))
        return WN_OK;
    return wn_masks_tally(layout, actual.items, expected.items, tally);
}

const wn_task_kind wn_task_segment = {.name = "segment",
                                      .options_size = sizeof(wn_photo_options),
                                      .options = {WN_PHOTO_OPTIONS, WN_INPUT_SIZE_OPTIONS},
                                      .fit = fit,
                                      .inputs = wn_photo_inputs,
                                      .agree = agree,
                                      .metric = "mask-overlap",
                                      .answers = "pixels of the masks",
                                      .min_agreement = WN_DEFAULT_MIN_MASK_OVERLAP,
                                      .pools_answers = true};
