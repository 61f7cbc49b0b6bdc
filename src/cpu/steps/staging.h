/* A band of a convolution's input, copied into scratch memory with its padding, and in the form
 * that the product reads. */
#ifndef WN_CPU_STEPS_STAGING_H
#define WN_CPU_STEPS_STAGING_H

#include "cpu/steps/conv.h"

/* A run of pixels that is copied, within one index of the first axis. */
typedef struct {
    size_t from, to, count;
} wn_staged_line;

typedef struct {
    const wn_conv *conv;
    const wn_kernels *kernels;
    wn_word_kind kind;
    bool from_bytes;
    uint8_t zero_point;
    size_t pitches[WAVENN_MAX_RANK]; /* in pixels, of what the product reads */
    wn_staged_line *lines;
    size_t line_count;
} wn_staging;

/* Needs all but the lines. `out_bytes` is enough for `band` indices of the first axis. */
wn_status wn_staging_plan(wn_arena *arena, wn_staging *self, size_t band, size_t *out_bytes);

/* The inputs of outputs [first, first + count) of the first axis. `in` is one batch item. Returns
 * what they must be multiplied by: halves are brought into their range by a power of two. */
float wn_stage_band(const wn_staging *self, void *out, const void *in, ptrdiff_t first,
                    ptrdiff_t count);

#endif
