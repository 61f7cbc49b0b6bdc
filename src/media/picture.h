/* Pictures of our own: drawing on a photo, and saving the result. */
#ifndef WN_MEDIA_PICTURE_H
#define WN_MEDIA_PICTURE_H

#include "signal/pixels.h"

#define WN_PICTURE_OUTPUTS ".png .jpg .jpeg"

/* Row after row, with no gaps. Only those of three channels can be drawn on. */
typedef struct {
    wn_image_size size;
    int channels; /* 1 or 3 */
    uint8_t *pixels;
} wn_picture;

wn_status wn_picture_copy(wn_arena *arena, const wn_image *image, wn_picture *out_picture);

/* PNG or JPEG, by the ending of `path`. */
wn_status wn_picture_write(const wn_picture *picture, const char *path, bool force);

/* Each class has its own colour. Lines and letters grow with the picture, and whatever lies outside
 * it is left out. `corners` are the left, the top, the right and the bottom. */
void wn_draw_box(wn_picture *picture, const double corners[4], size_t class);

/* A class's name, or without one its number, and then `remark`. The tag stands on the box's top
 * left corner, or as near as it fits. */
void wn_draw_tag(wn_picture *picture, const double corners[4], size_t class, const char *name,
                 const char *remark);

/* The same as the `row`th line of a legend in the top left corner. */
void wn_draw_legend(wn_picture *picture, int row, size_t class, const char *name,
                    const char *remark);

/* Tints each pixel with its class's colour, but for those of the class `clear`. */
void wn_draw_mask(wn_picture *picture, const uint16_t *classes, size_t clear);

#endif
