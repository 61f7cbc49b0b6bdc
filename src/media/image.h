/* Decoding photos, upright. */
#ifndef WN_MEDIA_IMAGE_H
#define WN_MEDIA_IMAGE_H

#include "base/bytes.h"
#include "signal/pixels.h"

enum { WN_MAX_IMAGE_SIDE = 1 << 16, WN_MAX_IMAGE_PIXELS = 1 << 28, WN_MAX_IMAGE_BYTES = 1 << 30 };

/* JPEG or PNG, with its EXIF orientation applied. Grey is repeated in the three colours, 16 bits
 * become 8, and alpha is dropped. */
wn_status wn_image_read(wn_arena *arena, const char *path, wn_image *out_image);

#endif
