/* The kernels for words of pairs, or with OF_QUADS of bytes. The file that includes this defines
 * dot_words, which adds to each lane of a sum the dot product of that lane's small integers. */
#ifndef WN_CPU_KERNELS_WORDS_H
#define WN_CPU_KERNELS_WORDS_H

#include "cpu/kernels/product.h"
#include "cpu/kernels/word_depthwise.h"

INLINE void interleave_vector(int32_t *out, const wn_byte_rows *rows, size_t at, size_t count) {
    bvec in[4];
    ivec words[4];
    UNROLLED(int i = 0; i < PER_WORD; i++) {
        in[i] = rows->sources[i] ? load_bytes_up_to(rows->sources[i] + at, count)
                                 : (bvec){0} + rows->zero_point;
        if (OF_QUADS)
            in[i] ^= (uint8_t)LEAST_BYTE;
    }
    if (OF_QUADS)
        interleave_quads(words, in);
    else
        interleave_pairs(words, in);
    UNROLLED(size_t i = 0; i < 4; i++) {
        if (!OF_QUADS)
            words[i] = (ivec)((pvec)words[i] - (int16_t)rows->zero_point);
        if (i * LANES < count)
            store(out + i * LANES, (vec)words[i]);
    }
}

/* It writes whole vectors, and so beyond the last word. */
static void interleave_words(int32_t *out, size_t pitch, const wn_byte_rows *shared) {
    const wn_byte_rows rows = *shared;
    bool dense = rows.channels == rows.in_stride && rows.channels == pitch;
    size_t count = dense ? rows.pixels * rows.channels : rows.channels;
    for (size_t pixel = 0; pixel < (dense ? 1 : rows.pixels); pixel++, out += pitch) {
        size_t i = 0;
        for (; i + BYTE_LANES <= count; i += BYTE_LANES)
            interleave_vector(out + i, &rows, pixel * rows.in_stride + i, BYTE_LANES);
        if (i < count)
            interleave_vector(out + i, &rows, pixel * rows.in_stride + i, count - i);
    }
}

INLINE void stage_vector(uint8_t *out, const uint8_t *in, size_t count, uint8_t zero_point) {
    bvec x = load_bytes_up_to(in, count);
    pvec wide[2];
    if (OF_QUADS) {
        store_bytes_up_to(out, x ^ (uint8_t)LEAST_BYTE, count);
        return;
    }
    widen_halves(wide, x);
    UNROLLED(size_t i = 0; i < 2; i++)
    if (2 * count > i * BYTE_LANES)
        store_bytes_up_to(out + i * BYTE_LANES, (bvec)(wide[i] - (int16_t)zero_point),
                          2 * count - i * BYTE_LANES);
}

static void stage_words(void *out, const uint8_t *in, size_t rows, size_t columns, size_t in_stride,
                        uint8_t zero_point) {
    if (columns == in_stride) {
        columns *= rows;
        rows = 1;
    }
    for (size_t row = 0; row < rows; row++, in += in_stride) {
        uint8_t *to = (uint8_t *)out + row * columns * ELEMENT_BYTES;
        size_t i = 0;
        for (; i + BYTE_LANES <= columns; i += BYTE_LANES)
            stage_vector(to + i * ELEMENT_BYTES, in + i, BYTE_LANES, zero_point);
        if (i < columns)
            stage_vector(to + i * ELEMENT_BYTES, in + i, columns - i, zero_point);
    }
}

#define WORD_KERNELS(slide)                                                                        \
    { multiply_integers, word_depthwise, interleave_words, slide, stage_words }

#endif
