/* The public wavenn_vision: what classifiers, detectors and segmenters share. */
#include "tasks/vision.h"

#include <string.h>

#include "session/entry.h"
#include "session/inputs.h"
#include "session/tail.h"
#include "signal/frames.h"
#include "tasks/reader.h"

enum { MOST_BOXES = 1000000 };

static const wn_reader *const readers[] = {&wn_class_reader, &wn_box_reader, &wn_mask_reader};

/* A canvas keeps its bars from one frame to the next. */
typedef struct {
    wn_canvas canvas;
    bool has_bars;
} easel;

/* The handle lives in its own arena. */
struct wavenn_vision {
    wn_arena arena;
    wavenn_session *session;
    const wn_photo_options *options;
    const wn_reader *reader;
    wn_reading reading;
    wn_outputs ports;
    wavenn_vision_result result;

    easel input;   /* the model's own */
    easel entered; /* the entry's value, if there is one */
    wn_entry *entry;

    /* For frames of one size. */
    wn_arena sized;
    wn_image_size frame_size;
    wn_scaler *scaler;
};

static void release(void *object) {
    wavenn_vision *vision = object;
    wn_arena_release(&vision->sized);
    wn_arena_release(&vision->arena);
}

static wn_status create(wavenn_vision **out_vision) {
    wn_arena arena = {0};
    WN_NEW(&arena, *out_vision, 1);
    (*out_vision)->arena = arena;
    return WN_OK;
}

static const wn_reader *reader_named(const char *name) {
    for (size_t i = 0; name && i < WN_COUNT(readers); i++)
        if (strcmp(name, readers[i]->kind->name) == 0)
            return readers[i];
    return NULL;
}

static wn_status adopt_options(const wavenn_vision_options *given, wavenn_vision_options *options) {
    WN_TRY(wn_options_adopt(given, options, sizeof *options));
    if (options->task && !reader_named(options->task))
        return wn_fail(WAVENN_USAGE, "the task is classify, detect or segment, not '%s'",
                       options->task);
    if (!(options->min_score >= 0 && options->min_score <= 1))
        return wn_fail(WAVENN_USAGE, "the least score must be from 0 to 1");
    if (!(options->max_overlap >= 0 && options->max_overlap <= 1))
        return wn_fail(WAVENN_USAGE, "the greatest overlap must be from 0 to 1");
    if (options->max_boxes < 0 || options->max_boxes > MOST_BOXES)
        return wn_fail(WAVENN_USAGE, "the most boxes must be from 0 to %d", MOST_BOXES);
    return WN_OK;
}

static wn_status refuse_task(const wn_task *task, const char *wanted) {
    wanted = wanted ? wanted : "classify, detect or segment";
    if (task->kind && task->kind->inputs == wn_photo_inputs)
        return wn_fail(WAVENN_INVALID,
                       "the package was made with --task %s; import the model again with --task %s",
                       task->kind->name, wanted);
    return wn_fail(WAVENN_INVALID,
                   "the package does not say how to prepare a photo; import the model again with "
                   "--task %s",
                   wanted);
}

/* What a tail gives for zeros, which takes no run of the device. */
static wn_status try_tail(wn_arena *arena, const wn_graph *body, wn_tensors *out_outputs) {
    wn_tail_runner *tail;
    wn_tensors zeros = {0};
    for (size_t i = 0; i < body->output_count; i++) {
        wn_tensor output = wn_value_tensor(body->outputs[i]);
        WN_TRY(wn_tensor_alloc(arena, &output));
        WN_APPEND(arena, zeros.items, zeros.count, output);
    }
    WN_TRY(wn_tail_runner_create(arena, body, false, &tail));
    return wn_tail_run(tail, zeros, out_outputs);
}

static bool has_open_columns(wn_tensors ports) {
    for (const wn_tensor *port = ports.items; port < ports.items + ports.count; port++)
        if (port->shape.rank < 0 ||
            (port->shape.rank && port->shape.dims[port->shape.rank - 1] < 0))
            return true;
    return false;
}

/* A bare model whose input is open tells the shapes of its outputs only when it has run. So does a
 * tail whose model does not declare its columns. */
static wn_status describe_outputs(wavenn_vision *vision) {
    wavenn_session *session = vision->session;
    const wn_graph *graph = wn_session_graph(session);
    wn_tensors ports = wn_session_output_ports(session);
    bool is_open = has_open_columns(ports);
    if (!wn_session_package(session) && (is_open || !wn_shape_is_fixed(&ports.items->shape)))
        WN_TRY(wn_photo_try(&vision->arena, vision->options, session, &ports));
    else if (is_open && graph && graph->tail)
        WN_TRY(try_tail(&vision->arena, graph, &ports));
    return wn_outputs_of(&vision->arena, graph, ports, &vision->ports);
}

static wn_status open_entry(wavenn_vision *vision) {
    wn_canvas canvas = vision->input.canvas;
    wn_tensor table = {NULL, canvas.tensor.type, WN_SHAPE(canvas.channels, WN_LEVELS),
                       (void *)canvas.table};
    WN_TRY(wn_entry_open(vision->session, &table, &vision->entry));
    if (!vision->entry || (vision->entry->is_transposed && !canvas.channels_last))
        return WN_OK;
    canvas.tensor = vision->entry->value;
    wn_canvas_set_table(&canvas, vision->entry->table);
    canvas.channels_last &= !vision->entry->is_transposed;
    vision->entered.canvas = canvas;
    return WN_OK;
}

static wn_status start(wavenn_vision *vision, const wn_task *task, wavenn_vision_options options) {
    wavenn_session *session = vision->session;
    const wavenn_reporter *reporter = wn_session_reporter(session);
    vision->reader = reader_named(task->kind ? task->kind->name : NULL);
    if (!vision->reader || (options.task && vision->reader != reader_named(options.task)))
        return refuse_task(task, options.task);
    WN_TRY(wn_refuse_yolo_variant(wn_session_graph(session)));
    vision->options = task->options;
    WN_TRY(wn_photo_lay_out(vision->options, wn_session_input_ports(session), &(wn_canvas){0}));
    if (!wn_session_package(session))
        WN_TRY(vision->reader->fit(task, session, reporter));
    WN_TRY(wn_photo_canvas(&vision->arena, vision->options, wn_session_input_ports(session),
                           &vision->input.canvas));
    WN_TRY(open_entry(vision));
    WN_TRY(describe_outputs(vision));
    wn_reader_model model = {vision->options, wn_session_graph(session), vision->ports, options,
                             reporter};
    return vision->reader->open(&vision->arena, &model, &vision->reading);
}

wn_status wn_vision_open(wn_arena *owner, wavenn_session *session, const wn_task *task,
                         const wavenn_vision_options *options, wavenn_vision **out_vision) {
    wavenn_vision_options chosen;
    wavenn_vision *vision;
    WN_TRY(adopt_options(options, &chosen));
    WN_TRY(create(&vision));
    WN_TRY(wn_arena_defer(owner, release, vision));
    vision->session = session;
    WN_TRY(start(vision, task, chosen));
    *out_vision = vision;
    return WN_OK;
}

static wn_status open_path(wavenn_vision *vision, const char *path, wavenn_vision_options options) {
    wn_task task;
    WN_TRY(wn_session_open(&vision->arena, path, options.session, &vision->session));
    const wn_package *package = wn_session_package(vision->session);
    if (package)
        WN_TRY(wn_task_from_json(&vision->arena, package->manifest.task, &task));
    else if (options.task)
        WN_TRY(wn_task_create(&vision->arena, reader_named(options.task)->kind, &task));
    else
        return wn_fail(WAVENN_USAGE,
                       "%s is a bare model, so give its task: classify, detect or segment", path);
    return wn_context(start(vision, &task, options), "%s", path);
}

wavenn_error *wavenn_vision_open(const char *path, const wavenn_vision_options *options,
                                 wavenn_vision **out_vision) {
    if (out_vision)
        *out_vision = NULL;
    if (!path || !out_vision)
        return wn_fail(WAVENN_USAGE, "wavenn_vision_open needs a path and a place for the handle");
    wavenn_vision_options chosen;
    wavenn_vision *vision;
    WN_TRY(adopt_options(options, &chosen));
    WN_TRY(create(&vision));
    wn_status status = open_path(vision, path, chosen);
    if (status)
        return wn_first_failure(status, wavenn_vision_close(vision));
    *out_vision = vision;
    return WN_OK;
}

const char *wavenn_vision_task(const wavenn_vision *vision) {
    return vision->reader->kind->name;
}

const char *const *wavenn_vision_labels(const wavenn_vision *vision, size_t *out_count) {
    *out_count = vision->reading.labels.count;
    return vision->reading.labels.items;
}

size_t wn_vision_class_count(const wavenn_vision *vision) {
    return vision->reading.class_count;
}

wn_status wn_vision_prepare_photo(wavenn_vision *vision, wn_arena *arena, const wn_image *photo,
                                  wn_vision_input *out_input) {
    out_input->size = photo->size;
    return wn_image_tensor(arena, vision->options, wn_session_input_ports(vision->session), photo,
                           &out_input->tensor);
}

static wn_status resize_frames(wavenn_vision *vision, wn_image_size size, wn_placing placing) {
    vision->frame_size = (wn_image_size){0};
    wn_arena_release(&vision->sized);
    WN_TRY(wn_scaler_create(&vision->sized, size, placing.scaled, placing.seen, &vision->scaler));
    vision->input.has_bars = vision->entered.has_bars = false;
    vision->frame_size = size;
    return WN_OK;
}

static wn_status paint(wavenn_vision *vision, const wavenn_frame *given, easel *onto) {
    wavenn_frame frame;
    WN_TRY(wn_frame_adopt(given, &frame));
    wn_image_size size = {frame.width, frame.height};
    wn_placing placing = wn_photo_place(vision->options, size, vision->input.canvas.size);
    if (size.width != vision->frame_size.width || size.height != vision->frame_size.height)
        WN_TRY(resize_frames(vision, size, placing));
    if (vision->options->letterbox && !onto->has_bars)
        wn_canvas_clear(&onto->canvas);
    onto->has_bars = true;
    for (int y = 0; y < placing.seen.height; y++) {
        wn_pixel_row row = wn_scaler_row(vision->scaler, &frame, y);
        wn_canvas_put(&onto->canvas, WN_MAX(placing.left, 0), WN_MAX(placing.top, 0) + y, &row);
    }
    return WN_OK;
}

wn_status wn_vision_prepare_frame(wavenn_vision *vision, wn_arena *arena, const wavenn_frame *frame,
                                  wn_vision_input *out_input) {
    WN_TRY(paint(vision, frame, &vision->input));
    const wn_tensor *painted = &vision->input.canvas.tensor;
    *out_input = (wn_vision_input){*painted, vision->frame_size};
    return arena ? wn_tensor_copy(arena, painted, &out_input->tensor) : WN_OK;
}

wn_status wn_vision_run_batch(wavenn_vision *vision, wn_arena *arena, const wn_vision_input *inputs,
                              size_t count, wn_tensors *out_outputs) {
    wn_tensors *sets;
    WN_NEW(arena, sets, count);
    for (size_t i = 0; i < count; i++)
        sets[i] = (wn_tensors){(wn_tensor *)&inputs[i].tensor, 1};
    return wn_session_run_batch(vision->session, arena, sets, count, out_outputs);
}

wn_status wn_vision_decode(wavenn_vision *vision, wn_tensors outputs, wn_image_size size,
                           const wavenn_vision_result **out_result) {
    if (outputs.count != vision->ports.count)
        return wn_fail(WAVENN_INVALID, "there are %zu outputs, but the model has %zu",
                       outputs.count, vision->ports.count);
    vision->result = (wavenn_vision_result){.width = size.width, .height = size.height};
    WN_TRY(vision->reader->read(
        &vision->reading, (wn_outputs){outputs.items, outputs.count, vision->ports.steps},
        wn_photo_place(vision->options, size, vision->input.canvas.size), &vision->result));
    *out_result = &vision->result;
    return WN_OK;
}

static wn_status run_frame(wavenn_vision *vision, const wavenn_frame *frame,
                           wn_tensors *out_outputs) {
    wavenn_session *session = vision->session;
    if (vision->entered.canvas.table && wn_session_on_npu(session)) {
        WN_TRY(paint(vision, frame, &vision->entered));
        WN_TRY(wn_entry_run(session, vision->entry, out_outputs));
        if (wn_session_on_npu(session))
            return WN_OK;
    }
    const wn_tensor *outputs;
    WN_TRY(paint(vision, frame, &vision->input));
    WN_TRY(wavenn_session_run(session, &vision->input.canvas.tensor, 1, &outputs,
                              &out_outputs->count));
    out_outputs->items = (wn_tensor *)outputs;
    return WN_OK;
}

wavenn_error *wavenn_vision_run(wavenn_vision *vision, const wavenn_frame *frame,
                                const wavenn_vision_result **out_result) {
    if (!vision || !frame || !out_result)
        return wn_fail(WAVENN_USAGE, "wavenn_vision_run was given a NULL argument");
    *out_result = NULL;
    wn_tensors outputs;
    WN_TRY(run_frame(vision, frame, &outputs));
    return wn_vision_decode(vision, outputs, vision->frame_size, out_result);
}

wavenn_error *wavenn_vision_evidence(wavenn_vision *vision, const char **out_json) {
    if (!vision || !out_json)
        return wn_fail(WAVENN_USAGE, "wavenn_vision_evidence was given a NULL argument");
    return wavenn_session_evidence(vision->session, out_json);
}

wavenn_error *wavenn_vision_close(wavenn_vision *vision) {
    if (!vision)
        return WN_OK;
    wn_status status = wn_session_finish(vision->session, WN_OK);
    release(vision);
    return status;
}
