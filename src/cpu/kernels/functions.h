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

/* 1 + exp(factor * x). Where this is large enough to lose precision, its inverse is next to 0. */
INLINE vec one_plus_exponential(vec x, float factor) {
    vec twos = clamp(x * (factor * 1.44269504f), splat(-127), splat(128));
    vec biased = twos + (ROUNDER + 127), rest = twos - (biased - (ROUNDER + 127));
    vec part = POLYNOMIAL(rest, 1, 0.693146978f, 0.240222421f, 0.0555073374f, 0.00967151281f,
                          0.00132647272f);
    return mul_add((vec)((uvec)biased << 23), part, splat(1));
}

INLINE vec hyperbolic_tangent(vec x) {
    vec less_one = exponential_less_one(magnitude(x) * -2);
    return with_sign_of(less_one / (less_one + 2), x);
}

/* The polynomial is -log(erfc(x)) / x. */
INLINE vec error_function(vec x) {
    vec size = lesser(splat(4), magnitude(x));
    vec rate = POLYNOMIAL(size, 1.12837921f, 0.63661648f, 0.102814572f, -0.0193223129f,
                          0.00020674874f, 0.0012508555f, -0.000380631094f, 4.06495677e-05f);
    return with_sign_of(exponential_less_one(-size * rate), x);
}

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
    case WN_STAGE_SWISH: return x / one_plus_exponential(x, -stage->a);
    case WN_STAGE_ERF_GATE: return x * mul_add(error_function(x * a), b, c);
    case WN_STAGE_GELU_TANH:
        return x / one_plus_exponential(x * POLYNOMIAL(x * x, -1.59576912f, -0.0713548163f), 1);
    case WN_STAGE_GRID: return to_grid(stage, x / a);
    case WN_STAGE_LOOSE_GRID: return to_grid(stage, x * (1 / stage->a));
    case WN_STAGE_TANH: return hyperbolic_tangent(x * b) * a;
    case WN_STAGE_HARD_SIGMOID: return clamp(mul_add(x, a, b), zero, splat(1));
    case WN_STAGE_SIGMOID: return 1 / one_plus_exponential(x, -1);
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
