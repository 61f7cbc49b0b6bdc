/* Products of floats with few columns, for AVX-512. There a tile of one or two vectors waits for
 * its loads, or has idle lanes. So each load here takes two words of a row, and each column has two
 * lanes, which are added at the end. */
#ifndef WN_CPU_KERNELS_THIN_H
#define WN_CPU_KERNELS_THIN_H

#include "cpu/kernels/product.h"

enum {
    THIN_LANES = LANES / 2,
    THIN_VECTORS = WN_MOST_THIN_COLUMNS / THIN_LANES,
    EVEN_LANES = 0x5555
};

INLINE void add_pair(tile_shape tile, vec sums[TILE_SUMS], const char *const a[MOST_ROWS], size_t k,
                     const float *b, size_t panel, bool is_half) {
    vec columns[THIN_VECTORS];
    UNROLLED(size_t v = 0; v < tile.vectors; v++)
    columns[v] = held(load(b + v * panel));
    UNROLLED(size_t r = 0; r < tile.rows; r++) {
        double pair = 0;
        if (!is_half)
            memcpy(&pair, a[r] + k, sizeof pair);
        vec words = is_half ? (vec)_mm512_maskz_mov_ps(EVEN_LANES, splat_word(a[r] + k))
                            : (vec)_mm512_set1_pd(pair);
        UNROLLED(size_t v = 0; v < tile.vectors; v++)
        sums[r * tile.vectors + v] = mul_add(words, columns[v], sums[r * tile.vectors + v]);
    }
}

INLINE vec add_neighbours(vec first, vec second) {
    const ivec even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(first, (xvec)even, second) +
           _mm512_permutex2var_ps(first, (xvec)(even + 1), second);
}

INLINE size_t multiply_thin_tiles(tile_shape tile, const wn_product *product, size_t row,
                                  size_t row_end) {
    size_t length = product->piece_length,
           panel = product->piece_count * ((length + 1) / 2) * LANES;
    tile_shape whole = {false, tile.rows, (tile.vectors + 1) / 2};
    size_t last_width = product->columns - (whole.vectors - 1) * LANES;
    for (; row + tile.rows <= row_end; row += tile.rows) {
        vec sums[TILE_SUMS] = {0}, totals[TILE_SUMS];
        const char *a[MOST_ROWS];
        const float *b = product->b;
        find_rows(tile, a, product, row);
        for (size_t piece = 0; piece < product->piece_count; piece++) {
            size_t k = product->pieces[piece] * sizeof(float);
            for (size_t end = k + length / 2 * 2 * sizeof(float); k < end; k += 2 * sizeof(float)) {
                add_pair(tile, sums, a, k, b, panel, false);
                b += LANES;
            }
            if (length % 2) {
                add_pair(tile, sums, a, k, b, panel, true);
                b += LANES;
            }
        }
        EACH_SUM(r, v, whole) {
            const vec *own = &sums[r * tile.vectors];
            totals[r * whole.vectors + v] =
                add_neighbours(own[2 * v], own[smaller(2 * v + 1, tile.vectors - 1)]) +
                load_up_to(product->sink.bias + v * LANES, width_of(whole, v, last_width));
        }
        finish_tile(whole, totals, product, row, 0, last_width);
    }
    return row;
}

INLINE void multiply_thin_rows(size_t vectors, const wn_product *product, size_t row,
                               size_t row_end) {
    row = multiply_thin_tiles((tile_shape){false, MOST_ROWS, vectors}, product, row, row_end);
    multiply_thin_tiles((tile_shape){false, 1, vectors}, product, row, row_end);
}

/* It always takes all the columns. */
static void multiply_thin(const wn_product *product, size_t row, size_t row_end, size_t vector,
                          size_t vector_end) {
    (void)vector;
    if (vector_end == 1)
        multiply_thin_rows(1, product, row, row_end);
    else if (vector_end == 2)
        multiply_thin_rows(2, product, row, row_end);
    else
        multiply_thin_rows(THIN_VECTORS, product, row, row_end);
}

#endif
