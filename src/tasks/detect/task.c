/* Object detection as a task. */
#include "base/random.h"
#include "session/inputs.h"
#include "session/session.h"
#include "session/thresholds.h"
#include "tasks/detect/matching.h"
#include "tasks/photo.h"

typedef struct {
    wn_photo_options photo;
    const char *head; /* NULL if it is not known */
} detect_options;

/* Several heads have the same shapes, and differ only in their numbers. */
static wn_status run_on_noise(wn_arena *arena, const wn_photo_options *photo, const wn_graph *graph,
                              wn_tensors *out_outputs) {
    wn_image_size size = wn_photo_input_size(photo);
    size_t line = WN_COLOURS * (size_t)size.width, bytes = line * (size_t)size.height;
    uint8_t *pixels;
    WN_NEW(arena, pixels, bytes);
    wn_random random = {1};
    for (size_t i = 0; i < bytes; i++)
        pixels[i] = (uint8_t)wn_random_bits(&random);
    wn_image noise = {size, pixels, WN_COLOURS, (ptrdiff_t)line};
    wn_tensors ports;
    wn_tensor input;
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    WN_TRY(wn_input_ports(arena, graph, &ports));
    WN_TRY(wn_image_tensor(arena, photo, ports, &noise, &input));
    WN_TRY(wn_session_open_graph(arena, graph, NULL, &on_cpu, &session));
    return wn_session_run_batch(session, arena, &(wn_tensors){&input, 1}, 1, out_outputs);
}

static wn_status refuse(const wn_head *named, wn_tensors outputs, wn_image_size input) {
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

static wn_status fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    detect_options *options = task->options;
    wn_tensors outputs = {0};
    WN_TRY(wn_photo_fit(task, graph, reporter));
    WN_TRY(run_on_noise(&scratch, &options->photo, graph, &outputs));
    wn_image_size input = wn_photo_input_size(&options->photo);
    const wn_head *named = wn_head_named(options->head), *found = wn_head_recognise(outputs, input);
    if (named) {
        bool fits = found ? found == named : wn_head_likeness(named, outputs, input) != WN_UNLIKE;
        return fits ? WN_OK : refuse(named, outputs, input);
    }
    if (found)
        options->head = found->name;
    else
        wn_notice(reporter,
                  "the detector's head is not recognised, so it is judged by its signal-to-noise "
                  "ratio; to judge its boxes, name one with --head: %s",
                  wn_names(wn_head_name_at).text);
    return WN_OK;
}

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    const detect_options *options = task->options;
    const wn_head *head = wn_head_named(options->head);
    wn_image_size input = wn_photo_input_size(&options->photo);
    wn_places tried, source;
    if (!head || !wn_head_places(head, actual, input, &tried) ||
        !wn_head_places(head, expected, input, &source))
        return WN_OK;
    return wn_boxes_tally(head, &tried, &source, tally);
}

const wn_task_kind wn_task_detect = {
    .name = "detect",
    .options_size = sizeof(detect_options),
    .options = {WN_PHOTO_OPTIONS,
                WN_INPUT_SIZE_OPTIONS,
                {"head", "head", WN_OPTION_CHOICE, offsetof(detect_options, head), "HEAD",
                 "how a detector gives its boxes (default: recognised)",
                 .choices = wn_head_name_at}},
    .fit = fit,
    .inputs = wn_photo_inputs,
    .agree = agree,
    .metric = "boxes",
    .answers = "boxes",
    .min_agreement = WN_DEFAULT_MIN_BOXES};
