/* From integers and reals to bytes, rounded once. */
#ifndef WN_CPU_KERNELS_REQUANTISE_H
#define WN_CPU_KERNELS_REQUANTISE_H

#include "cpu/kernels/byte_vector.h"

typedef double dvec __attribute__((vector_size(4 * LANES)));
typedef uint64_t lvec __attribute__((vector_size(4 * LANES)));

/* The even and the odd lanes of a vector, in doubles. */
typedef struct {
    dvec even, odd;
} reals;

/* Each lane less `zero`. An integer that stands in the low bits of 2^52 is added to that. */
INLINE reals reals_of(uvec x, double zero) {
    const uint64_t power = (uint64_t)(1023 + 52) << 52;
    return (reals){(dvec)(((lvec)x & UINT32_MAX) | power) - (0x1p52 + zero),
                   (dvec)((lvec)x >> 32 | power) - (0x1p52 + zero)};
}

INLINE reals signed_reals_of(ivec x) {
    return reals_of((uvec)(x ^ INT32_MIN), 0x1p31);
}

INLINE reals reals_of_floats(vec x) {
    double even[LANES / 2], odd[LANES / 2];
    UNROLLED(size_t i = 0; i < LANES / 2; i++) {
        even[i] = x[2 * i];
        odd[i] = x[2 * i + 1];
    }
    return (reals){(dvec)load(even), (dvec)load(odd)};
}

/* Below 2^31. */
INLINE ivec round_reals(dvec even, dvec odd) {
    return (ivec)(((lvec)(even + 0x1.8p52) & UINT32_MAX) | (lvec)(odd + 0x1.8p52) << 32);
}

/* A quotient of scales is inexact, and may leave a tie a few last places off. The first sum drops
 * those: what is no tie is much further from one. */
INLINE ivec round_quotients(dvec even, dvec odd) {
    const double coarse = 0x1.8p12, rest = 0x1.8p52 - coarse;
    return (ivec)(((lvec)(even + coarse + rest) & UINT32_MAX) | (lvec)(odd + coarse + rest) << 32);
}

/* A tile of sums. Its first `live_rows` rows exist, and only their last vector may be short. */
typedef struct {
    size_t rows, vectors, live_rows, last_width;
} byte_tile;

INLINE dvec within_words(dvec x) {
    lvec vast = (lvec)((dvec)((lvec)x & INT64_MAX) > 0x1p30), most = (lvec)((dvec){0} + 0x1p30);
    return (dvec)(((lvec)x & ~(vast & INT64_MAX)) | (vast & most));
}

static __attribute__((noinline, unused)) void
scale_in_doubles(ivec *sums, size_t rows, size_t vectors, const wn_byte_sink *sink, size_t column) {
    for (size_t v = 0; v < vectors; v++, column += LANES) {
        reals bias = signed_reals_of((ivec)load(sink->late_bias + column));
        reals by = reals_of_floats(load(sink->multipliers + column));
        for (ivec *sum = sums + v; sum < sums + rows * vectors; sum += vectors) {
            reals x = signed_reals_of(*sum);
            *sum = round_reals(within_words((x.even + bias.even) * by.even),
                               within_words((x.odd + bias.odd) * by.odd)) +
                   sink->zero_point;
        }
    }
}

/* The multiply-add rounds the exact product, and leaves the integer in the low bits. */
INLINE void scale_tile(byte_tile tile, ivec *steps, const vec *sums, const wn_byte_sink *sink,
                       size_t column) {
    size_t count = tile.rows * tile.vectors;
    if (__builtin_expect(sink->late_bias != NULL, 0)) {
        ivec spilled[TILE_SUMS];
        UNROLLED(size_t i = 0; i < count; i++)
        spilled[i] = (ivec)sums[i];
        scale_in_doubles(spilled, tile.rows, tile.vectors, sink, column);
        UNROLLED(size_t i = 0; i < count; i++)
        steps[i] = spilled[i];
        return;
    }
    ivec offset = (ivec)splat(ROUNDER) - sink->zero_point;
    UNROLLED(size_t i = 0; i < count; i++)
    steps[i] =
        (ivec)mul_add(__builtin_convertvector((ivec)sums[i], vec),
                      load(sink->multipliers + column + i % tile.vectors * LANES), splat(ROUNDER)) -
        offset;
}

/* The tile's rows go to `out`, `step` apart. */
INLINE void requantise(byte_tile tile, const vec *sums, const wn_byte_sink *sink, size_t column,
                       uint8_t *out, size_t step) {
    size_t count = tile.rows * tile.vectors;
    ivec steps[TILE_SUMS];
    bvec packed[TILE_SUMS / 4];
    scale_tile(tile, steps, sums, sink, column);
    if (sink->lows)
        UNROLLED(size_t i = 0; i < count; i++)
    steps[i] = greater_words(steps[i], (ivec)load(sink->lows + column + i % tile.vectors * LANES));
    if (sink->highs)
        UNROLLED(size_t i = 0; i < count; i++)
    steps[i] = lesser_words(steps[i], (ivec)load(sink->highs + column + i % tile.vectors * LANES));
    UNROLLED(size_t i = 0; i < count; i += 4)
    packed[i / 4] = pack_bytes(steps[i], steps[smaller(i + 1, count - 1)],
                               steps[smaller(i + 2, count - 1)], steps[smaller(i + 3, count - 1)]);
    bool whole = tile.last_width >= LANES && tile.live_rows >= tile.rows;
    if (whole && count % 4 == 0 && (tile.vectors % 4 == 0 || step == tile.vectors * LANES)) {
        UNROLLED(size_t i = 0; i < count; i += 4)
        store(out + i / tile.vectors * step + i % tile.vectors * LANES, (vec)packed[i / 4]);
    } else if (whole) {
        UNROLLED(size_t i = 0; i < count; i++)
        store_quarter(out + i / tile.vectors * step + i % tile.vectors * LANES,
                      quarter_of(packed[i / 4], i % 4), LANES);
    } else {
        UNROLLED(size_t i = 0; i < count; i++)
        if (i / tile.vectors < tile.live_rows)
            store_quarter(out + i / tile.vectors * step + i % tile.vectors * LANES,
                          quarter_of(packed[i / 4], i % 4),
                          (i + 1) % tile.vectors ? LANES : tile.last_width);
    }
}

#endif
