/* Matrix products. A tile keeps its sums in registers: it loads a few vectors of `b`, and
 * multiplies them by one word from each of a few rows of `a`. */
#ifndef WN_CPU_KERNELS_PRODUCT_H
#define WN_CPU_KERNELS_PRODUCT_H

#include "cpu/kernels/requantise.h"

enum { PER_WORD = OF_QUADS ? 4 : 2, ELEMENT_BYTES = 4 / PER_WORD };

/* With fewer rows a tile is wider, so that enough sums are in flight to hide their latency. */
enum { MOST_ROWS = 8, WIDE = 4, WIDEST = 8 };

typedef struct {
    bool integers;
    size_t rows, vectors;
} tile_shape;

INLINE vec splat_word(const char *from) {
    float word = 0;
    memcpy(&word, from, sizeof word);
    return splat(word);
}

#ifdef IN_ORDER
#include "cpu/kernels/in_order.h"
#else
#define FITS(rows, vectors) ((rows) * (vectors) <= TILE_SUMS)

INLINE void add_piece(tile_shape tile, vec sums[TILE_SUMS], const char *const a[MOST_ROWS],
                      size_t from, size_t to, const float *b, size_t panel, size_t ahead) {
    for (size_t k = from; k < to; k += sizeof(float), b += LANES) {
        if (tile.rows >= 4 && tile.vectors > 1)
            __builtin_prefetch(b + ahead, 0, 2);
        vec columns[WIDEST];
        UNROLLED(size_t v = 0; v < tile.vectors; v++)
        columns[v] = held(load(b + v * panel));
        UNROLLED(size_t r = 0; r < tile.rows; r++) {
            vec word = splat_word(a[r] + k);
            UNROLLED(size_t v = 0; v < tile.vectors; v++) {
                vec *sum = &sums[r * tile.vectors + v];
                *sum = tile.integers ? (vec)dot_words((ivec)*sum, (ivec)word, (ivec)columns[v])
                                     : mul_add(word, columns[v], *sum);
            }
        }
    }
}
#endif

/* Only a tile's last vector can be short of columns. */
INLINE size_t width_of(tile_shape tile, size_t v, size_t last_width) {
    return v + 1 < tile.vectors ? LANES : last_width;
}

#define EACH_SUM(r, v, tile)                                                                       \
    UNROLLED(size_t r = 0; (r) < (tile).rows; (r)++)    /* NOLINT(bugprone-macro-parentheses) */   \
    UNROLLED(size_t v = 0; (v) < (tile).vectors; (v)++) /* NOLINT(bugprone-macro-parentheses) */

INLINE void finish_tile(tile_shape tile, vec sums[TILE_SUMS], const wn_product *product, size_t row,
                        size_t column, size_t last_width) {
    if (tile.integers && product->bytes.out) {
        const wn_byte_sink *bytes = &product->bytes;
        requantise((byte_tile){tile.rows, tile.vectors, tile.rows, last_width}, sums, bytes, column,
                   bytes->out + row * bytes->out_stride + column, bytes->out_stride);
        return;
    }
    const wn_sink sink = product->sink;
    if (tile.integers && product->scales)
        EACH_SUM(r, v, tile) {
            vec *sum = &sums[r * tile.vectors + v];
            *sum = mul_add(__builtin_convertvector((ivec)*sum, vec),
                           load(product->scales + column + v * LANES),
                           load(sink.bias + column + v * LANES));
        }
    if (sink.residual) {
        const float *residual = sink.residual + row * sink.residual_stride + column;
        EACH_SUM(r, v, tile)
        sums[r * tile.vectors + v] += load_up_to(residual + r * sink.residual_stride + v * LANES,
                                                 width_of(tile, v, last_width));
    }
    if (sink.low > -INFINITY)
        EACH_SUM(r, v, tile)
    sums[r * tile.vectors + v] = greater(splat(sink.low), sums[r * tile.vectors + v]);
    if (sink.high < INFINITY)
        EACH_SUM(r, v, tile)
    sums[r * tile.vectors + v] = lesser(splat(sink.high), sums[r * tile.vectors + v]);
    float *out = sink.out + row * sink.out_stride + column;
    if (last_width >= LANES)
        EACH_SUM(r, v, tile)
    store(out + r * sink.out_stride + v * LANES, sums[r * tile.vectors + v]);
    else EACH_SUM(r, v, tile)
        store_up_to(out + r * sink.out_stride + v * LANES, sums[r * tile.vectors + v],
                    width_of(tile, v, last_width));
}

INLINE size_t element_of(tile_shape tile) {
    return tile.integers ? ELEMENT_BYTES : sizeof(float);
}

INLINE void find_rows(tile_shape tile, const char *a[MOST_ROWS], const wn_product *product,
                      size_t row) {
    const char *start = product->a;
    if (product->row_offsets) {
        UNROLLED(size_t r = 0; r < tile.rows; r++)
        a[r] = start + product->row_offsets[row + r] * element_of(tile);
    } else {
        UNROLLED(size_t r = 0; r < tile.rows; r++)
        a[r] = start + (row + r) * product->a_stride * element_of(tile);
    }
}

/* Tiles of one shape, one below the other. */
INLINE void multiply_tiles(tile_shape tile, const wn_product *product, size_t row, size_t row_end,
                           size_t vector) {
    size_t column = vector * LANES, length = product->piece_length;
    size_t panel = product->piece_count * length * LANES;
    size_t last_width = product->columns - column - (tile.vectors - 1) * LANES;
    const float *start = tile.integers ? (const void *)product->starts : product->sink.bias;
    for (size_t turn = 0; row < row_end; row += tile.rows, turn++) {
        /* The first tiles each fetch a vector of the next strip, which may not be in the cache. */
        size_t ahead = turn < tile.vectors ? (tile.vectors + turn) * panel : 0;
        vec sums[TILE_SUMS];
        const char *a[MOST_ROWS];
        EACH_SUM(r, v, tile)
        sums[r * tile.vectors + v] = start ? load(start + column + v * LANES) : (vec){0};
        if (tile.integers && product->row_terms)
            EACH_SUM(r, v, tile) {
                vec *sum = &sums[r * tile.vectors + v];
                *sum = (vec)((uvec)*sum - (uint32_t)product->row_terms[row + r]);
            }
        find_rows(tile, a, product, row);
        const float *b = (const float *)product->b + vector * panel;
        for (size_t piece = 0; piece < product->piece_count; piece++, b += length * LANES) {
            size_t from = product->pieces[piece] * element_of(tile);
            add_piece(tile, sums, a, from, from + length * sizeof(float), b, panel, ahead);
        }
        finish_tile(tile, sums, product, row, column, last_width);
    }
}

typedef void tiles_function(const wn_product *product, size_t row, size_t row_end, size_t vector);

/* The shapes, as rows and vectors. Those with more sums than there are registers compile to
 * nothing, and are never chosen. */
#define EACH_WIDTH(DO, rows) DO(rows, 1) DO(rows, 2) DO(rows, 3) DO(rows, 4)
#define EACH_SHAPE(DO)                                                                             \
    EACH_WIDTH(DO, 1)                                                                              \
    EACH_WIDTH(DO, 2) EACH_WIDTH(DO, 4) EACH_WIDTH(DO, 6) EACH_WIDTH(DO, 8) DO(1, 8)

#define DEFINE_TILES(name, integers, rows, vectors)                                                \
    static void name(const wn_product *product, size_t row, size_t row_end, size_t vector) {       \
        if (FITS(rows, vectors))                                                                   \
            multiply_tiles((tile_shape){integers, rows, vectors}, product, row, row_end, vector);  \
    }
#define DEFINE_BOTH(rows, vectors)                                                                 \
    DEFINE_TILES(floats_##rows##x##vectors, false, rows, vectors)                                  \
    DEFINE_TILES(integers_##rows##x##vectors, true, rows, vectors)
EACH_SHAPE(DEFINE_BOTH)

#define FLOAT_ENTRY(rows, vectors) [rows][vectors] = floats_##rows##x##vectors,
#define INTEGER_ENTRY(rows, vectors) [rows][vectors] = integers_##rows##x##vectors,
typedef tiles_function *const tile_table[MOST_ROWS + 1][WIDEST + 1];

static inline size_t strip_width(size_t rows, size_t vectors_left, size_t most) {
    if (rows == 1 && vectors_left >= WIDEST)
        return WIDEST;
    if (rows < 4)
        return smaller(vectors_left, WIDE);
    /* Two middling strips beat a full one and a single vector. */
    return most > 2 && vectors_left == most + 1 ? most - 1 : smaller(vectors_left, most);
}

/* A strip of `b` stays in the cache while it meets every row. */
INLINE void multiply(tile_table tiles, size_t most_vectors, const wn_product *product, size_t row,
                     size_t row_end, size_t vector, size_t vector_end) {
    while (vector < vector_end) {
        size_t vectors = strip_width(row_end - row, vector_end - vector, most_vectors), next = row;
        UNROLLED(size_t rows = MOST_ROWS; rows > 0; rows -= rows > 2 ? 2 : 1) {
            size_t count = (row_end - next) / rows * rows;
            if (count && FITS(rows, vectors)) {
                tiles[rows][vectors](product, next, next + count, vector);
                next += count;
            }
        }
        vector += vectors;
    }
}

static inline void multiply_floats(const wn_product *product, size_t row, size_t row_end,
                                   size_t vector, size_t vector_end) {
    static tile_table tiles = {EACH_SHAPE(FLOAT_ENTRY)};
    multiply(tiles, TILE_VECTORS, product, row, row_end, vector, vector_end);
}

static inline void multiply_integers(const wn_product *product, size_t row, size_t row_end,
                                     size_t vector, size_t vector_end) {
    static tile_table tiles = {EACH_SHAPE(INTEGER_ENTRY)};
    /* A product of pairs needs a register before it is added, and AVX2 has only sixteen. */
    bool is_cramped = !OF_QUADS && TILE_VECTORS == 3;
    multiply(tiles, TILE_VECTORS - is_cramped, product, row, row_end, vector, vector_end);
}

#endif
