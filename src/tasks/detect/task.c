/* Object detection as a task. */
#include "session/session.h"
#include "session/thresholds.h"
#include "tasks/detect/detector.h"
#include "tasks/detect/matching.h"

/* For a detector of no known head. */
static const wn_training usual_training = {.letterbox = true};

/* Several heads have the same shapes, and differ only in their numbers. Pixels from 0 to 1
 * overdrive no model, whatever range it wants. */
static wn_status run_on_noise(wn_arena *arena, wn_photo_options *photo, wavenn_session *session,
                              wn_outputs *out_outputs) {
    const wn_graph *graph = wn_session_graph(session);
    wn_tensors outputs;
    WN_TRY(wn_preparation_settle(photo, graph, wn_session_input_ports(session),
                                 &(wn_training){.scale = 1.0 / 255}, NULL));
    WN_TRY(wn_photo_try(arena, photo, session, &outputs));
    return wn_outputs_of(arena, graph, outputs, out_outputs);
}

static wn_status refuse(const wn_head *named, wn_outputs outputs, const wn_canvas *input) {
    const wn_tensor *first = outputs.items;
    wn_status refusal = wn_fail(
        WAVENN_INVALID, "the outputs are not those of --head %s: the first is '%s', %s %s",
        named->name, first->name, wn_type_name(first->type), wn_shape_text(&first->shape).text);
    const wn_head *other = wn_head_recognise(outputs, input);
    if (other)
        return wn_hint(refusal, "they are those of --head %s", other->name);
    return wn_hint(refusal, "name the head that decodes as this one does (a YOLOX that decodes its "
                            "own boxes is yolov5), or use --task image");
}

/* Of separate lists only the order of the corners was recognised, which the user knows better. */
static bool suits(const wn_head *named, const wn_head *found, wn_outputs outputs,
                  const wn_canvas *input) {
    wn_places places;
    if (!wn_head_places(named, outputs, input->size, &places) ||
        wn_head_likeness(named, outputs, input) == WN_UNLIKE)
        return false;
    return !found || found == named || wn_places_are_separate(&places);
}

wn_status wn_detect_fit(const wn_task *task, wavenn_session *session,
                        const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    wn_detect_options *options = task->options;
    wn_photo_options tried = options->photo;
    wn_outputs outputs = {0};
    WN_TRY(run_on_noise(&scratch, &tried, session, &outputs));
    wn_canvas input;
    WN_TRY(wn_photo_lay_out(&tried, wn_session_input_ports(session), &input));
    const wn_head *named = wn_head_named(options->head);
    const wn_graph *graph = wn_session_graph(session);
    const wn_head *found = wn_is_yolo_variant(graph) ? NULL : wn_head_recognise(outputs, &input);
    if (named)
        WN_TRY(wn_refuse_yolo_variant(graph));
    if (named && !suits(named, found, outputs, &input))
        return refuse(named, outputs, &input);
    const wn_head *head = named ? named : found;
    wn_places places;
    options->head = head ? head->name : NULL;
    if (head && wn_head_places(head, outputs, input.size, &places))
        WN_TRY(wn_labels_find(&scratch, &options->photo, graph, wn_detect_classes(head, &places),
                              NULL, &(wn_text_lines){0}));
    return wn_preparation_settle(&options->photo, graph, wn_session_input_ports(session),
                                 head ? &head->training : &usual_training, reporter);
}

static wn_status fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    const wn_detect_options *options = task->options;
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &on_cpu, &session));
    WN_TRY(wn_detect_fit(task, session, reporter));
    if (!options->head)
        wn_notice(reporter,
                  "the detector's head is not recognised, so it is judged by its signal-to-noise "
                  "ratio; to judge its boxes, name one with --head: %s",
                  wn_names(wn_head_name_at).text);
    return WN_OK;
}

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    WN_SCRATCH(scratch);
    const wn_detect_options *options = task->options;
    const wn_head *head = wn_head_named(options->head);
    wn_image_size input = wn_photo_input_size(&options->photo);
    wn_outputs ours, theirs;
    wn_places tried, source;
    WN_TRY(wn_outputs_of(&scratch, task->source, actual, &ours));
    WN_TRY(wn_outputs_of(&scratch, task->source, expected, &theirs));
    if (!head || !wn_head_places(head, ours, input, &tried) ||
        !wn_head_places(head, theirs, input, &source))
        return WN_OK;
    return wn_boxes_tally(head, &tried, &source, tally);
}

const wn_task_kind wn_task_detect = {
    .name = "detect",
    .options_size = sizeof(wn_detect_options),
    .options = {WN_PHOTO_OPTIONS,
                WN_INPUT_SIZE_OPTIONS,
                WN_CLASS_NAMES_OPTION(true),
                {"head", "head", WN_OPTION_CHOICE, offsetof(wn_detect_options, head), "HEAD",
                 "how a detector gives its boxes (default: recognised)",
                 .choices = wn_head_name_at}},
    .fit = fit,
    .streaming = wn_photo_streaming,
    .inputs = wn_photo_inputs,
    .agree = agree,
    .metric = "boxes",
    .answers = "boxes",
    .min_agreement = WN_DEFAULT_MIN_BOXES};
