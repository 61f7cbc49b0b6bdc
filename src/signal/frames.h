/* Scaling a camera's frame, row by row, as OpenCV's INTER_LINEAR does: each pixel comes from the
 * four around it, and only those are given a colour. */
#ifndef WN_SIGNAL_FRAMES_H
#define WN_SIGNAL_FRAMES_H

#include <wavenn/vision.h>

#include "signal/pixels.h"

/* Checks a caller's frame, and gives it with its strides and its plane of chroma filled in. */
wn_status wn_frame_adopt(const wavenn_frame *frame, wavenn_frame *out_frame);

typedef struct wn_scaler wn_scaler;

/* For the centre `crop` of a frame of `size`, as it would be at the size `scaled`. */
wn_status wn_scaler_create(wn_arena *arena, wn_image_size size, wn_image_size scaled,
                           wn_image_size crop, wn_scaler **out_scaler);

/* Row `y` of the crop, from an adopted frame of that size. Valid until the next call. */
wn_pixel_row wn_scaler_row(wn_scaler *scaler, const wavenn_frame *frame, int y);

#endif
