/* Products are exact. They are added in threes, three of those make a block, and the blocks are
 * added in turn. The bias comes last, as three more terms of eight bits each. */
#include "sums.h"

#include <stdbool.h>
#include <stdlib.h>

#include "numbers.h"
#include "outcome.h"

enum { BLOCK = 9, BIAS_TERMS = 3 };

/* Only the sums from `first` on have a weight in it that is not zero. */
typedef struct {
    size_t first, count;
    float *weights; /* [BLOCK, count] */
} block;

struct sums {
    size_t terms, count, block_count;
    block *blocks;
    float *inputs;
    double *totals;
};

/* Each addition is rounded to 24 to 27 bits, as its exponent moves in steps of four. A negative
 * number takes the next step one bit later. */
static inline double add(double a, double b) {
    double sum = a + b, shift = 0;
    uint64_t word = 0;
    memcpy(&word, &sum, sizeof word);
    uint64_t exponent = ((word >> 52) - (word >> 63) + 1) & 0x7fc;
    word = (exponent + 28) << 52 | UINT64_C(1) << 51;
    memcpy(&shift, &word, sizeof word);
    return sum + shift - shift;
}

static inline double add_three(const float *x, const float *weights, size_t stride) {
    return add(add(x[0] * weights[0], x[1] * weights[stride]), x[2] * weights[2 * stride]);
}

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
add_block(const float *restrict x, const float *restrict weights, size_t stride, size_t count,
          double *restrict totals) {
    for (size_t i = 0; i < count; i++) {
        double first = add_three(x, weights + i, stride);
        double second = add_three(x + 3, weights + 3 * stride + i, stride);
        double third = add_three(x + 6, weights + 6 * stride + i, stride);
        totals[i] = add(totals[i], add(add(first, second), third));
    }
}

/* A weight of zero hides an input that is not finite. */
static void add_block_with_care(const float *x, const block *next, double *totals) {
    for (size_t i = 0; i < next->count; i++) {
        float seen[BLOCK];
        for (size_t term = 0; term < BLOCK; term++)
            seen[term] = next->weights[term * next->count + i] == 0 ? 0 : x[term];
        add_block(seen, next->weights + i, next->count, 1, totals + i);
    }
}

void sums_run(const sums *self, const float *inputs, float *results, size_t stride) {
    for (size_t i = 0; i < self->terms; i++)
        self->inputs[i] = flushed(inputs[i]);
    memset(self->totals, 0, self->count * sizeof *self->totals);
    for (size_t i = 0; i < self->block_count; i++) {
        const block *next = &self->blocks[i];
        const float *x = self->inputs + i * BLOCK;
        float size = 0;
        for (size_t term = 0; term < BLOCK; term++)
            size += fabsf(x[term]);
        if (!isfinite(size))
            add_block_with_care(x, next, self->totals + next->first);
        else if (size != 0)
            add_block(x, next->weights, next->count, next->count, self->totals + next->first);
    }
    for (size_t i = 0; i < self->count; i++)
        results[i * stride] = to_half((float)self->totals[i]);
}

static float leading_bytes(float number, size_t count) {
    uint32_t word = 0;
    memcpy(&word, &number, sizeof word);
    word &= count ? ~UINT32_C(0) << 8 * (BIAS_TERMS - count) : 0;
    memcpy(&number, &word, sizeof word);
    return number;
}

static bool is_unused(const float *weights, size_t stride) {
    for (size_t term = 0; term < BLOCK; term++)
        if (weights[term * stride] != 0)
            return false;
    return true;
}

static block make_block(const float *weights, size_t count) {
    size_t first = 0, end = count;
    while (first < end && is_unused(weights + first, count))
        first++;
    while (first < end && is_unused(weights + end - 1, count))
        end--;
    block made = {first, end - first, allocate(BLOCK * (end - first), sizeof(float))};
    for (size_t term = 0; term < BLOCK; term++)
        memcpy(made.weights + term * made.count, weights + term * count + first,
               made.count * sizeof(float));
    return made;
}

sums *sums_create(size_t terms, size_t count, const float *weights, const float *biases) {
    size_t block_count = (terms + BIAS_TERMS + BLOCK - 1) / BLOCK;
    sums *self = allocate(1, sizeof *self);
    *self = (sums){terms,
                   count,
                   block_count,
                   allocate(block_count, sizeof(block)),
                   allocate(block_count * BLOCK, sizeof(float)),
                   allocate(count, sizeof(double))};
    float *all = allocate(block_count * BLOCK * count, sizeof *all);
    for (size_t i = 0; i < terms * count; i++)
        all[i] = flushed(weights[i]);
    for (size_t part = 0; biases && part < BIAS_TERMS; part++) {
        self->inputs[terms + part] = 1;
        for (size_t i = 0; i < count; i++)
            all[(terms + part) * count + i] =
                leading_bytes(biases[i], part + 1) - leading_bytes(biases[i], part);
    }
    for (size_t i = 0; i < block_count; i++)
        self->blocks[i] = make_block(all + i * BLOCK * count, count);
    free(all);
    return self;
}
