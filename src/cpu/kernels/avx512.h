/* The vectors of AVX-512: 32 registers of 16 floats. */
#ifndef WN_CPU_KERNELS_AVX512_H
#define WN_CPU_KERNELS_AVX512_H

#include <immintrin.h>

#define LANES 16
#define TILE_VECTORS 4
#define TILE_SUMS 24
#define VECTOR_REGISTER "+v"
#define X86(name) _mm512_##name
typedef __m512i xvec;
typedef __m256i half_xvec;
#include "cpu/kernels/x86_bytes.h"

INLINE vec splat(float x) {
    return _mm512_set1_ps(x);
}

INLINE vec mul_add(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec square_root(vec x) {
    return _mm512_sqrt_ps(x);
}

INLINE vec lesser(vec a, vec b) {
    return _mm512_min_ps(a, b);
}

INLINE vec greater(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

INLINE vec load_few(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
}

INLINE void store_few(float *to, vec x, size_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), x);
}

INLINE halves low_halves_of(ivec x) {
    return (halves)_mm512_cvtepi32_epi16((__m512i)x);
}

INLINE quarters low_bytes_of(ivec x) {
    return (quarters)_mm512_cvtepi32_epi8((__m512i)x);
}

INLINE ivec widen_bytes(quarters x) {
    return (ivec)_mm512_cvtepu8_epi32((__m128i)x);
}

INLINE bvec load_few_bytes(const uint8_t *from, size_t count) {
    return (bvec)_mm512_maskz_loadu_epi8(((uint64_t)1 << count) - 1, from);
}

INLINE void store_few_bytes(uint8_t *to, bvec x, size_t count) {
    _mm512_mask_storeu_epi8(to, ((uint64_t)1 << count) - 1, (xvec)x);
}

INLINE void store_few_of_quarter(uint8_t *to, quarters x, size_t count) {
    _mm_mask_storeu_epi8(to, (__mmask16)((1u << count) - 1), (__m128i)x);
}

INLINE vec permute(vec x, ivec order) {
    return _mm512_permutexvar_ps((xvec)order, x);
}

INLINE xvec repeat_block(__m128i block) {
    return _mm512_broadcast_i32x4(block);
}

#define SCALES_BY_POWERS

INLINE vec less_nearest_whole(vec x) {
    return _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

INLINE vec times_power_of_two(vec x, vec whole) {
    return _mm512_scalef_ps(x, whole);
}

#define LOOKS_UP_16

/* Only the low four bits of an index count. */
INLINE vec look_up_16(vec table, ivec indices) {
    return _mm512_permutexvar_ps((__m512i)indices, table);
}

/* Four rounds of interleaving the two halves of the rows. */
INLINE void transpose_square(vec rows[LANES]) {
    const ivec low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    UNROLLED(int round = 0; round < 4; round++) {
        vec next[LANES];
        UNROLLED(int i = 0; i < LANES; i++)
        next[i] = _mm512_permutex2var_ps(rows[i / 2], (__m512i)(low + i % 2 * 8), rows[i / 2 + 8]);
        UNROLLED(int i = 0; i < LANES; i++)
        rows[i] = next[i];
    }
}

#endif
