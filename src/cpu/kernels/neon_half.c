/* Products in FP16, for Arm processors that have that arithmetic, such as the Cortex-A55. A column
 * has two lanes of halves, for the two of a word. Every so often they are added to a float. */
#include "cpu/kernels/kernels.h"

#ifdef __aarch64__
#define OF_QUADS false
#define OF_HALVES true
#include "cpu/kernels/neon.h"

#define WORD_PARTS 1
INLINE ivec multiply_part(ivec sum, ivec a, int lane, int part, ivec b) {
    (void)lane, (void)part;
    __asm__ volatile("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}

#include "cpu/kernels/product.h"

INLINE void add_block(tile_shape tile, vec totals[TILE_SUMS], const char *const a[MOST_ROWS],
                      size_t from, size_t to, const float *b, size_t panel) {
    vec sums[TILE_SUMS] = {0};
    add_piece(tile, sums, a, from, to, b, panel, 0);
    UNROLLED(size_t i = 0; i < tile.rows * tile.vectors; i += 2) {
        size_t next = smaller(i + 1, tile.rows * tile.vectors - 1);
        float16x8_t both = vpaddq_f16((float16x8_t)sums[i], (float16x8_t)sums[next]);
        totals[i] += (vec)vcvt_f32_f16(vget_low_f16(both));
        if (next > i)
            totals[next] += (vec)vcvt_high_f32_f16(both);
    }
}

INLINE void multiply_half_tiles(tile_shape tile, const wn_product *product, size_t row,
                                size_t row_end, size_t vector) {
    size_t column = vector * LANES, length = product->piece_length;
    size_t panel = product->piece_count * length * LANES;
    for (; row < row_end; row += tile.rows) {
        vec memory[TILE_SUMS] = {0}, *totals = memory;
        const char *a[MOST_ROWS];
        const float *b = (const float *)product->b + vector * panel;
        FORGET_ADDRESS(totals); /* so that they take no registers from the sums */
        find_rows(tile, a, product, row);
        for (size_t piece = 0; piece < product->piece_count; piece++, b += length * LANES)
            for (size_t done = 0; done < length; done += WN_HALF_BLOCK) {
                size_t from = product->pieces[piece] * ELEMENT_BYTES + done * sizeof(float);
                add_block(tile, totals, a, from,
                          from + smaller(length - done, WN_HALF_BLOCK) * sizeof(float),
                          b + done * LANES, panel);
            }
        vec sums[TILE_SUMS];
        EACH_SUM(r, v, tile)
        sums[r * tile.vectors + v] =
            mul_add(totals[r * tile.vectors + v],
                    load(product->scales + column + v * LANES) * product->factor,
                    load(product->sink.bias + column + v * LANES));
        finish_tile((tile_shape){false, tile.rows, tile.vectors}, sums, product, row, column,
                    product->columns - column - (tile.vectors - 1) * LANES);
    }
}

#define DEFINE_HALVES(rows, vectors)                                                               \
    static void halves_##rows##x##vectors(const wn_product *product, size_t row, size_t row_end,   \
                                          size_t vector) {                                         \
        if (FITS(rows, vectors))                                                                   \
            multiply_half_tiles((tile_shape){true, rows, vectors}, product, row, row_end, vector); \
    }
#define HALF_ENTRY(rows, vectors) [rows][vectors] = halves_##rows##x##vectors,
EACH_SHAPE(DEFINE_HALVES)

static void multiply_halves(const wn_product *product, size_t row, size_t row_end, size_t vector,
                            size_t vector_end) {
    static tile_table tiles = {EACH_SHAPE(HALF_ENTRY)};
    multiply(tiles, TILE_VECTORS, product, row, row_end, vector, vector_end);
}

/* Without their signs floats compare as integers. One more in the exponent wraps the infinities and
 * NaNs round to the least. */
static float peak(const float *in, size_t count) {
    const uint32_t one_more = 1u << 24;
    uint32x4_t best = vdupq_n_u32(one_more);
    size_t i = 0;
#pragma GCC unroll 4
    for (; i + LANES <= count; i += LANES)
        best = vmaxq_u32(best, (uint32x4_t)(((uvec)load(in + i) << 1) + one_more));
    best = vmaxq_u32(best, (uint32x4_t)(((uvec)load_few(in + i, count - i) << 1) + one_more));
    return ((vec)(((uvec){0} + vmaxvq_u32(best) - one_more) >> 1))[0];
}

static void narrow(void *out, const float *in, size_t count, float factor) {
    float16_t *to = out;
    size_t i = 0;
#pragma GCC unroll 4
    for (; i + LANES <= count; i += LANES)
        vst1_f16(to + i, vcvt_f16_f32((float32x4_t)(load(in + i) * factor)));
    for (; i < count; i++)
        to[i] = (float16_t)(in[i] * factor);
}

const wn_half_kernels wn_halves_neon = {multiply_halves, peak, narrow};
#endif
