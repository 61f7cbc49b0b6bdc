/* A photo as a model's input, for every task that takes one. */
#ifndef WN_TASKS_PHOTO_H
#define WN_TASKS_PHOTO_H

#include <wavenn/session.h>

#include "tasks/canvas.h"
#include "tasks/task.h"

enum { WN_LARGEST_SIDE = 1 << 15 };

/* A photo's shorter side goes to `resize` and its centre is cut to `crop`; 0 leaves either to the
 * model's input. With `letterbox` or `stretch` all of it is kept instead. A pixel of 0 to 255
 * becomes (pixel - mean) * scale, both of which are in the model's order of channels. A scale
 * of 0 was not given, and is left to tasks/preparation.h. */
typedef struct {
    int64_t resize, crop;
    bool letterbox, stretch;
    double mean[WN_COLOURS], scale[WN_COLOURS];
    bool bgr;
    int64_t width, height;     /* of the model's input; wn_preparation_settle finds them */
    wn_text_lines class_names; /* may be empty */
} wn_photo_options;

/* Their rows, for a task whose struct of options starts with them. */
// clang-format off
#define WN_PHOTO_OPTIONS                                                                           \
    {"resize", "resize", WN_OPTION_INTEGER, offsetof(wn_photo_options, resize), "N",               \
     "scale an image's shorter side to N", .least = 1, .most = WN_LARGEST_SIDE},                   \
    {"crop", "crop", WN_OPTION_INTEGER, offsetof(wn_photo_options, crop), "N",                     \
     "then cut out its central N x N pixels", .least = 1, .most = WN_LARGEST_SIDE},                \
    {"letterbox", "letterbox", WN_OPTION_SWITCH, offsetof(wn_photo_options, letterbox), NULL,      \
     "or fit all of it in, between grey bars", .may_be_absent = true},                             \
    {"stretch", "stretch", WN_OPTION_SWITCH, offsetof(wn_photo_options, stretch), NULL,            \
     "or stretch all of it to the input's size", .may_be_absent = true},                           \
    {"mean", "mean", WN_OPTION_COLOURS, offsetof(wn_photo_options, mean), "A,B,C",                 \
     "subtract this from pixels of 0 to 255"},                                                     \
    {"scale", "scale", WN_OPTION_COLOURS, offsetof(wn_photo_options, scale), "A,B,C",              \
     "then multiply them by this"},                                                                \
    {"bgr", "bgr", WN_OPTION_SWITCH, offsetof(wn_photo_options, bgr), NULL,                        \
     "the model, --mean and --scale have blue first"}

/* More rows, for a task that reads its outputs by the size of the input. */
#define WN_INPUT_SIZE_OPTIONS                                                                      \
    {NULL, "input_width", WN_OPTION_INTEGER, offsetof(wn_photo_options, width),                    \
     .least = 1, .most = WN_LARGEST_SIDE},                                                         \
    {NULL, "input_height", WN_OPTION_INTEGER, offsetof(wn_photo_options, height),                  \
     .least = 1, .most = WN_LARGEST_SIDE}

/* And one for a task that has classes. */
#define WN_CLASS_NAMES_OPTION(came_later)                                                          \
    {"class-names", "class_names", WN_OPTION_LINES, offsetof(wn_photo_options, class_names),       \
     "FILE", "the classes' names, one a line", .may_be_absent = (came_later)}
// clang-format on

static inline wn_image_size wn_photo_input_size(const wn_photo_options *options) {
    return (wn_image_size){(int)options->width, (int)options->height};
}

/* Where an image lies in the model's input. */
typedef struct {
    wn_image_size input, scaled;
    wn_image_size seen; /* the centre of the scaled image that is inside the input */
    int left, top;      /* of the scaled image; negative where it is cut */
} wn_placing;

wn_placing wn_photo_place(const wn_photo_options *options, wn_image_size image,
                          wn_image_size input);

/* A canvas with no data and no table. Refuses a model or options that no photo would suit. */
wn_status wn_photo_lay_out(const wn_photo_options *options, wn_tensors ports, wn_canvas *out_form);

/* The same with both. */
wn_status wn_photo_canvas(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          wn_canvas *out_canvas);

/* The image as the one input in `ports`, which is NCHW or NHWC, in colour or grey, of any type. */
wn_status wn_image_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_image *image, wn_tensor *out_tensor);

/* The same for a file. */
wn_status wn_photo_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_decoders *decode, const char *path, wn_tensor *out_tensor);

/* Whether the model's metadata says that it is a YOLO for poses, instance masks or turned boxes.
 * No task reads those, and the second call says so. `graph` may be NULL. */
bool wn_is_yolo_variant(const wn_graph *graph);
wn_status wn_refuse_yolo_variant(const wn_graph *graph);

/* What the model gives for an image of noise. */
wn_status wn_photo_try(wn_arena *arena, const wn_photo_options *options, wavenn_session *session,
                       wn_tensors *out_outputs);

/* The `fit`, the `streaming` and the `inputs` of such a task. The second makes an open batch 1. */
wn_status wn_photo_fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter);
wn_status wn_photo_streaming(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                             wn_tensors shapes, wn_task_streaming *out_streaming);
wn_status wn_photo_inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                          wn_input_sets *sets);

#endif
