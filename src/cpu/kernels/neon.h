/* The vectors of 64-bit Arm: 32 registers of 4 floats. */
#ifndef WN_CPU_KERNELS_NEON_H
#define WN_CPU_KERNELS_NEON_H

#include <arm_neon.h>

#define LANES 4
#define TILE_VECTORS 4
#define TILE_SUMS 24
#define IN_ORDER
#define LEAST_BYTE INT8_MIN
#include "cpu/kernels/byte_vector.h"

/* An instruction must spell out its lane. */
#define FOR_LANE(lane, DO)                                                                         \
    switch (lane) {                                                                                \
    case 0: DO(0); break;                                                                          \
    case 1: DO(1); break;                                                                          \
    case 2: DO(2); break;                                                                          \
    default: DO(3); break;                                                                         \
    }

INLINE vec splat(float x) {
    return (vec)vdupq_n_f32(x);
}

INLINE vec mul_add(vec a, vec b, vec c) {
    return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

INLINE vec square_root(vec x) {
    return (vec)vsqrtq_f32((float32x4_t)x);
}

INLINE vec lesser(vec a, vec b) {
    return (vec)vminq_f32((float32x4_t)a, (float32x4_t)b);
}

INLINE vec greater(vec a, vec b) {
    return (vec)vmaxq_f32((float32x4_t)a, (float32x4_t)b);
}

INLINE vec permute(vec x, ivec order) {
    return (vec)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)((uvec)order * 0x04040404 + 0x03020100));
}

INLINE void transpose_square(vec rows[LANES]) {
    for (int round = 0; round < 2; round++) {
        float32x4x2_t even = vzipq_f32((float32x4_t)rows[0], (float32x4_t)rows[2]);
        float32x4x2_t odd = vzipq_f32((float32x4_t)rows[1], (float32x4_t)rows[3]);
        UNROLLED(int i = 0; i < 2; i++) {
            rows[i] = (vec)even.val[i];
            rows[i + 2] = (vec)odd.val[i];
        }
    }
}

INLINE ivec widen_bytes(quarters x) {
    return __builtin_convertvector(x, ivec);
}

INLINE bvec pack_bytes(ivec a, ivec b, ivec c, ivec d) {
    int16x8_t low = vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32((int32x4_t)c), (int32x4_t)d);
    return (bvec)vqmovun_high_s16(vqmovun_s16(low), high);
}

INLINE void interleave_quads(ivec out[4], const bvec in[4]) {
    uint8x16x2_t first = vzipq_u8((uint8x16_t)in[0], (uint8x16_t)in[1]);
    uint8x16x2_t second = vzipq_u8((uint8x16_t)in[2], (uint8x16_t)in[3]);
    UNROLLED(size_t i = 0; i < 2; i++) {
        uint16x8x2_t words = vzipq_u16((uint16x8_t)first.val[i], (uint16x8_t)second.val[i]);
        out[2 * i] = (ivec)words.val[0];
        out[2 * i + 1] = (ivec)words.val[1];
    }
}

INLINE void widen_halves(pvec out[2], bvec x) {
    out[0] = (pvec)vmovl_u8(vget_low_u8((uint8x16_t)x));
    out[1] = (pvec)vmovl_high_u8((uint8x16_t)x);
}

INLINE void interleave_pairs(ivec out[4], const bvec in[2]) {
    uint32x4x2_t words = vzipq_u32((uint32x4_t)in[0], (uint32x4_t)in[1]);
    UNROLLED(size_t i = 0; i < 2; i++) {
        pvec wide[2];
        widen_halves(wide, (bvec)words.val[i]);
        out[2 * i] = (ivec)wide[0];
        out[2 * i + 1] = (ivec)wide[1];
    }
}

INLINE bvec lesser_bytes(bvec a, bvec b) {
    return (bvec)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
}

INLINE bvec greater_bytes(bvec a, bvec b) {
    return (bvec)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}

INLINE ivec lesser_words(ivec a, ivec b) {
    return (ivec)vminq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE ivec greater_words(ivec a, ivec b) {
    return (ivec)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

#endif
