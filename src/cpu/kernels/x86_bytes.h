/* The vectors of bytes for both widths of x86. X86(name) is an intrinsic of that width, and `xvec`
 * its integer type. They pack and unpack within blocks of 16 bytes, so words change blocks too. */
#ifndef WN_CPU_KERNELS_X86_BYTES_H
#define WN_CPU_KERNELS_X86_BYTES_H

#include "cpu/kernels/byte_vector.h"

INLINE xvec permute_words(xvec x, ivec order) {
    return (xvec)permute((vec)x, order);
}

/* The order that sees the words as a matrix with so many rows, and transposes it. */
INLINE ivec transposing(int rows) {
    ivec order;
    UNROLLED(int lane = 0; lane < LANES; lane++)
    order[lane] = lane % rows * (LANES / rows) + lane / rows;
    return order;
}

INLINE bvec pack_in_blocks(ivec a, ivec b, ivec c, ivec d) {
    return (bvec)X86(packus_epi16)(X86(packs_epi32)((xvec)a, (xvec)b),
                                   X86(packs_epi32)((xvec)c, (xvec)d));
}

INLINE bvec pack_bytes(ivec a, ivec b, ivec c, ivec d) {
    return (bvec)permute_words((xvec)pack_in_blocks(a, b, c, d), transposing(LANES / 4));
}

INLINE void interleave_in_blocks(ivec out[4], const bvec in[4]) {
    xvec half[4];
    UNROLLED(int i = 0; i < 4; i += 2) {
        half[i] = X86(unpacklo_epi8)((xvec)in[i], (xvec)in[i + 1]);
        half[i + 1] = X86(unpackhi_epi8)((xvec)in[i], (xvec)in[i + 1]);
    }
    UNROLLED(size_t i = 0; i < 2; i++) {
        out[2 * i] = (ivec)X86(unpacklo_epi16)(half[i], half[i + 2]);
        out[2 * i + 1] = (ivec)X86(unpackhi_epi16)(half[i], half[i + 2]);
    }
}

INLINE void interleave_quads(ivec out[4], const bvec in[4]) {
    bvec spread[4];
    UNROLLED(int i = 0; i < 4; i++)
    spread[i] = (bvec)permute_words((xvec)in[i], transposing(4));
    interleave_in_blocks(out, spread);
}

INLINE void interleave_pairs(ivec out[4], const bvec in[2]) {
    xvec first = permute_words((xvec)in[0], transposing(4)), zero = {0};
    xvec second = permute_words((xvec)in[1], transposing(4));
    xvec half[2] = {X86(unpacklo_epi8)(first, second), X86(unpackhi_epi8)(first, second)};
    UNROLLED(size_t i = 0; i < 2; i++) {
        out[2 * i] = (ivec)X86(unpacklo_epi8)(half[i], zero);
        out[2 * i + 1] = (ivec)X86(unpackhi_epi8)(half[i], zero);
    }
}

INLINE void widen_halves(pvec out[2], bvec x) {
    UNROLLED(size_t i = 0; i < 2; i++) {
        half_xvec half;
        memcpy(&half, (const uint8_t *)&x + i * sizeof half, sizeof half);
        out[i] = (pvec)X86(cvtepu8_epi16)(half);
    }
}

INLINE bvec lesser_bytes(bvec a, bvec b) {
    return (bvec)X86(min_epu8)((xvec)a, (xvec)b);
}

INLINE bvec greater_bytes(bvec a, bvec b) {
    return (bvec)X86(max_epu8)((xvec)a, (xvec)b);
}

INLINE ivec lesser_words(ivec a, ivec b) {
    return (ivec)X86(min_epi32)((xvec)a, (xvec)b);
}

INLINE ivec greater_words(ivec a, ivec b) {
    return (ivec)X86(max_epi32)((xvec)a, (xvec)b);
}

INLINE ivec dot_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)X86(add_epi32)((xvec)sum, X86(madd_epi16)((xvec)a, (xvec)b));
}

#ifndef __AVX512VBMI__
/* A shuffle looks up 16 entries, and gives zero for a negative index. So each row of the table is
 * held as its change from the row before, and a byte collects the changes up to its own row. */
typedef struct {
    xvec changes[2][8];
} held_table;

INLINE xvec repeat_block(__m128i block);

INLINE void hold_table(held_table *held, const uint8_t table[256]) {
    UNROLLED(size_t i = 0; i < 16; i++) {
        const __m128i *row = (const __m128i *)table + i;
        __m128i before = i % 8 ? _mm_loadu_si128(row - 1) : _mm_setzero_si128();
        held->changes[i / 8][i % 8] = repeat_block(_mm_xor_si128(_mm_loadu_si128(row), before));
    }
}

INLINE bvec looked_up(const held_table *table, bvec x) {
    xvec result = {0};
    UNROLLED(int half = 0; half < 2; half++) {
        xvec index = (xvec)(half ? x ^ 128 : x);
        UNROLLED(int row = 0; row < 8; row++, index = X86(subs_epi8)(index, X86(set1_epi8)(16)))
        result ^= X86(shuffle_epi8)(table->changes[half][row], index);
    }
    return (bvec)result;
}
#endif

#endif
