/* The Wave's floating-point formats, as its simulator shows them. Each number is held in a float.
 */
#ifndef WN_TESTS_MODEL_NUMBERS_H
#define WN_TESTS_MODEL_NUMBERS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define SMALLEST 0x1p-14f
#define LARGEST 65504.0f

/* Bits after the point: of FP16, and of the format that the TP engine computes in. */
enum { HALF_BITS = 10, TP_BITS = 15 };

/* To nearest with ties to even, and with no limit to the exponent. */
static inline float rounded(double number, int bits) {
    uint64_t word = 0, unit = UINT64_C(1) << (52 - bits);
    memcpy(&word, &number, sizeof word);
    word = (word + unit / 2 - !(word & unit)) & ~(unit - 1);
    memcpy(&number, &word, sizeof word);
    return (float)number;
}

/* There are no subnormals. */
static inline float flushed(float number) {
    return fabsf(number) < SMALLEST ? copysignf(0, number) : number;
}

/* A result of the NN engine. */
static inline float to_half(float number) {
    number = flushed(rounded(number, HALF_BITS));
    return fabsf(number) > LARGEST ? copysignf(INFINITY, number) : number;
}

/* A result of the TP engine, which never overflows. */
static inline float to_finite_half(double number) {
    float half = to_half(rounded(number, TP_BITS));
    return isinf(half) ? copysignf(LARGEST, half) : half;
}

#endif
