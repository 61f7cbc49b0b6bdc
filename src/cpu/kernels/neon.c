/* The kernels for any 64-bit Arm processor. */
#include "cpu/kernels/kernels.h"

#ifdef __aarch64__
#define KERNELS wn_kernels_neon
#define PAIRS_APART true
#include "cpu/kernels/neon.h"

INLINE ivec dot_pairs(ivec sum, ivec a, ivec b) {
    int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (ivec)vmlal_high_s16(vmlal_s16((int32x4_t)sum, vget_low_s16(x), vget_low_s16(y)), x, y);
}

/* A lane of int16 must come from one of the first 16 registers. */
#define WORD_PARTS 2
INLINE ivec multiply_part(ivec sum, ivec a, int lane, int part, ivec b) {
#define FIRST(i)                                                                                   \
    __asm__ volatile("smlal %0.4s, %1.4h, %2.h[2 * " #i "]" : "+w"(sum) : "w"(b), "x"(a))
#define SECOND(i)                                                                                  \
    __asm__ volatile("smlal2 %0.4s, %1.8h, %2.h[2 * " #i " + 1]" : "+w"(sum) : "w"(b), "x"(a))
    if (part == 0) {
        FOR_LANE(lane, FIRST);
    } else {
        FOR_LANE(lane, SECOND);
    }
    return sum;
}

typedef struct {
    uint8x16x4_t parts[4];
} held_table;

INLINE void hold_table(held_table *held, const uint8_t table[256]) {
    UNROLLED(size_t i = 0; i < 16; i++)
    held->parts[i / 4].val[i % 4] = vld1q_u8(table + 16 * i);
}

/* An index beyond a part leaves the lane as it is. */
INLINE bvec looked_up(const held_table *table, bvec x) {
    uint8x16_t result = vqtbl4q_u8(table->parts[0], (uint8x16_t)x);
    UNROLLED(size_t i = 1; i < 4; i++)
    result = vqtbx4q_u8(result, table->parts[i], (uint8x16_t)(x ^ (uint8_t)(64 * i)));
    return (bvec)result;
}

#include "cpu/kernels/table.h"
#endif
