/* Segmentation as a task. The mask is the first output. */
#include "graph/tail.h"
#include "session/inputs.h"
#include "session/thresholds.h"
#include "tasks/segment/mask.h"
#include "tasks/steps.h"

static wn_status fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    wn_tensors inputs, outputs;
    wn_tensor output;
    WN_TRY(wn_input_ports(&scratch, graph, &inputs));
    WN_TRY(wn_preparation_settle(task->options, graph, inputs, &wn_segmenter_training, reporter));
    WN_TRY(wn_output_ports(&scratch, wn_graph_end(graph), &outputs));
    WN_TRY(wn_output_real(&scratch, graph, &outputs.items[0], &output));
    if (!wn_shape_is_fixed(&output.shape) ||
        !wn_mask_lay_out(&output, wn_photo_input_size(task->options), &(wn_mask_layout){0}))
        wn_notice(reporter,
                  "output '%s', %s %s, cannot be read as a mask of the photo, so the model is "
                  "judged by its signal-to-noise ratio",
                  output.name, wn_type_name(output.type), wn_shape_text(&output.shape).text);
    return WN_OK;
}

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    WN_SCRATCH(scratch);
    wn_mask_layout layout;
    wn_tensor tried, source;
    WN_TRY(wn_output_real(&scratch, task->source, &actual.items[0], &tried));
    WN_TRY(wn_output_real(&scratch, task->source, &expected.items[0], &source));
    if (!wn_mask_lay_out(&source, wn_photo_input_size(task->options), &layout))
        return WN_OK;
    return wn_masks_tally(layout, &tried, &source, tally);
}

const wn_task_kind wn_task_segment = {
    .name = "segment",
    .options_size = sizeof(wn_photo_options),
    .options = {WN_PHOTO_OPTIONS, WN_INPUT_SIZE_OPTIONS, WN_CLASS_NAMES_OPTION(true)},
    .fit = fit,
    .streaming = wn_photo_streaming,
    .inputs = wn_photo_inputs,
    .agree = agree,
    .metric = "mask-overlap",
    .answers = "pixels of the masks",
    .min_agreement = WN_DEFAULT_MIN_MASK_OVERLAP,
    .pools_answers = true};
