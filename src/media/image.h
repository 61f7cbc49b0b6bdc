/* Decoding photos, upright, and masks. */
#ifndef WN_MEDIA_IMAGE_H
#define WN_MEDIA_IMAGE_H

#include "base/bytes.h"
#include "signal/pixels.h"

enum { WN_MAX_IMAGE_SIDE = 1 << 16, WN_MAX_IMAGE_PIXELS = 1 << 28, WN_MAX_IMAGE_BYTES = 1 << 30 };

/* JPEG or PNG, with its EXIF orientation applied. Grey is repeated in the three colours, 16 bits
 * become 8, and alpha is dropped. */
wn_status wn_image_read(wn_arena *arena, const char *path, wn_image *out_image);

/* Refuses what is past those limits. */
wn_status wn_image_check_size(wn_image_size size);

typedef struct {
    wn_image_size size;
    const uint16_t *numbers; /* row after row */
} wn_number_image;

/* A PNG whose pixels are numbers, such as a mask's classes: a palette's indices, or greys. */
wn_status wn_number_image_read(wn_arena *arena, const char *path, wn_number_image *out_image);

#endif
