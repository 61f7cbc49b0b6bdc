/* Scaling in two passes that each round to 8 bits. Only what the crop shows is computed, so a
 * panorama costs no more than its centre. */
#include "signal/pixels.h"

#include <math.h>

enum { RGB = 3 };

/* The source pixels that make one scaled pixel. */
typedef struct {
    int first, count;
    float *weights;
} footprint;

static wn_status plan_axis(wn_arena *arena, int source, int scaled, int crop,
                           footprint **out_footprints) {
    WN_NEW(arena, *out_footprints, (size_t)crop);
    double ratio = (double)source / scaled, radius = fmax(ratio, 1);
    int margin = (scaled - crop) / 2;
    for (int i = 0; i < crop; i++) {
        footprint *print = &(*out_footprints)[i];
        double centre = (margin + i + 0.5) * ratio, total = 0;
        print->first = (int)fmax(centre - radius + 0.5, 0);
        print->count = (int)fmin(centre + radius + 0.5, source) - print->first;
        WN_NEW(arena, print->weights, (size_t)print->count);
        for (int k = 0; k < print->count; k++) {
            print->weights[k] = fmax(1 - fabs(print->first + k + 0.5 - centre) / radius, 0);
            total += print->weights[k];
        }
        for (int k = 0; k < print->count; k++)
            print->weights[k] /= total;
    }
    return WN_OK;
}

/* `pixel` is the footprint's first, and `step` leads to the next. */
static void blend(const footprint *print, const uint8_t *pixel, ptrdiff_t step, uint8_t *out) {
    float sums[RGB] = {0.5f, 0.5f, 0.5f};
    for (int k = 0; k < print->count; k++)
        for (int colour = 0; colour < RGB; colour++)
            sums[colour] += print->weights[k] * pixel[k * step + colour];
    for (int colour = 0; colour < RGB; colour++)
        out[colour] = (uint8_t)WN_MIN(sums[colour], 255);
}

wn_status wn_image_scale_and_crop(wn_arena *arena, const wn_image *image, wn_image_size scaled,
                                  wn_image_size crop, wn_image *out_image) {
    WN_SCRATCH(scratch);
    footprint *columns, *rows;
    WN_TRY(plan_axis(&scratch, image->size.width, scaled.width, crop.width, &columns));
    WN_TRY(plan_axis(&scratch, image->size.height, scaled.height, crop.height, &rows));
    int top = rows[0].first, bottom = rows[crop.height - 1].first + rows[crop.height - 1].count;
    ptrdiff_t line = RGB * crop.width;
    uint8_t *narrowed, *pixels;
    WN_NEW(&scratch, narrowed, (size_t)((bottom - top) * line));
    WN_NEW(arena, pixels, (size_t)(crop.height * line));
    for (int y = top; y < bottom; y++)
        for (int x = 0; x < crop.width; x++)
            blend(&columns[x], wn_image_pixel(image, columns[x].first, y), image->column_step,
                  narrowed + (y - top) * line + RGB * x);
    for (int y = 0; y < crop.height; y++)
        for (int x = 0; x < crop.width; x++)
            blend(&rows[y], narrowed + (rows[y].first - top) * line + RGB * x, line,
                  pixels + y * line + RGB * x);
    *out_image = (wn_image){crop, pixels, RGB, line};
    return WN_OK;
}
