/* The vectors of AVX2: 16 registers of 8 floats. */
#ifndef WN_CPU_KERNELS_AVX2_H
#define WN_CPU_KERNELS_AVX2_H

#include <immintrin.h>

#define LANES 8
#define TILE_VECTORS 3
#define TILE_SUMS 12
#define VECTOR_REGISTER "+x"
#define X86(name) _mm256_##name
typedef __m256i xvec;
typedef __m128i half_xvec;
#include "cpu/kernels/x86_bytes.h"

INLINE vec splat(float x) {
    return _mm256_set1_ps(x);
}

INLINE vec mul_add(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec square_root(vec x) {
    return _mm256_sqrt_ps(x);
}

INLINE vec lesser(vec a, vec b) {
    return _mm256_min_ps(a, b);
}

INLINE vec greater(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

INLINE vec load_few(const float *from, size_t count) {
    return _mm256_maskload_ps(from, (__m256i)((ivec){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count));
}

/* Masked stores are microcoded on AMD's processors. */
INLINE void store_few(float *to, vec x, size_t count) {
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(x, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), (__m128i)rest);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + count - 1, rest);
}

INLINE halves low_halves_of(ivec x) {
    __m256i low = (__m256i)(x & UINT16_MAX);
    return (halves)_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

INLINE quarters low_bytes_of(ivec x) {
    __m128i low = (__m128i)low_halves_of(x & UINT8_MAX);
    return (quarters)_mm_cvtsi128_si64(_mm_packus_epi16(low, low));
}

INLINE void transpose_square(vec rows[LANES]) {
    vec pairs[LANES], quads[LANES];
    UNROLLED(int i = 0; i < LANES; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLLED(int i = 0; i < LANES; i += 2) {
        int from = (i & 4) + (i & 2) / 2;
        quads[i] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0xee);
    }
    UNROLLED(int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

INLINE ivec widen_bytes(quarters x) {
    return (ivec)_mm256_cvtepu8_epi32(_mm_loadu_si64(&x));
}

INLINE vec permute(vec x, ivec order) {
    return _mm256_permutevar8x32_ps(x, (xvec)order);
}

INLINE xvec repeat_block(__m128i block) {
    return _mm256_broadcastsi128_si256(block);
}

#endif
