/* A model's input, into which pixels are written through a table for each channel. */
#ifndef WN_TASKS_CANVAS_H
#define WN_TASKS_CANVAS_H

#include "base/tensor.h"
#include "signal/pixels.h"

enum { WN_LEVELS = 256 };

typedef struct {
    wn_tensor tensor;
    wn_image_size size;
    int channels; /* 3, or 1 for grey */
    bool channels_last, bgr;
    const void *table; /* [channels][WN_LEVELS], of the tensor's type */
    bool only_shifts;  /* it is of bytes, and each is its level plus the first */
} wn_canvas;

void wn_canvas_set_table(wn_canvas *canvas, const void *table);

/* With the grey of a letterbox's bars. */
void wn_canvas_clear(const wn_canvas *canvas);

/* The row must fit, from column `x` on. */
void wn_canvas_put(const wn_canvas *canvas, int x, int y, const wn_pixel_row *row);

#endif
