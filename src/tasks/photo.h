/* A photo as a model's input, for every task that takes one. */
#ifndef WN_TASKS_PHOTO_H
#define WN_TASKS_PHOTO_H

#include "tasks/task.h"

enum { WN_LARGEST_SIDE = 1 << 15 };

/* A photo's shorter side goes to `resize` and its centre is cut to `crop`; 0 leaves either to the
 * model's input. With `letterbox` or `stretch` all of it is kept instead. A pixel of 0 to 255
 * becomes (pixel - mean) * scale, both of which are in the model's order of channels. */
typedef struct {
    int64_t resize, crop;
    bool letterbox, stretch;
    double mean[WN_COLOURS], scale[WN_COLOURS];
    bool bgr;
    int64_t width, height; /* of the model's input; wn_photo_fit finds them */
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
     "then multiply them by this", .usual = 1},                                                    \
    {"bgr", "bgr", WN_OPTION_SWITCH, offsetof(wn_photo_options, bgr), NULL,                        \
     "the model, --mean and --scale have blue first"}

/* More rows, for a task that reads its outputs by the size of the input. */
#define WN_INPUT_SIZE_OPTIONS                                                                      \
    {NULL, "input_width", WN_OPTION_INTEGER, offsetof(wn_photo_options, width),                    \
     .least = 1, .most = WN_LARGEST_SIDE},                                                         \
    {NULL, "input_height", WN_OPTION_INTEGER, offsetof(wn_photo_options, height),                  \
     .least = 1, .most = WN_LARGEST_SIDE}
// clang-format on

static inline wn_image_size wn_photo_input_size(const wn_photo_options *options) {
    return (wn_image_size){(int)options->width, (int)options->height};
}

/* Refuses a model or options that no photo would suit. */
wn_status wn_photo_check_ports(const wn_photo_options *options, wn_tensors ports);

/* The image as the one input in `ports`, which is NCHW or NHWC, in colour or grey, of any type. */
wn_status wn_image_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_image *image, wn_tensor *out_tensor);

/* The same for a file. */
wn_status wn_photo_tensor(wn_arena *arena, const wn_photo_options *options, wn_tensors ports,
                          const wn_decoders *decode, const char *path, wn_tensor *out_tensor);

/* The `fit` and the `inputs` of such a task. */
wn_status wn_photo_fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter);
wn_status wn_photo_inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                          wn_input_sets *sets);

#endif
