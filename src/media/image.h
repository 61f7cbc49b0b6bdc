/* Photos: decoding them upright, and scaling them as the models' training pipelines did. */
#ifndef WN_MEDIA_IMAGE_H
#define WN_MEDIA_IMAGE_H

#include "base/arena.h"
#include "base/bytes.h"

enum { WN_MAX_IMAGE_SIDE = 1 << 16, WN_MAX_IMAGE_PIXELS = 1 << 28, WN_MAX_IMAGE_BYTES = 1 << 30 };

typedef struct {
    int width, height;
} wn_extent;

/* A view of 8-bit RGB pixels. The steps are in bytes and may be negative, so that turning or
 * mirroring a photo copies nothing. */
typedef struct {
    wn_extent size;
    const uint8_t *origin; /* the top left pixel */
    ptrdiff_t column_step, row_step;
} wn_image;

static inline const uint8_t *wn_image_pixel(const wn_image *image, int x, int y) {
    return image->origin + x * image->column_step + y * image->row_step;
}

/* JPEG or PNG, with its EXIF orientation applied. Grey is repeated in the three colours, 16 bits
 * become 8, and alpha is dropped. */
wn_status wn_image_decode(wn_arena *arena, wn_bytes file, wn_image *out_image);
wn_status wn_image_read(wn_arena *arena, const char *path, wn_image *out_image);

/* The centre `crop` of the image as it would be at the size `scaled`, which is at least as large.
 * The filter is Pillow's bilinear one, a triangle that widens when the image shrinks. */
wn_status wn_image_scale_and_crop(wn_arena *arena, const wn_image *image, wn_extent scaled,
                                  wn_extent crop, wn_image *out_image);

#endif
