/* What commands need of a wavenn_vision beyond the public API: a handle on their own session, and
 * the three steps of wavenn_vision_run one by one, so that many images can run at once. */
#ifndef WN_TASKS_VISION_H
#define WN_TASKS_VISION_H

#include <wavenn/vision.h>

#include "tasks/task.h"

/* Enough images that a remote board's launch counts for little, and few enough for its memory. */
enum { WN_VISION_BATCH = 32 };

/* A handle that is freed with `owner`, and is not to be closed. The session must outlive it.
 *
 * `task` is a package's own, or for a bare model is fitted now, which changes its options and may
 * run the model once. `options` may be NULL. Its `task` is the kind that the caller needs, if any,
 * and its `session` is not read: notices go to the reporter of `session`. */
wn_status wn_vision_open(wn_arena *owner, wavenn_session *session, const wn_task *task,
                         const wavenn_vision_options *options, wavenn_vision **out_vision);

/* 0 where the outputs hold class numbers, and so do not tell. */
size_t wn_vision_class_count(const wavenn_vision *vision);

/* An image as the model takes it. The image itself is not needed any more. */
typedef struct {
    wn_tensor tensor;
    wn_image_size size; /* of the image */
} wn_vision_input;

/* A photo is scaled with anti-aliasing, and a frame as wavenn_vision_run scales it. A frame
 * needs no `arena` if its tensor is used before the next one comes. */
wn_status wn_vision_prepare_photo(wavenn_vision *vision, wn_arena *arena, const wn_image *photo,
                                  wn_vision_input *out_input);
wn_status wn_vision_prepare_frame(wavenn_vision *vision, wn_arena *arena, const wavenn_frame *frame,
                                  wn_vision_input *out_input);

/* One launch for all. `out_outputs` has room for `count` sets, whose tensors are made in `arena`. A
 * failure is the model's or the device's. */
wn_status wn_vision_run_batch(wavenn_vision *vision, wn_arena *arena, const wn_vision_input *inputs,
                              size_t count, wn_tensors *out_outputs);

/* Reads the model's outputs for an image of `size`. The result is valid until the next decoding or
 * run, and needs no device. A failure is of that image alone. */
wn_status wn_vision_decode(wavenn_vision *vision, wn_tensors outputs, wn_image_size size,
                           const wavenn_vision_result **out_result);

#endif
