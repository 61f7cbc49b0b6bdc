/* Between floats and small integers. */
#ifndef WN_CPU_KERNELS_BYTES_H
#define WN_CPU_KERNELS_BYTES_H

#include "cpu/kernels/requantise.h"

INLINE void store_halves(int16_t *out, vec x, size_t count) {
    halves narrow = low_halves_of((ivec)(x + ROUNDER));
    memcpy(out, &narrow, count * sizeof *out);
}

static void to_pairs(void *out, const float *in, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store_halves((int16_t *)out + i, load(in + i), LANES);
    if (i < count)
        store_halves((int16_t *)out + i, load_few(in + i, count - i), count - i);
}

/* NaN becomes the least byte. */
INLINE ivec to_steps(vec x, wn_byte_scale scale) {
    vec low = splat((float)((scale.is_signed ? INT8_MIN : 0) - scale.zero_point));
    x /= scale.scale;
    return (ivec)(lesser(low + UINT8_MAX, choose(x > low, x, low)) + ROUNDER) + scale.zero_point;
}

static void quantise(uint8_t *out, const float *in, size_t count, wn_byte_scale scale) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store_quarter(out + i, low_bytes_of(to_steps(load(in + i), scale)), LANES);
    if (i < count)
        store_quarter(out + i, low_bytes_of(to_steps(load_few(in + i, count - i), scale)),
                      count - i);
}

/* Flipping the top bit of a signed byte adds 128 to it, and makes it unsigned. */
static void dequantise(float *out, const uint8_t *in, size_t count, wn_byte_scale scale) {
    int32_t flip = scale.is_signed ? 128 : 0, zero = scale.zero_point + flip;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(out + i, __builtin_convertvector((load_widened(in + i, LANES) ^ flip) - zero, vec) *
                           scale.scale);
    for (; i < count; i++)
        out[i] = (float)((in[i] ^ flip) - zero) * scale.scale;
}

/* The floats are whole numbers, or have few places; with no factor they round as they are. */
INLINE ivec rounded_steps(vec x, double multiplier) {
    if (multiplier == 1)
        return (ivec)(x + ROUNDER) - (ivec)splat(ROUNDER);
    reals both = reals_of_floats(x);
    return round_quotients(both.even * multiplier, both.odd * multiplier);
}

INLINE void round_vector(uint8_t *out, const float *in, size_t count, double multiplier,
                         int32_t zero_point) {
    ivec steps[4] = {0};
    UNROLLED(size_t i = 0; i < 4; i++)
    if (i * LANES < count)
        steps[i] =
            rounded_steps(load_up_to(in + i * LANES, count - i * LANES), multiplier) + zero_point;
    store_bytes_up_to(out, pack_bytes(steps[0], steps[1], steps[2], steps[3]), count);
}

static void round_steps(uint8_t *out, const float *in, size_t count, double multiplier,
                        int32_t zero_point) {
    size_t i = 0;
    for (; multiplier == 1 && i + BYTE_LANES <= count; i += BYTE_LANES)
        round_vector(out + i, in + i, BYTE_LANES, 1, zero_point);
    for (; i < count; i += BYTE_LANES)
        round_vector(out + i, in + i, count - i, multiplier, zero_point);
}

#endif
