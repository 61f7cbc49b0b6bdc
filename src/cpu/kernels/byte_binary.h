/* Operators of two bytes. Sums and products are taken in doubles, so that they round only once. */
#ifndef WN_CPU_KERNELS_BYTE_BINARY_H
#define WN_CPU_KERNELS_BYTE_BINARY_H

#include "cpu/kernels/requantise.h"

INLINE ivec combine_steps(wn_binary_kind kind, const wn_byte_terms *terms, ivec a, ivec b) {
    if (kind == WN_MULTIPLY) {
        reals product = signed_reals_of((a - terms->a_zero) * (b - terms->b_zero));
        return round_quotients(product.even * terms->a, product.odd * terms->a);
    }
    reals x = reals_of((uvec)a, terms->a_zero), y = reals_of((uvec)b, terms->b_zero);
    return round_quotients(x.even * terms->a + y.even * terms->b,
                           x.odd * terms->a + y.odd * terms->b);
}

/* One row of an operand. */
typedef struct {
    const uint8_t *bytes;
    bool same;
} byte_row;

INLINE bvec load_row(byte_row row, size_t at, size_t count) {
    return row.same ? (bvec){0} + *row.bytes : load_bytes_up_to(row.bytes + at, count);
}

INLINE ivec widen_row(byte_row row, size_t at, size_t count) {
    return row.same ? (ivec){0} + *row.bytes : load_widened(row.bytes + at, count);
}

INLINE bvec combine_bytes(wn_binary_kind kind, const wn_byte_terms *terms, byte_row a, byte_row b,
                          size_t at, size_t count) {
    if (kind == WN_MINIMUM)
        return lesser_bytes(load_row(a, at, count), load_row(b, at, count));
    if (kind == WN_MAXIMUM)
        return greater_bytes(load_row(a, at, count), load_row(b, at, count));
    ivec steps[4] = {0};
    UNROLLED(size_t i = 0; i < BYTE_LANES; i += LANES)
    if (i < count)
        steps[i / LANES] = combine_steps(kind, terms, widen_row(a, at + i, count - i),
                                         widen_row(b, at + i, count - i)) +
                           terms->zero_point;
    return pack_bytes(steps[0], steps[1], steps[2], steps[3]);
}

INLINE void byte_binary_loop(wn_binary_kind kind, wn_byte_terms terms, uint8_t *out, wn_operand a,
                             wn_operand b, size_t rows, size_t columns) {
    for (size_t row = 0; row < rows; row++, out += columns) {
        byte_row x = {(const uint8_t *)a.data + row * a.row_stride, a.same_along_row};
        byte_row y = {(const uint8_t *)b.data + row * b.row_stride, b.same_along_row};
        size_t i = 0;
        for (; !x.same && !y.same && i + BYTE_LANES <= columns; i += BYTE_LANES)
            store(out + i, (vec)combine_bytes(kind, &terms, x, y, i, BYTE_LANES));
        for (; i < columns; i += BYTE_LANES)
            store_bytes_up_to(out + i, combine_bytes(kind, &terms, x, y, i, columns - i),
                              columns - i);
    }
}

static void binary_bytes(wn_binary_kind kind, const wn_byte_terms *terms, uint8_t *out,
                         const wn_operand *a, const wn_operand *b, size_t rows, size_t columns) {
    switch (kind) {
    case WN_MULTIPLY: byte_binary_loop(WN_MULTIPLY, *terms, out, *a, *b, rows, columns); break;
    case WN_MINIMUM: byte_binary_loop(WN_MINIMUM, *terms, out, *a, *b, rows, columns); break;
    case WN_MAXIMUM: byte_binary_loop(WN_MAXIMUM, *terms, out, *a, *b, rows, columns); break;
    default: byte_binary_loop(WN_ADD, *terms, out, *a, *b, rows, columns); break;
    }
}

#endif
