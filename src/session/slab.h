/* A float tensor seen as frames along one axis. */
#ifndef WN_SESSION_SLAB_H
#define WN_SESSION_SLAB_H

#include <string.h>

#include "base/tensor.h"

/* [outer, length, inner], with time in the middle. A frame has outer * inner elements. */
typedef struct {
    size_t outer, length, inner;
} wn_slab;

/* A scalar is one frame. */
static inline wn_slab wn_slab_of(const wn_shape *shape, int axis) {
    wn_slab slab = {1, shape->rank ? (size_t)shape->dims[axis] : 1, 1};
    for (int i = 0; i < shape->rank; i++)
        if (i != axis)
            *(i < axis ? &slab.outer : &slab.inner) *= (size_t)shape->dims[i];
    return slab;
}

static inline void wn_slab_get(wn_slab slab, const float *data, size_t place, float *out_frame) {
    for (size_t i = 0; i < slab.outer; i++)
        for (size_t j = 0; j < slab.inner; j++)
            *out_frame++ = data[(i * slab.length + place) * slab.inner + j];
}

static inline void wn_slab_put(wn_slab slab, float *data, size_t place, const float *frame) {
    for (size_t i = 0; i < slab.outer; i++, frame += slab.inner) {
        float *to = data + (i * slab.length + place) * slab.inner;
        if (slab.inner == 1) /* as when time is the last axis: a call would cost more */
            *to = *frame;
        else
            memcpy(to, frame, slab.inner * sizeof *frame);
    }
}

#endif
