#include "tasks/canvas.h"

#include <math.h>
#include <string.h>

#include "signal/loops.h"

enum { RGB = 3 };

/* The grey that the YOLOs are trained with. */
enum { BARS = 114 };

void wn_canvas_set_table(wn_canvas *canvas, const void *table) {
    const uint8_t *bytes = canvas->table = table;
    canvas->only_shifts = wn_type_size(canvas->tensor.type) == 1 && canvas->channels == RGB;
    for (int i = 0; canvas->only_shifts && i < RGB * WN_LEVELS; i++)
        canvas->only_shifts = bytes[i] == (uint8_t)(bytes[0] + i);
}

/* These are inlined for each `size` of an element, which makes a copy one move. */
#define FOR_A_SIZE static inline __attribute__((always_inline))

FOR_A_SIZE void put_grey(const wn_canvas *canvas, const wn_pixel_row *row, size_t size, char *out) {
    const char *table = canvas->table;
    for (ptrdiff_t x = 0, at = 0; x < row->count; x++, at += row->step, out += size) {
        double grey = rint(0.299 * row->colours[0][at] + 0.587 * row->colours[1][at] +
                           0.114 * row->colours[2][at]);
        memcpy(out, table + (size_t)grey * size, size);
    }
}

/* The steps in the tensor count elements. */
FOR_A_SIZE void put_colours(const wn_canvas *canvas, const wn_pixel_row *row, size_t size,
                            size_t pixel_step, size_t channel_step, char *out) {
    const char *table = canvas->table;
    const uint8_t *first = row->colours[canvas->bgr ? 2 : 0], *second = row->colours[1];
    const uint8_t *third = row->colours[canvas->bgr ? 0 : 2];
    ptrdiff_t step = row->step, end = row->count * step;
    for (ptrdiff_t at = 0; at != end; at += step, out += pixel_step * size) {
        size_t a = first[at], b = second[at], c = third[at];
        memcpy(out, table + a * size, size);
        memcpy(out + channel_step * size, table + (WN_LEVELS + b) * size, size);
        memcpy(out + 2 * channel_step * size, table + (2 * WN_LEVELS + c) * size, size);
    }
}

FOR_A_SIZE void put(const wn_canvas *canvas, size_t pixel, const wn_pixel_row *row, size_t size) {
    char *data = canvas->tensor.data;
    size_t plane = (size_t)canvas->size.width * (size_t)canvas->size.height;
    if (canvas->channels == 1)
        put_grey(canvas, row, size, data + pixel * size);
    else if (canvas->channels_last)
        put_colours(canvas, row, size, RGB, 1, data + RGB * pixel * size);
    else
        put_colours(canvas, row, size, 1, plane, data + pixel * size);
}

WN_VECTOR_LOOP static void interleave(const uint8_t *first, const uint8_t *second,
                                      const uint8_t *third, uint8_t shift, int count,
                                      uint8_t *restrict out) {
    for (ptrdiff_t x = 0; x < count; x++) {
        out[RGB * x] = (uint8_t)(first[x] + shift);
        out[RGB * x + 1] = (uint8_t)(second[x] + shift);
        out[RGB * x + 2] = (uint8_t)(third[x] + shift);
    }
}

WN_VECTOR_LOOP static void copy_plane(const uint8_t *plane, uint8_t shift, int count,
                                      uint8_t *restrict out) {
    for (int x = 0; x < count; x++)
        out[x] = (uint8_t)(plane[x] + shift);
}

/* Most quantised inputs take a pixel as it is, or less 128, which needs no look-up. */
static void put_shifted(const wn_canvas *canvas, size_t pixel, const wn_pixel_row *row) {
    uint8_t *data = canvas->tensor.data, shift = *(const uint8_t *)canvas->table;
    const uint8_t *planes[RGB] = {row->colours[canvas->bgr ? 2 : 0], row->colours[1],
                                  row->colours[canvas->bgr ? 0 : 2]};
    size_t area = (size_t)canvas->size.width * (size_t)canvas->size.height;
    if (canvas->channels_last)
        interleave(planes[0], planes[1], planes[2], shift, row->count, data + RGB * pixel);
    else
        for (size_t c = 0; c < RGB; c++)
            copy_plane(planes[c], shift, row->count, data + c * area + pixel);
}

void wn_canvas_put(const wn_canvas *canvas, int x, int y, const wn_pixel_row *row) {
    size_t pixel = (size_t)y * (size_t)canvas->size.width + (size_t)x;
    if (canvas->only_shifts && row->step == 1) {
        put_shifted(canvas, pixel, row);
        return;
    }
    switch (wn_type_size(canvas->tensor.type)) {
    case 1: put(canvas, pixel, row, 1); break;
    case 2: put(canvas, pixel, row, 2); break;
    case 4: put(canvas, pixel, row, 4); break;
    default: put(canvas, pixel, row, 8); break;
    }
}

void wn_canvas_clear(const wn_canvas *canvas) {
    enum { RUN = 256 };
    uint8_t grey[RUN];
    memset(grey, BARS, sizeof grey);
    for (int y = 0; y < canvas->size.height; y++)
        for (int x = 0; x < canvas->size.width; x += RUN) {
            wn_pixel_row run = {{grey, grey, grey}, 1, WN_MIN(RUN, canvas->size.width - x)};
            wn_canvas_put(canvas, x, y, &run);
        }
}
