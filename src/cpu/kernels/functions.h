/* Functions of one vector. The polynomials are minimax fits, good to a few units in the last
 * place. */
#ifndef WN_CPU_KERNELS_FUNCTIONS_H
#define WN_CPU_KERNELS_FUNCTIONS_H

#include "cpu/kernels/vector.h"

#define POLYNOMIAL(x, ...)                                                                         \
    polynomial(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

/* The constant term comes first. */
INLINE vec polynomial(vec x, const float *terms, size_t count) {
    vec sum = splat(terms[count - 1]);
    UNROLLED(size_t i = count - 1; i > 0; i--)
    sum = mul_add(sum, x, splat(terms[i - 1]));
    return sum;
}

/* exp(x) = power * exp(rest), where the power is one of two: 0 and infinity at the ends. */
typedef struct {
    vec power, rest;
} exponent;

INLINE exponent split_exponent(vec x) {
    x = clamp(x, splat(-88), splat(89));
    vec biased = mul_add(x, splat(1.44269504f), splat(ROUNDER + 127));
    vec whole = biased - (ROUNDER + 127);
    vec rest = mul_add(whole, splat(-0.693359375f), x); /* ln 2 in two parts, the first exact */
    return (exponent){(vec)((uvec)biased << 23), mul_add(whole, splat(2.12194440e-4f), rest)};
}

INLINE vec small_exponential(vec x) {
    return POLYNOMIAL(x, 1, 1, 0.499992314f, 0.166671146f, 0.041890168f, 0.00831252886f);
}

INLINE vec exponential(vec x) {
    exponent e = split_exponent(x);
    return e.power * small_exponential(e.rest);
}

/* exp(x) - 1 for x <= 0, which keeps its precision near zero. */
INLINE vec exponential_less_one(vec x) {
    exponent e = split_exponent(x);
    vec part =
        POLYNOMIAL(e.rest, 1, 0.5f, 0.16666543f, 0.041666282f, 0.00836658538f, 0.00139464512f);
    return mul_add(e.power * e.rest, part, e.power - 1);
}

INLINE vec two_to_the_small(vec x) {
    return POLYNOMIAL(x, 1, 0.693146978f, 0.240222421f, 0.0555073374f, 0.00967151281f,
                      0.00132647272f);
}

/* 2^x for x <= 0, and 1 + 2^x for any. An exponential that is made of them inherits the rounding of
 * x, so it loses precision where it, or its inverse, is next to 0. */
#ifdef SCALES_BY_POWERS
INLINE vec two_to_the(vec x) {
    vec rest = less_nearest_whole(x);
    return times_power_of_two(two_to_the_small(rest), x - rest);
}

INLINE vec one_plus_two_to_the(vec x) {
    return two_to_the(x) + 1;
}
#else
INLINE exponent split_twos(vec x) {
    vec biased = x + (ROUNDER + 127);
    return (exponent){(vec)((uvec)biased << 23), x - (biased - (ROUNDER + 127))};
}

INLINE vec two_to_the(vec x) {
    exponent e = split_twos(greater(splat(-127), x));
    return e.power * two_to_the_small(e.rest);
}

INLINE vec one_plus_two_to_the(vec x) {
    exponent e = split_twos(clamp(x, splat(-127), splat(128)));
    return mul_add(e.power, two_to_the_small(e.rest), splat(1));
}
#endif

#define LOG2_E 1.44269504f

INLINE vec hyperbolic_tangent(vec x) {
    vec less_one = exponential_less_one(magnitude(x) * -2);
    return with_sign_of(less_one / (less_one + 2), x);
}

#ifdef LOOKS_UP_16
/* With |x| counted in steps of 1 / 3.75, each whole number has a polynomial in what is left. The
 * table has a row for each term. */
INLINE vec error_function(vec x) {
    static const vec terms[] = {
        {0, 0.29391825f, 0.54929924f, 0.74210095f, 0.868572f, 0.94065356f, 0.9763484f, 0.9917061f,
         0.997447f, 0.9993115f, 0.9998376f, 0.9999665f, 0.999994f, 0.99999905f, 0.9999999f, 1},
        {0.30090111f, 0.28024676f, 0.22640768f, 0.15866289f, 0.09644799f, 0.050856296f,
         0.023261081f, 0.009228875f, 0.0031761522f, 9.48173e-4f, 2.4553176e-4f, 5.515205e-5f,
         1.074607e-5f, 1.8162344e-6f, 2.6627393e-7f, 0},
        {3.1438137e-8f, -0.019928137f, -0.032200057f, -0.033847712f, -0.027434498f, -0.018082477f,
         -0.009925148f, -0.004593515f, -0.0018069422f, -6.071309e-4f, -1.7487115e-4f,
         -4.2952233e-5f, -9.257764e-6f, -1.5509793e-6f, -4.2750972e-7f, 0},
        {-0.0071328618f, -0.005698043f, -0.0023136856f, 0.0010529524f, 0.002916078f, 0.0030806768f,
         0.0022716916f, 0.0013057716f, 6.0999795e-4f, 2.3643805e-4f, 7.6949895e-5f, 2.1187545e-5f,
         4.960883e-6f, 9.913496e-7f, 1.6953346e-7f, 0},
        {1.7642857e-6f, 6.693311e-4f, 9.2276384e-4f, 6.8690046e-4f, 2.3787409e-4f, -1.1618962e-4f,
         -2.4656267e-4f, -2.1700187e-4f, -1.3065223e-4f, -6.0606053e-5f, -2.2549048e-5f,
         -7.958113e-6f, -1.6499548e-6f, -8.3704083e-7f, 4.395703e-7f, 0},
        {1.4931413e-4f, 1.017397e-4f, -3.0904828e-6f, -8.055145e-5f, -8.849426e-5f, -4.878274e-5f,
         -6.155097e-6f, 1.4960152e-5f, 1.6648586e-5f, 1.0652259e-5f, 4.99241e-6f, 1.8405634e-6f,
         5.512163e-7f, 1.3649674e-7f, 2.8257688e-8f, 0}};
    vec steps = lesser(splat(15), magnitude(x) * 3.75f), rest = less_nearest_whole(steps);
    ivec piece = (ivec)(steps + ROUNDER);
    size_t count = sizeof terms / sizeof *terms;
    vec sum = look_up_16(terms[count - 1], piece);
    UNROLLED(size_t i = count - 1; i > 0; i--)
    sum = mul_add(sum, rest, look_up_16(terms[i - 1], piece));
    return with_sign_of(sum, x);
}

INLINE vec rough_error_function(vec x) {
    return error_function(x);
}
#else
/* The polynomial is -log(erfc(x)) / x. */
INLINE vec error_function(vec x) {
    vec size = lesser(splat(4), magnitude(x));
    vec rate = POLYNOMIAL(size, 1.12837921f, 0.63661648f, 0.102814572f, -0.0193223129f,
                          0.00020674874f, 0.0012508555f, -0.000380631094f, 4.06495677e-05f);
    return with_sign_of(exponential_less_one(-size * rate), x);
}

/* The same to 1e-7 of 1, and not of itself, which is enough where a number is added to it. The
 * polynomial is log2(erfc(x)) / x. */
INLINE vec rough_error_function(vec x) {
    vec size = lesser(splat(4), magnitude(x));
    vec rate = POLYNOMIAL(size, -1.62790859f, -0.918416381f, -0.148481622f, 0.0282536857f,
                          -0.000774635875f, -0.00148943777f, 0.000445506448f, -4.53584507e-05f);
    return with_sign_of(1 - two_to_the(size * rate), x);
}
#endif

/* log(1 + t) for t = exp(-|x|) is 2 atanh(t / (2 + t)), whose series converges quickly. */
INLINE vec softplus(vec x) {
    vec t = exponential(-magnitude(x)), s = t / (t + 2);
    vec series = POLYNOMIAL(s * s, 2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9, 2.f / 11, 2.f / 13);
    return mul_add(s, series, greater((vec){0}, x));
}

/* x is a power of two times a fraction near 1, whose logarithm is 2 atanh((f - 1) / (f + 1)). */
INLINE vec logarithm_of(vec x) {
    ivec twos = (ivec)((uvec)x - (uvec)splat((float)M_SQRT1_2)) >> 23;
    vec fraction = (vec)((uvec)x - ((uvec)twos << 23)), s = (fraction - 1) / (fraction + 1);
    vec series = s * POLYNOMIAL(s * s, 2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9);
    vec result = mul_add(__builtin_convertvector(twos, vec), splat((float)M_LN2), series);
    result = choose(x > 0, result, choose(x == 0, splat(-INFINITY), splat(NAN)));
    return choose(x == INFINITY, x, result);
}

INLINE vec to_grid(const wn_cpu_stage *stage, vec steps) {
    return (clamp(steps, splat(stage->b), splat(stage->c)) + ROUNDER - ROUNDER) * stage->a;
}

INLINE vec apply_stage(wn_stage_kind kind, const wn_cpu_stage *stage, vec x) {
    vec a = splat(stage->a), b = splat(stage->b), c = splat(stage->c), zero = {0};
    switch (kind) {
    case WN_STAGE_CLAMP: return clamp(x, a, b);
    case WN_STAGE_AFFINE: return mul_add(x, a, b);
    case WN_STAGE_DIVIDE: return x / a;
    case WN_STAGE_LEAKY: return choose(x < 0, x * a, x);
    case WN_STAGE_HARD_GATE: return x * clamp(mul_add(x, a, b), c, splat(stage->d));
    case WN_STAGE_SWISH: return x / one_plus_two_to_the(x * (a * -LOG2_E));
    case WN_STAGE_ERF_GATE: return x * mul_add(rough_error_function(x * a), b, c);
    case WN_STAGE_GELU_TANH:
        return x * c / one_plus_two_to_the(x * mul_add(x * x, b * -LOG2_E, a * -LOG2_E));
    case WN_STAGE_GRID: return to_grid(stage, x / a);
    case WN_STAGE_LOOSE_GRID: return to_grid(stage, x * (1 / stage->a));
    case WN_STAGE_TANH: return hyperbolic_tangent(x * b) * a;
    case WN_STAGE_HARD_SIGMOID: return clamp(mul_add(x, a, b), zero, splat(1));
    case WN_STAGE_SIGMOID: return 1 / one_plus_two_to_the(x * -LOG2_E);
    case WN_STAGE_ERF: return error_function(x);
    case WN_STAGE_EXP: return exponential(x);
    case WN_STAGE_LOG: return logarithm_of(x);
    case WN_STAGE_SQRT: return square_root(x);
    case WN_STAGE_SQUARE: return x * x;
    case WN_STAGE_ABS: return magnitude(x);
    case WN_STAGE_ELU: return choose(x < 0, exponential_less_one(x) * a, x);
    case WN_STAGE_THRESHOLD: return choose(x > a, x, zero);
    case WN_STAGE_SOFTSIGN: return x / (magnitude(x) + 1);
    case WN_STAGE_SOFTPLUS: break;
    }
    return softplus(x);
}

/* clang-format off */
#define EACH_STAGE_KIND(DO)                                                                        \
    DO(WN_STAGE_CLAMP) DO(WN_STAGE_AFFINE) DO(WN_STAGE_DIVIDE) DO(WN_STAGE_LEAKY)                  \
    DO(WN_STAGE_HARD_GATE) DO(WN_STAGE_SWISH) DO(WN_STAGE_ERF_GATE) DO(WN_STAGE_GELU_TANH)         \
    DO(WN_STAGE_GRID) DO(WN_STAGE_LOOSE_GRID) DO(WN_STAGE_TANH) DO(WN_STAGE_SIGMOID)               \
    DO(WN_STAGE_ERF) DO(WN_STAGE_EXP) DO(WN_STAGE_SQRT) DO(WN_STAGE_SQUARE) DO(WN_STAGE_ABS)       \
    DO(WN_STAGE_ELU) DO(WN_STAGE_THRESHOLD) DO(WN_STAGE_SOFTSIGN) DO(WN_STAGE_SOFTPLUS)       \
    DO(WN_STAGE_HARD_SIGMOID) DO(WN_STAGE_LOG)
/* clang-format on */

static __attribute__((noinline)) vec apply_any_stage(const wn_cpu_stage *stage, vec x) {
    return apply_stage(stage->kind, stage, x);
}

#endif
