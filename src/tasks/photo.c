#include "tasks/photo.h"

#include <math.h>

#include "session/inputs.h"

enum { MOST_INPUT_SIDE = 8192 };

/* The grey that the YOLOs are trained with. */
enum { BARS = 114 };

typedef struct {
    wn_shape shape;
    wn_image_size crop;
    int channels;
    bool channels_last;
} layout;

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

static wn_status find_layout(const wn_photo_options *options, wn_shape shape, layout *out_layout) {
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
    *out_layout = (layout){shape, {(int)*width, (int)*height}, (int)dims[last ? 2 : 0], last};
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

static wn_status bring_to_size(wn_arena *arena, const wn_photo_options *options,
                               const wn_image *photo, wn_image_size size, wn_image *out_image) {
    if (!options->letterbox) {
        wn_image_size scaled =
            options->stretch ? size : scaled_size(photo->size, options->resize, size);
        return wn_image_scale_and_crop(arena, photo, scaled, size, out_image);
    }
    wn_image fitted;
    wn_image_size inner = fitted_size(photo->size, size);
    WN_TRY(wn_image_scale_and_crop(arena, photo, inner, inner, &fitted));
    return wn_image_pad(arena, &fitted, size, BARS, out_image);
}

static double channel_value(const wn_photo_options *options, int channels, const uint8_t *rgb,
                            int channel) {
    double value = channels == 1 ? rint(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2])
                                 : rgb[options->bgr ? WN_COLOURS - 1 - channel : channel];
    return (value - options->mean[channel]) * options->scale[channel];
}

static void store_pixels(const wn_photo_options *options, const layout *form, const wn_image *image,
                         wn_tensor *tensor) {
    size_t plane = (size_t)form->crop.width * form->crop.height, at = 0;
    for (int y = 0; y < form->crop.height; y++)
        for (int x = 0; x < form->crop.width; x++, at++)
            for (int c = 0; c < form->channels; c++)
                wn_element_store(
                    tensor->type, tensor->data,
                    form->channels_last ? at * form->channels + c : c * plane + at,
                    channel_value(options, form->channels, wn_image_pixel(image, x, y), c));
}

static wn_status layout_of(const wn_photo_options *options, wn_tensors ports, layout *out_layout) {
    if (options->letterbox + options->stretch + (options->resize > 0) > 1)
        return wn_fail(WAVENN_USAGE, "--resize, --letterbox and --stretch exclude each other");
    if (ports.count != 1)
        return wn_fail(WAVENN_INVALID, "an image model has one input, but this one has %zu",
                       ports.count);
    const wn_tensor *input = ports.items;
    return wn_context(find_layout(options, input->shape, out_layout), "input '%s' %s", input->name,
                      wn_shape_text(&input->shape).text);
}

wn_status wn_photo_check_ports(const wn_photo_options *options, wn_tensors ports) {
    return layout_of(options, ports, &(layout){0});
}

wn_status wn_image_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_image *image, wn_tensor *out_tensor) {
    const wn_tensor *input = ports.items;
    layout form = {0};
    WN_TRY(layout_of(options, ports, &form));
    WN_SCRATCH(scratch);
    wn_image sized;
    WN_TRY(bring_to_size(&scratch, options, image, form.crop, &sized));
    *out_tensor = (wn_tensor){input->name, input->type, form.shape};
    WN_TRY(wn_tensor_alloc(arena, out_tensor));
    store_pixels(options, &form, &sized, out_tensor);
    return WN_OK;
}

wn_status wn_photo_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_decoders *decode, const char *path, wn_tensor *out_tensor) {
    WN_SCRATCH(scratch);
    wn_image photo;
    WN_TRY(decode->photo(&scratch, path, &photo));
    return wn_image_tensor(arena, options, ports, &photo, out_tensor);
}

wn_status wn_photo_fit(const wn_task *task, const wn_graph *graph,
                       const wavenn_reporter *reporter) {
    (void)reporter;
    WN_SCRATCH(scratch);
    wn_photo_options *options = task->options;
    wn_tensors ports;
    layout form = {0};
    WN_TRY(wn_input_ports(&scratch, graph, &ports));
    WN_TRY(layout_of(options, ports, &form));
    options->width = form.crop.width;
    options->height = form.crop.height;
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
