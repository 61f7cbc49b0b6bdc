/* Pictures of our own: drawing on a photo, and saving the result. */
#ifndef WN_MEDIA_PICTURE_H
#define WN_MEDIA_PICTURE_H

#include <wavenn/vision.h>

#include "signal/pixels.h"

#define WN_PICTURE_OUTPUTS ".png .jpg .jpeg"

/* Each is the number of bytes in a pixel. A deep one's higher byte comes first. */
typedef enum { WN_GREY = 1, WN_DEEP_GREY = 2, WN_COLOUR = 3 } wn_pixel_kind;

/* Row after row, with no gaps. Only one in colour can be drawn on. */
typedef struct {
    wn_image_size size;
    wn_pixel_kind kind;
    uint8_t *pixels;
} wn_picture;

wn_status wn_picture_copy(wn_arena *arena, const wn_image *image, wn_picture *out_picture);

/* The greys are the numbers in `mask`, and white is no class. They are deep if a byte is too little
 * for `classes`, which may be 0, or for one of the numbers. */
wn_status wn_picture_of_mask(wn_arena *arena, wn_image_size size, const uint16_t *mask,
                             size_t classes, wn_picture *out_picture);

/* PNG or JPEG, by the ending of `path`. Deep greys need a PNG. */
wn_status wn_picture_write(const wn_picture *picture, const char *path, bool force);

/* A class has one colour in all of these. Lines and letters grow with the picture. The first boxes
 * lie on top, and a tag that would cover theirs moves or is left out. */
void wn_draw_boxes(wn_picture *picture, const wavenn_box *boxes, size_t count);

/* The `row`th line of a legend in the top left corner: a class's name, or without one its number,
 * and then `remark`. */
void wn_draw_legend(wn_picture *picture, int row, size_t class, const char *name,
                    const char *remark);

/* Tints each pixel that has a class with its colour; class 0 only if that is no background. */
void wn_draw_mask(wn_picture *picture, const uint16_t *mask, bool has_background);

#endif
