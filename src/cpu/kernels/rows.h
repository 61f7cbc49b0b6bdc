/* Functions of a whole row: sums, softmax and normalisation. */
#ifndef WN_CPU_KERNELS_ROWS_H
#define WN_CPU_KERNELS_ROWS_H

#include "cpu/kernels/functions.h"

enum { PARTIAL_SUMS = 4, SUM_BLOCK = 4096 };

/* `x` with `rest` in the lanes from `count` on. */
INLINE vec keep_first(vec x, size_t count, float rest) {
    ivec lanes;
    UNROLLED(int lane = 0; lane < LANES; lane++)
    lanes[lane] = lane;
    return count >= LANES ? x : choose(lanes < (int32_t)count, x, splat(rest));
}

/* The sum or the largest of the lanes, by halves, which takes the fewest steps in a row. */
INLINE float across_lanes(vec x, bool largest) {
    UNROLLED(int half = LANES / 2; half > 0; half /= 2) {
        vec other;
        UNROLLED(int lane = 0; lane < LANES; lane++)
        other[lane] = x[lane ^ half];
        x = largest ? greater(x, other) : x + other;
    }
    return x[0];
}

/* The sum of the floats, or of their squared distances from `centre`. Blocks add up in a double,
 * so that a long row loses no more than a short one. */
INLINE float sum_of(const float *in, size_t count, bool squares, float centre) {
    double total = 0;
    for (size_t i = 0; i < count;) {
        vec sums[PARTIAL_SUMS] = {0};
        size_t end = smaller(count, i + SUM_BLOCK);
        for (; i + PARTIAL_SUMS * LANES <= end; i += PARTIAL_SUMS * LANES)
            UNROLLED(size_t v = 0; v < PARTIAL_SUMS; v++) {
                vec x = load(in + i + v * LANES);
                sums[v] = squares ? mul_add(x - centre, x - centre, sums[v]) : sums[v] + x;
            }
        for (; i < end; i += LANES) {
            vec x = load_up_to(in + i, end - i);
            sums[0] += squares ? keep_first((x - centre) * (x - centre), end - i, 0) : x;
        }
        total += across_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]), false);
    }
    return (float)total;
}

static float sum_floats(const float *in, size_t count) {
    return sum_of(in, count, false, 0);
}

/* The largest of the floats times `sign`. */
INLINE float extreme(const float *in, size_t count, float sign) {
    vec best[PARTIAL_SUMS];
    size_t i = 0;
    UNROLLED(size_t v = 0; v < PARTIAL_SUMS; v++)
    best[v] = splat(-INFINITY);
    for (; i + PARTIAL_SUMS * LANES <= count; i += PARTIAL_SUMS * LANES)
        UNROLLED(size_t v = 0; v < PARTIAL_SUMS; v++)
    best[v] = greater(best[v], load(in + i + v * LANES) * sign);
    vec all = greater(greater(best[0], best[1]), greater(best[2], best[3]));
    for (; i < count; i += LANES)
        all = greater(all, keep_first(load_up_to(in + i, count - i) * sign, count - i, -INFINITY));
    return across_lanes(all, true);
}

static float largest(const float *in, size_t count) {
    return extreme(in, count, 1);
}

static float smallest(const float *in, size_t count) {
    return -extreme(in, count, -1);
}

INLINE vec shifted_power(float *out, const float *in, size_t count, float top, bool logarithm) {
    vec x = load_up_to(in, count) - top, power = exponential(x);
    store_up_to(out, logarithm ? x : power, count);
    return keep_first(power, count, 0);
}

/* Each pass goes over a block of rows, so that a short row need not wait for its own results. */
static void softmax(float *out, const float *in, size_t rows, size_t columns, bool logarithm) {
    enum { MOST_BLOCK_ROWS = 32, BLOCK_FLOATS = 2048 };
    size_t block = smaller(BLOCK_FLOATS / columns + 1, MOST_BLOCK_ROWS);
    size_t whole = columns - columns % LANES;
    for (size_t first = 0; first < rows; first += block) {
        size_t count = smaller(rows - first, block), start = first * columns;
        float numbers[MOST_BLOCK_ROWS]; /* each row's largest, and then its sum */
        for (size_t r = 0, at = start; r < count; r++, at += columns)
            numbers[r] = extreme(in + at, columns, 1);
        for (size_t r = 0, at = start; r < count; r++, at += columns) {
            vec sums = {0};
            for (size_t i = at; i < at + whole; i += LANES)
                sums += shifted_power(out + i, in + i, LANES, numbers[r], logarithm);
            if (whole < columns)
                sums += shifted_power(out + at + whole, in + at + whole, columns % LANES,
                                      numbers[r], logarithm);
            numbers[r] = across_lanes(sums, false);
        }
        for (size_t r = 0, at = start; r < count; r++, at += columns) {
            vec scale = splat(logarithm ? 1 : 1 / numbers[r]);
            vec shift = splat(logarithm ? -logf(numbers[r]) : 0);
            for (size_t i = at; i < at + whole; i += LANES)
                store(out + i, mul_add(load(out + i), scale, shift));
            if (whole < columns)
                store_few(out + at + whole,
                          mul_add(load_few(out + at + whole, columns % LANES), scale, shift),
                          columns % LANES);
        }
    }
}

INLINE vec store_power(float *at, vec x, float top) {
    vec power = two_to_the((x - top) * LOG2_E);
    store(at, power);
    return power;
}

/* Each row's largest is found a row ahead, so that the exponentials never wait for it. */
static void exponentiate(float *data, size_t rows, size_t columns, size_t stride, float *out_sums) {
    float next = largest(data, columns);
    for (size_t row = 0; row < rows; row++, data += stride) {
        const float *ahead = row + 1 < rows ? data + stride : data;
        float top = next;
        vec sums = {0}, best = splat(-INFINITY);
        size_t i = 0;
        for (; i + 2 * LANES <= columns; i += 2 * LANES) {
            best = greater(best, greater(load(ahead + i), load(ahead + i + LANES)));
            sums += store_power(data + i, load(data + i), top) +
                    store_power(data + i + LANES, load(data + i + LANES), top);
        }
        for (; i < columns; i += LANES) {
            best = greater(best, keep_first(load(ahead + i), columns - i, -INFINITY));
            sums += store_power(data + i, keep_first(load(data + i), columns - i, -INFINITY), top);
        }
        next = across_lanes(best, true);
        out_sums[row] = across_lanes(sums, false);
    }
}

static void fill(float *data, const uint8_t *flags, size_t count, bool where, float number) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        int32_t wide[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            wide[lane] = flags[i + lane];
        ivec set = (ivec)load(wide) != 0;
        store(data + i, choose(where ? set : ~set, splat(number), load(data + i)));
    }
    for (; i < count; i++)
        data[i] = (flags[i] != 0) == where ? number : data[i];
}

static void normalise(float *out, const float *in, size_t columns, bool centred, float epsilon,
                      const float *scale, const float *bias) {
    float mean = centred ? sum_floats(in, columns) / (float)columns : 0;
    float factor = 1 / sqrtf(sum_of(in, columns, true, mean) / (float)columns + epsilon);
    for (size_t i = 0; i < columns; i += LANES) {
        vec x = (load_up_to(in + i, columns - i) - mean) * factor;
        if (scale)
            x *= load_up_to(scale + i, columns - i);
        if (bias)
            x += load_up_to(bias + i, columns - i);
        store_up_to(out + i, x, columns - i);
    }
}

#endif
