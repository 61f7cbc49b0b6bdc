/* Copying a photo, and encoding through stb_image_write. */
#include "media/picture.h"

#include <endian.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/path.h"

enum { RGB = 3, JPEG_QUALITY = 92, JPEG_LONGEST_SIDE = 65535 };

/* stb_image_write counts bytes in an int, and its buffers double. */
enum { LARGEST_PNG_BYTES = 1 << 29 };

wn_status wn_picture_copy(wn_arena *arena, const wn_image *image, wn_picture *out_picture) {
    wn_image_size size = image->size;
    uint8_t *to;
    WN_NEW(arena, to, RGB * (size_t)size.width * (size_t)size.height);
    *out_picture = (wn_picture){size, WN_COLOUR, to};
    for (int y = 0; y < size.height; y++)
        for (int x = 0; x < size.width; x++, to += RGB)
            memcpy(to, wn_image_pixel(image, x, y), RGB);
    return WN_OK;
}

wn_status wn_picture_of_mask(wn_arena *arena, wn_image_size size, const uint16_t *mask,
                             size_t classes, wn_picture *out_picture) {
    size_t count = (size_t)size.width * (size_t)size.height;
    bool is_deep = classes > UINT8_MAX;
    for (size_t i = 0; i < count; i++)
        is_deep |= mask[i] >= UINT8_MAX && mask[i] != WAVENN_UNSEEN;
    *out_picture = (wn_picture){size, is_deep ? WN_DEEP_GREY : WN_GREY};
    WN_NEW(arena, out_picture->pixels, count * out_picture->kind);
    uint8_t *to = out_picture->pixels;
    for (size_t i = 0; i < count; i++) {
        if (is_deep)
            *to++ = (uint8_t)(mask[i] >> 8);
        *to++ = (uint8_t)mask[i];
    }
    return WN_OK;
}

/* stb_image_write takes two bytes for a grey and its alpha. Only the header tells that from 16
 * bits.
 */
static void declare_deep_grey(uint8_t *png) {
    enum { CHUNK = 12, DEPTH = 24, COLOUR_TYPE = 25, CHECKSUM = 29 };
    png[DEPTH] = 16;
    png[COLOUR_TYPE] = 0;
    uint32_t checksum = htobe32((uint32_t)crc32(0, png + CHUNK, CHECKSUM - CHUNK));
    memcpy(png + CHECKSUM, &checksum, sizeof checksum);
}

static void put(void *stream, void *bytes, int size) {
    fwrite(bytes, 1, (size_t)size, stream);
}

wn_status wn_picture_write(const wn_picture *picture, const char *path, bool force) {
    int width = picture->size.width, height = picture->size.height, channels = (int)picture->kind;
    bool is_png = wn_path_ends_in(path, ".png");
    if (is_png ? (int64_t)width * height * channels > LARGEST_PNG_BYTES
               : WN_MAX(width, height) > JPEG_LONGEST_SIDE)
        return wn_fail(WAVENN_UNSUPPORTED, "cannot write %s: %dx%d is too large for a %s", path,
                       width, height, is_png ? "PNG" : "JPEG");
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    WN_NEED(stream);
    bool is_whole =
        is_png ? stbi_write_png_to_func(put, stream, width, height, channels, picture->pixels, 0)
               : stbi_write_jpg_to_func(put, stream, width, height, channels, picture->pixels,
                                        JPEG_QUALITY);
    is_whole &= !ferror(stream);
    is_whole &= fclose(stream) == 0;
    if (is_whole && is_png && picture->kind == WN_DEEP_GREY)
        declare_deep_grey((uint8_t *)bytes);
    wn_status status = is_whole ? wn_file_write(path, bytes, size, force) : wn_no_memory();
    free(bytes);
    return status;
}
