/* The products of bytes for Arm processors with `sdot`, such as the Cortex-A55. */
#include "cpu/kernels/kernels.h"

#ifdef __aarch64__
#define OF_QUADS true
#include "cpu/kernels/neon.h"

INLINE ivec dot_words(ivec sum, ivec a, ivec b) {
    return (ivec)vdotq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
}

#define WORD_PARTS 1
INLINE ivec multiply_part(ivec sum, ivec a, int lane, int part, ivec b) {
    (void)part;
#define DOT(i) __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #i "]" : "+w"(sum) : "w"(b), "w"(a))
    FOR_LANE(lane, DOT);
    return sum;
}

#include "cpu/kernels/sliding.h"
#include "cpu/kernels/words.h"

const wn_word_kernels wn_quads_neon_dot = WORD_KERNELS(slide_square);
#endif
