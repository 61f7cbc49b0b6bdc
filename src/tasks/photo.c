#include "tasks/photo.h"

#include <math.h>

#include "base/random.h"
#include "session/inputs.h"
#include "session/session.h"
#include "tasks/preparation.h"

enum { MOST_INPUT_SIDE = 8192 };

static bool counts_colours(int64_t dimension) {
    return dimension == 1 || dimension == WN_COLOURS;
}

/* A side that the model leaves open takes the crop, or else the resize. */
static wn_status settle_side(const wn_photo_options *options, int64_t *side) {
    if (*side < 0)
        *side = options->crop ? options->crop : options->resize;
    if (*side == 0)
        return wn_fail(WAVENN_USAGE, "the image's size is not fixed; give it with --crop");
    if (options->crop && options->crop != *side)
        return wn_fail(WAVENN_USAGE, "--crop is %lld, but the model takes a side of %lld",
                       (long long)options->crop, (long long)*side);
    if (WN_MAX(*side, options->resize) > MOST_INPUT_SIDE)
        return wn_fail(WAVENN_UNSUPPORTED, "its size or --resize is past the limit of %d",
                       MOST_INPUT_SIDE);
    return WN_OK;
}

static wn_status find_layout(const wn_photo_options *options, const wn_tensor *port,
                             wn_canvas *out_form) {
    wn_shape shape = port->shape;
    if (shape.rank == 4 && shape.dims[0] < 0)
        shape.dims[0] = 1;
    int64_t *dims = shape.dims + (shape.rank == 4);
    bool one_image = shape.rank == 3 || (shape.rank == 4 && shape.dims[0] == 1);
    if (!one_image || !(counts_colours(dims[0]) || counts_colours(dims[2])))
        return wn_fail(WAVENN_INVALID,
                       "not one image: [1,C,H,W] or [1,H,W,C] with 1 or 3 channels is needed");
    bool last = !counts_colours(dims[0]);
    int64_t *height = last ? dims : dims + 1, *width = height + 1;
    WN_TRY(settle_side(options, height));
    WN_TRY(settle_side(options, width));
    if (options->resize && options->resize < WN_MIN(*height, *width))
        return wn_fail(WAVENN_USAGE, "--resize %lld is smaller than the crop",
                       (long long)options->resize);
    *out_form = (wn_canvas){{port->name, port->type, shape},
                            {(int)*width, (int)*height},
                            (int)dims[last ? 2 : 0],
                            last,
                            options->bgr};
    return WN_OK;
}

/* Keeps the proportions, brings the shorter side to `shorter`, and always covers the crop. */
static wn_image_size scaled_size(wn_image_size size, int64_t shorter, wn_image_size crop) {
    double factor = fmax((double)crop.width / size.width, (double)crop.height / size.height);
    factor = fmax(factor, (double)shorter / WN_MIN(size.width, size.height));
    return (wn_image_size){(int)lrint(size.width * factor), (int)lrint(size.height * factor)};
}

/* Keeps the proportions, and just fits into `frame`. */
static wn_image_size fitted_size(wn_image_size size, wn_image_size frame) {
    double factor = fmin((double)frame.width / size.width, (double)frame.height / size.height);
    return (wn_image_size){(int)fmax(rint(size.width * factor), 1),
                           (int)fmax(rint(size.height * factor), 1)};
}

wn_placing wn_photo_place(const wn_photo_options *options, wn_image_size image,
                          wn_image_size input) {
    wn_image_size scaled = options->letterbox ? fitted_size(image, input)
                           : options->stretch ? input
                                              : scaled_size(image, options->resize, input);
    wn_image_size seen = {WN_MIN(scaled.width, input.width), WN_MIN(scaled.height, input.height)};
    return (wn_placing){input, scaled, seen, (input.width - scaled.width) / 2,
                        (input.height - scaled.height) / 2};
}

wn_status wn_photo_lay_out(const wn_photo_options *options, wn_tensors ports, wn_canvas *out_form) {
    if (options->letterbox + options->stretch + (options->resize > 0) > 1)
        return wn_fail(WAVENN_USAGE, "--resize, --letterbox and --stretch exclude each other");
    if (ports.count != 1)
        return wn_fail(WAVENN_INVALID, "an image model has one input, but this one has %zu",
                       ports.count);
    const wn_tensor *input = ports.items;
    return wn_context(find_layout(options, input, out_form), "input '%s' %s", input->name,
                      wn_shape_text(&input->shape).text);
}

wn_status wn_photo_canvas(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          wn_canvas *out_canvas) {
    WN_TRY(wn_photo_lay_out(options, ports, out_canvas));
    wn_tensor table = {NULL, out_canvas->tensor.type, WN_SHAPE(out_canvas->channels, WN_LEVELS)};
    WN_TRY(wn_tensor_alloc(arena, &table));
    bool has_scale = options->scale[0] || options->scale[1] || options->scale[2];
    for (size_t c = 0; c < (size_t)out_canvas->channels; c++)
        for (int level = 0; level < WN_LEVELS; level++)
            wn_element_store(table.type, table.data, c * WN_LEVELS + (size_t)level,
                             (level - options->mean[c]) * (has_scale ? options->scale[c] : 1));
    wn_canvas_set_table(out_canvas, table.data);
    return wn_tensor_alloc(arena, &out_canvas->tensor);
}

wn_status wn_image_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_image *image, wn_tensor *out_tensor) {
    WN_SCRATCH(scratch);
    wn_canvas canvas = {0};
    wn_image seen;
    WN_TRY(wn_photo_canvas(arena, options, ports, &canvas));
    wn_placing placing = wn_photo_place(options, image->size, canvas.size);
    WN_TRY(wn_image_scale_and_crop(&scratch, image, placing.scaled, placing.seen, &seen));
    if (options->letterbox)
        wn_canvas_clear(&canvas);
    for (int y = 0; y < seen.size.height; y++) {
        const uint8_t *red = wn_image_pixel(&seen, 0, y);
        wn_pixel_row row = {{red, red + 1, red + 2}, seen.column_step, seen.size.width};
        wn_canvas_put(&canvas, WN_MAX(placing.left, 0), WN_MAX(placing.top, 0) + y, &row);
    }
    *out_tensor = canvas.tensor;
    return WN_OK;
}

wn_status wn_photo_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_decoders *decode, const char *path, wn_tensor *out_tensor) {
    WN_SCRATCH(scratch);
    wn_image photo;
    WN_TRY(decode->photo(&scratch, path, &photo));
    return wn_image_tensor(arena, options, ports, &photo, out_tensor);
}

bool wn_is_yolo_variant(const wn_graph *graph) {
    return graph && wn_tensors_find(graph->attachments, "yolo_variant");
}

wn_status wn_refuse_yolo_variant(const wn_graph *graph) {
    if (!wn_is_yolo_variant(graph))
        return WN_OK;
    return wn_fail(WAVENN_UNSUPPORTED,
                   "the model is a YOLO for poses, instance masks or turned boxes, which cannot be "
                   "read; import it with --task image, and take its outputs from `wavenn run`");
}

wn_status wn_photo_try(wn_arena *arena, const wn_photo_options *options, wavenn_session *session,
                       wn_tensors *out_outputs) {
    WN_SCRATCH(scratch);
    wn_image_size size = wn_photo_input_size(options);
    size_t line = WN_COLOURS * (size_t)size.width, bytes = line * (size_t)size.height;
    uint8_t *pixels;
    WN_NEW(&scratch, pixels, bytes);
    wn_random random = {1};
    for (size_t i = 0; i < bytes; i++)
        pixels[i] = (uint8_t)wn_random_bits(&random);
    wn_image noise = {size, pixels, WN_COLOURS, (ptrdiff_t)line};
    wn_tensor input;
    WN_TRY(wn_image_tensor(&scratch, options, wn_session_input_ports(session), &noise, &input));
    return wn_session_run_batch(session, arena, &(wn_tensors){&input, 1}, 1, out_outputs);
}

wn_status wn_photo_fit(const wn_task *task, const wn_graph *graph,
                       const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    wn_tensors ports;
    WN_TRY(wn_input_ports(&scratch, graph, &ports));
    return wn_preparation_settle(task->options, graph, ports, NULL, reporter);
}

wn_status wn_photo_streaming(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                             wn_tensors shapes, wn_task_streaming *out_streaming) {
    (void)shapes;
    if (task->stream_input)
        return wn_task_stream_axis(arena, task, graph, out_streaming);
    if (graph->input_count != 1)
        return WN_OK;
    wn_tensor one = wn_value_tensor(graph->inputs[0]);
    if (one.shape.rank != 4 || one.shape.dims[0] >= 0)
        return WN_OK;
    one.shape.dims[0] = 1;
    if (wn_shape_is_fixed(&one.shape))
        WN_APPEND(arena, out_streaming->bindings.items, out_streaming->bindings.count, one);
    return WN_OK;
}

wn_status wn_photo_inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                          wn_input_sets *sets) {
    wn_tensors ports, set = {.count = 1};
    WN_TRY(wn_input_ports(arena, file->graph, &ports));
    WN_NEW(arena, set.items, 1);
    WN_TRY(wn_photo_tensor(arena, task->options, ports, file->decode, file->path, set.items));
    WN_APPEND(arena, sets->items, sets->count, set);
    return WN_OK;
}
