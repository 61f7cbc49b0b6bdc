/* Vectors of LANES floats. The file of an instruction set defines LANES and its tile sizes,
 * includes this, defines the functions that are only declared here, and includes the kernels. */
#ifndef WN_CPU_KERNELS_VECTOR_H
#define WN_CPU_KERNELS_VECTOR_H

#include <math.h>
#include <string.h>

#include "cpu/kernels/kernels.h"

/* A template: called with constants, it leaves no loop or test of them behind. Under sanitizers
 * that would take minutes to compile. */
#ifdef WN_SANITIZE
#define INLINE static __attribute__((noinline, unused))
#define UNROLLED for
#else
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("GCC unroll 24") for
#endif

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef int16_t halves __attribute__((vector_size(2 * LANES)));
typedef uint8_t quarters __attribute__((vector_size(LANES)));
typedef uint8_t bvec __attribute__((vector_size(4 * LANES)));
typedef int16_t pvec __attribute__((vector_size(4 * LANES)));

enum { BYTE_LANES = 4 * LANES };

INLINE vec splat(float x);
INLINE vec mul_add(vec a, vec b, vec c);
INLINE vec square_root(vec x);

/* Where `b` is NaN, so is the result. */
INLINE vec lesser(vec a, vec b);
INLINE vec greater(vec a, vec b);

/* Fewer than LANES floats; the other lanes read as zero. */
INLINE vec load_few(const float *from, size_t count);
INLINE void store_few(float *to, vec x, size_t count);

INLINE halves low_halves_of(ivec x);
INLINE quarters low_bytes_of(ivec x);

#if LANES == 4
INLINE halves low_halves_of(ivec x) {
    return __builtin_convertvector(x, halves);
}

INLINE quarters low_bytes_of(ivec x) {
    return __builtin_convertvector(x, quarters);
}

INLINE vec load_few(const float *from, size_t count) {
    return (vec){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0};
}

INLINE void store_few(float *to, vec x, size_t count) {
    UNROLLED(size_t lane = 0; lane < 3; lane++)
    if (lane < count)
        to[lane] = x[lane];
}
#endif

/* Lane i gets lane `order[i]`. What a negative index gives is not defined. */
INLINE vec permute(vec x, ivec order);

INLINE void transpose_square(vec rows[LANES]);

INLINE vec load(const void *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* Left to itself, the compiler loads a vector again for each use, and works out a whole table of
 * addresses ahead of a loop, for which it has no registers. These make it forget where from. */
#define FORGET_ADDRESS(pointer) __asm__("" : "+r"(pointer))

INLINE vec held(vec x) {
#ifdef VECTOR_REGISTER
    __asm__("" : VECTOR_REGISTER(x));
#endif
    return x;
}

/* Where instructions run in order, this stays where it is written, and is joined with no other. */
INLINE vec load_in_order(const void *from) {
#ifdef IN_ORDER
    typedef vec anywhere __attribute__((aligned(1), may_alias));
    return *(const volatile anywhere *)from;
#else
    return held(load(from));
#endif
}

INLINE void store(void *to, vec x) {
    memcpy(to, &x, sizeof x);
}

/* `count` may exceed LANES. */
INLINE vec load_up_to(const float *from, size_t count) {
    return count >= LANES ? load(from) : load_few(from, count);
}

INLINE void store_up_to(float *to, vec x, size_t count) {
    if (count >= LANES)
        store(to, x);
    else
        store_few(to, x, count);
}

INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec clamp(vec x, vec low, vec high) {
    return lesser(high, greater(low, x));
}

INLINE vec magnitude(vec x) {
    return (vec)((ivec)x & INT32_MAX);
}

INLINE vec with_sign_of(vec x, vec sign) {
    return (vec)(((ivec)x & INT32_MAX) | ((ivec)sign & INT32_MIN));
}

/* Adding this to a float below 2^22 rounds it, and leaves the integer in the low bits. */
#define ROUNDER 0x1.8p23f

INLINE float sum_lanes(vec x) {
    float sum = 0;
    UNROLLED(int lane = 0; lane < LANES; lane += 2)
    sum += x[lane] + x[lane + 1];
    return sum;
}

INLINE size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

#endif
