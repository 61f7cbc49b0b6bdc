/* A photo's pixels, and scaling them as the models' training pipelines did. */
#ifndef WN_SIGNAL_PIXELS_H
#define WN_SIGNAL_PIXELS_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct {
    int width, height;
} wn_image_size;

/* A view of 8-bit RGB pixels. The steps are in bytes and may be negative, so that turning or
 * mirroring a photo copies nothing. */
typedef struct {
    wn_image_size size;
    const uint8_t *origin; /* the top left pixel */
    ptrdiff_t column_step, row_step;
} wn_image;

/* Some pixels side by side. Each of red, green and blue is `step` bytes from the next pixel's. */
typedef struct {
    const uint8_t *colours[3];
    ptrdiff_t step;
    int count;
} wn_pixel_row;

static inline const uint8_t *wn_image_pixel(const wn_image *image, int x, int y) {
    return image->origin + x * image->column_step + y * image->row_step;
}

/* The centre `crop` of the image as it would be at the size `scaled`, which is at least as large.
 * The filter is Pillow's bilinear one, a triangle that widens when the image shrinks. */
wn_status wn_image_scale_and_crop(wn_arena *arena, const wn_image *image, wn_image_size scaled,
                                  wn_image_size crop, wn_image *out_image);

#endif
