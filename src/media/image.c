/* Decoding through stb_image, and the orientation that libexif finds. */
#include "media/image.h"

#include <endian.h>
#include <libexif/exif-data.h>
#include <stb_image.h>
#include <string.h>

#include "base/file.h"

enum { RGB = 3, UPRIGHT = 1 };

static const char png_magic[8] = "\x89PNG\r\n\x1a\n", jpeg_magic[2] = "\xff\xd8";
static const char exif_magic[6] = "Exif\0\0";

static bool starts_with(wn_bytes bytes, const char *magic, size_t size) {
    return bytes.size >= size && memcmp(bytes.data, magic, size) == 0;
}

/* The body of a PNG's first chunk of that type; empty if there is none. */
static wn_bytes png_chunk(wn_bytes png, const char *type) {
    enum { HEAD = 8, CHECKSUM = 4 };
    for (size_t at = sizeof png_magic; at + HEAD <= png.size;) {
        uint32_t size = 0;
        memcpy(&size, png.data + at, sizeof size);
        size = be32toh(size);
        if (size > png.size - at - HEAD)
            break;
        if (memcmp(png.data + at + sizeof size, type, 4) == 0)
            return (wn_bytes){png.data + at + HEAD, size};
        at += HEAD + (size_t)size + CHECKSUM;
    }
    return (wn_bytes){0};
}

/* The TIFF structure in an APP1 segment. Editors put XMP, also in an APP1, before or after it. */
static wn_bytes jpeg_exif(wn_bytes jpeg) {
    enum { MARKER = 2, HEAD = 4, APP1 = 0xe1, START_OF_SCAN = 0xda };
    for (size_t at = sizeof jpeg_magic; at + HEAD <= jpeg.size && jpeg.data[at] == 0xff;) {
        size_t end = at + MARKER + (size_t)(jpeg.data[at + 2] << 8 | jpeg.data[at + 3]);
        if (jpeg.data[at + 1] == START_OF_SCAN || end < at + HEAD || end > jpeg.size)
            break;
        wn_bytes body = {jpeg.data + at + HEAD, end - at - HEAD};
        if (jpeg.data[at + 1] == APP1 && starts_with(body, exif_magic, sizeof exif_magic))
            return (wn_bytes){body.data + sizeof exif_magic, body.size - sizeof exif_magic};
        at = end;
    }
    return (wn_bytes){0};
}

/* Damaged metadata counts as upright, as it does in viewers. */
static wn_status read_orientation(wn_bytes tiff, int *out_orientation) {
    *out_orientation = UPRIGHT;
    if (!tiff.size)
        return WN_OK;
    WN_SCRATCH(scratch);
    uint8_t *block;
    WN_NEW(&scratch, block, sizeof exif_magic + tiff.size);
    memcpy(block, exif_magic, sizeof exif_magic);
    memcpy(block + sizeof exif_magic, tiff.data, tiff.size);
    ExifData *exif = exif_data_new_from_data(block, (unsigned)(sizeof exif_magic + tiff.size));
    WN_NEED(exif);
    ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        *out_orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    exif_data_unref(exif);
    return WN_OK;
}

/* Orientations 5 to 8 exchange rows and columns; then some mirror either direction. */
static wn_image turn_upright(wn_image image, int orientation) {
    if (orientation >= 5 && orientation <= 8)
        image = (wn_image){
            {image.size.height, image.size.width}, image.origin, image.row_step, image.column_step};
    if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
        image.origin = wn_image_pixel(&image, image.size.width - 1, 0);
        image.column_step = -image.column_step;
    }
    if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
        image.origin = wn_image_pixel(&image, 0, image.size.height - 1);
        image.row_step = -image.row_step;
    }
    return image;
}

static wn_status damaged(void) {
    return wn_fail(WAVENN_INVALID, "the image is damaged, cut short or too large (%s)",
                   stbi_failure_reason());
}

wn_status wn_image_check_size(wn_image_size size) {
    if (WN_MIN(size.width, size.height) < 1)
        return wn_fail(WAVENN_INVALID, "the image has no pixels");
    if (WN_MAX(size.width, size.height) > WN_MAX_IMAGE_SIDE ||
        (int64_t)size.width * size.height > WN_MAX_IMAGE_PIXELS)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "%dx%d is past the limit of %d pixels, or %d on a side; scale it down",
                       size.width, size.height, WN_MAX_IMAGE_PIXELS, WN_MAX_IMAGE_SIDE);
    return WN_OK;
}

static wn_status measure(wn_bytes file, wn_image_size *size) {
    if (file.size > WN_MAX_IMAGE_BYTES ||
        !stbi_info_from_memory(file.data, (int)file.size, &size->width, &size->height, NULL))
        return damaged();
    return wn_image_check_size(*size);
}

static wn_status decode_image(wn_arena *arena, wn_bytes file, wn_image *out_image) {
    bool png = starts_with(file, png_magic, sizeof png_magic);
    if (!png && !starts_with(file, jpeg_magic, sizeof jpeg_magic))
        return wn_fail(WAVENN_INVALID, "not a JPEG or PNG image; convert it to one of them");
    wn_image_size size = {0};
    WN_TRY(measure(file, &size));
    uint8_t *pixels =
        stbi_load_from_memory(file.data, (int)file.size, &size.width, &size.height, NULL, RGB);
    if (!pixels)
        return damaged();
    WN_TRY(wn_arena_defer(arena, stbi_image_free, pixels));
    int orientation = UPRIGHT;
    WN_TRY(read_orientation(png ? png_chunk(file, "eXIf") : jpeg_exif(file), &orientation));
    *out_image = turn_upright((wn_image){size, pixels, RGB, RGB * size.width}, orientation);
    return WN_OK;
}

wn_status wn_image_read(wn_arena *arena, const char *path, wn_image *out_image) {
    WN_SCRATCH(scratch);
    wn_bytes file;
    WN_TRY(wn_file_read(&scratch, path, WN_MAX_IMAGE_BYTES, &file));
    return wn_context(decode_image(arena, file, out_image), "%s", path);
}

/* stb_image gives a palette's colours, and stretches every depth to 16 bits. So the palette in
 * `file` becomes the greys of its indices, and this returns what one step is stretched to. */
static unsigned number_palette(wn_bytes file) {
    enum { DEPTH = 8, COLOUR_TYPE = 9, INDEXED = 3 };
    wn_bytes head = png_chunk(file, "IHDR"), palette = png_chunk(file, "PLTE");
    for (size_t i = 0; i < palette.size; i++)
        ((uint8_t *)palette.data)[i] = (uint8_t)(i / RGB);
    unsigned depth =
        head.size <= COLOUR_TYPE || head.data[COLOUR_TYPE] == INDEXED ? 8 : head.data[DEPTH];
    return UINT16_MAX / ((1U << WN_MAX(WN_MIN(depth, 16U), 1U)) - 1);
}

static wn_status decode_numbers(wn_arena *arena, wn_bytes file, wn_number_image *out_image) {
    if (!starts_with(file, png_magic, sizeof png_magic))
        return wn_fail(WAVENN_INVALID, "not a PNG image, as a mask must be");
    wn_image_size size = {0};
    WN_TRY(measure(file, &size));
    unsigned step = number_palette(file);
    uint16_t *levels =
        stbi_load_16_from_memory(file.data, (int)file.size, &size.width, &size.height, NULL, RGB);
    if (!levels)
        return damaged();
    WN_TRY(wn_arena_defer(arena, stbi_image_free, levels));
    for (size_t i = 0; i < (size_t)size.width * (size_t)size.height; i++) {
        const uint16_t *pixel = levels + RGB * i;
        if (pixel[0] != pixel[1] || pixel[0] != pixel[2])
            return wn_fail(WAVENN_INVALID, "the mask has colours, and not the classes' numbers; "
                                           "save it as grey, or with a palette");
        levels[i] = (uint16_t)(pixel[0] / step);
    }
    *out_image = (wn_number_image){size, levels};
    return WN_OK;
}

wn_status wn_number_image_read(wn_arena *arena, const char *path, wn_number_image *out_image) {
    WN_SCRATCH(scratch);
    wn_bytes file;
    WN_TRY(wn_file_read(&scratch, path, WN_MAX_IMAGE_BYTES, &file));
    return wn_context(decode_numbers(arena, file, out_image), "%s", path);
}
