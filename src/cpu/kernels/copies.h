/* Copies and transposes of bytes, and of 32-bit elements. Those pass through vectors untouched,
 * NaNs included. */
#ifndef WN_CPU_KERNELS_COPIES_H
#define WN_CPU_KERNELS_COPIES_H

#include "cpu/kernels/byte_vector.h"

enum { LIBRARY_COPY = 256, TRANSPOSE_BAND = 64, TRANSPOSE_AHEAD = 128 };

static void copy_rows(void *out, const void *in, size_t rows, size_t columns, ptrdiff_t out_stride,
                      ptrdiff_t in_stride) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++) {
        float *to = (float *)out + row * out_stride;
        const float *from = (const float *)in + row * in_stride;
        if (columns >= LIBRARY_COPY) {
            memcpy(to, from, columns * sizeof(float));
        } else if (columns < LANES) {
            store_few(to, load_few(from, columns), columns);
        } else {
            for (size_t next = 0; next < columns; next += LANES) {
                size_t i = smaller(next, columns - LANES);
                store(to + i, load(from + i));
            }
        }
    }
}

INLINE void transpose_block(float *out, const float *in, size_t rows, size_t columns,
                            ptrdiff_t out_stride, ptrdiff_t in_stride) {
    vec square[LANES];
    UNROLLED(ptrdiff_t i = 0; i < LANES; i++)
    square[i] = (size_t)i < columns ? load_up_to(in + i * in_stride, rows) : (vec){0};
    /* These are more streams than the processor follows by itself. */
    UNROLLED(ptrdiff_t i = 0; i < LANES; i++)
    if (rows == LANES && columns == LANES)
        __builtin_prefetch(in + i * in_stride + TRANSPOSE_AHEAD, 0, 2);
    transpose_square(square);
    UNROLLED(ptrdiff_t i = 0; i < LANES; i++)
    if ((size_t)i < rows)
        store_up_to(out + i * out_stride, square[i], columns);
}

/* A few planes into pixels, as far as whole vectors go. The compiler finds the shuffles. */
INLINE size_t interleave(size_t planes, float *out, const float *in, size_t count,
                         ptrdiff_t plane_stride) {
    size_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        uint32_t planar[4][LANES], pixels[4 * LANES];
        UNROLLED(size_t plane = 0; plane < planes; plane++)
        store(planar[plane], load(in + (ptrdiff_t)plane * plane_stride + done));
        for (size_t i = 0; i < LANES; i++)
            UNROLLED(size_t plane = 0; plane < planes; plane++)
        pixels[i * planes + plane] = planar[plane][i];
        UNROLLED(size_t v = 0; v < planes; v++)
        store(out + done * planes + v * LANES, load(pixels + v * LANES));
    }
    return done;
}

static void transpose(void *out, const void *in, size_t rows, size_t columns, ptrdiff_t out_stride,
                      ptrdiff_t in_stride) {
    size_t first = out_stride != (ptrdiff_t)columns ? 0
                   : columns == 2                   ? interleave(2, out, in, rows, in_stride)
                   : columns == 3                   ? interleave(3, out, in, rows, in_stride)
                   : columns == 4                   ? interleave(4, out, in, rows, in_stride)
                                                    : 0;
    for (size_t band = 0; band < columns; band += TRANSPOSE_BAND)
        for (size_t row = first; row < rows; row += LANES)
            for (size_t i = band; i < smaller(columns, band + TRANSPOSE_BAND); i += LANES) {
                float *to = (float *)out + (ptrdiff_t)row * out_stride + i;
                const float *from = (const float *)in + (ptrdiff_t)i * in_stride + row;
                if (row + LANES <= rows && i + LANES <= columns)
                    transpose_block(to, from, LANES, LANES, out_stride, in_stride);
                else
                    transpose_block(to, from, rows - row, columns - i, out_stride, in_stride);
            }
}

/* Up to so many sources fill some lanes of each row; `keeps` says that others are filled already.
 */
enum { SOURCES_AT_ONCE = 4 };

INLINE void shuffle_from(size_t count, bool keeps, float *out, size_t out_stride, size_t columns,
                         size_t row, size_t row_end, const void *const *inputs,
                         const wn_lane_source *sources) {
    const float *in[SOURCES_AT_ONCE];
    size_t strides[SOURCES_AT_ONCE], widths[SOURCES_AT_ONCE];
    ivec orders[SOURCES_AT_ONCE];
    UNROLLED(size_t i = 0; i < count; i++) {
        in[i] = (const float *)inputs[sources[i].input] + sources[i].offset;
        strides[i] = sources[i].row_stride;
        widths[i] = sources[i].count;
        orders[i] = (ivec)load(sources[i].lanes);
    }
    for (; row < row_end; row++) {
        vec x = keeps ? load_up_to(out + row * out_stride, columns) : (vec){0};
        UNROLLED(size_t i = 0; i < count; i++)
        x = choose(orders[i] < 0, x,
                   permute(load_up_to(in[i] + row * strides[i], widths[i]), orders[i]));
        store_up_to(out + row * out_stride, x, columns);
    }
}

static void shuffle(float *out, size_t out_stride, size_t columns, size_t row, size_t row_end,
                    const void *const *inputs, const wn_lane_source *sources, size_t count) {
    for (size_t done = 0; done < count; done += SOURCES_AT_ONCE)
        UNROLLED(size_t now = 1; now <= SOURCES_AT_ONCE; now++) {
            if (now == smaller(count - done, SOURCES_AT_ONCE))
                shuffle_from(now, done > 0, out, out_stride, columns, row, row_end, inputs,
                             sources + done);
        }
}

static void copy_bytes(void *out, const void *in, size_t rows, size_t columns, ptrdiff_t out_stride,
                       ptrdiff_t in_stride) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++) {
        uint8_t *to = (uint8_t *)out + row * out_stride;
        const uint8_t *from = (const uint8_t *)in + row * in_stride;
        if (columns >= LIBRARY_COPY * sizeof(float))
            memcpy(to, from, columns);
        else
            for (size_t i = 0; i < columns; i += BYTE_LANES)
                store_bytes_up_to(to + i, load_bytes_up_to(from + i, columns - i), columns - i);
    }
}

/* Each byte has a lane while it moves. */
INLINE void transpose_byte_block(uint8_t *out, const uint8_t *in, size_t rows, size_t columns,
                                 ptrdiff_t out_stride, ptrdiff_t in_stride) {
    vec square[LANES];
    UNROLLED(ptrdiff_t i = 0; i < LANES; i++)
    square[i] = (size_t)i < columns ? (vec)load_widened(in + i * in_stride, rows) : (vec){0};
    transpose_square(square);
    UNROLLED(ptrdiff_t i = 0; i < LANES; i++)
    if ((size_t)i < rows)
        store_quarter(out + i * out_stride, low_bytes_of((ivec)square[i]), columns);
}

static void transpose_bytes(void *out, const void *in, size_t rows, size_t columns,
                            ptrdiff_t out_stride, ptrdiff_t in_stride) {
    for (size_t row = 0; row < rows; row += LANES)
        for (size_t i = 0; i < columns; i += LANES) {
            uint8_t *to = (uint8_t *)out + (ptrdiff_t)row * out_stride + i;
            const uint8_t *from = (const uint8_t *)in + (ptrdiff_t)i * in_stride + row;
            if (row + LANES <= rows && i + LANES <= columns)
                transpose_byte_block(to, from, LANES, LANES, out_stride, in_stride);
            else
                transpose_byte_block(to, from, rows - row, columns - i, out_stride, in_stride);
        }
}

#endif
