/* How a task gets at what a file holds. The runtime decodes no file, so whoever has one hands these
 * in: media/inputs.h has them. */
#ifndef WN_TASKS_DECODERS_H
#define WN_TASKS_DECODERS_H

#include <stdbool.h>

#include "signal/pixels.h"

/* A recording as one channel at the rate that was asked for. */
typedef struct {
    /* Lends the next samples until the next call. There are none only at the end. */
    wn_status (*read)(void *context, const float **out_samples, size_t *out_count);

    /* How many there are in all, found by reading the file once more. 0 for a pipe. */
    wn_status (*measure)(void *context, double *out_count);

    void *context;
} wn_sound;

typedef struct {
    wn_status (*photo)(wn_arena *arena, const char *path, wn_image *out_photo);
    wn_status (*sound)(wn_arena *owner, const char *path, int rate, wn_sound *out_sound);
} wn_decoders;

#endif
