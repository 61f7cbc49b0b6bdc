/* Element-wise kernels. */
#ifndef WN_CPU_KERNELS_ELEMENTWISE_H
#define WN_CPU_KERNELS_ELEMENTWISE_H

#include "cpu/kernels/functions.h"

INLINE void stage_loop(wn_stage_kind kind, wn_cpu_stage stage, float *out, const float *in,
                       size_t rows, size_t columns, size_t stride) {
    for (size_t row = 0; row < rows; row++, out += stride, in += stride) {
        size_t i = 0;
#pragma GCC unroll 2
        for (; i + LANES <= columns; i += LANES)
            store(out + i, apply_stage(kind, &stage, load(in + i)));
        if (i < columns)
            store_few(out + i, apply_stage(kind, &stage, load_few(in + i, columns - i)),
                      columns - i);
    }
}

static void stage_rows(const wn_cpu_stage *stage, float *out, const float *in, size_t rows,
                       size_t columns, size_t stride) {
    if (columns == stride) {
        columns *= rows;
        rows = 1;
    }
#define STAGE_LOOP(kind)                                                                           \
    case kind: stage_loop(kind, *stage, out, in, rows, columns, stride); break;
    switch (stage->kind) { EACH_STAGE_KIND(STAGE_LOOP) }
}

INLINE vec apply_binary(wn_binary_kind kind, vec a, vec b) {
    ivec a_is_nan = (ivec)magnitude(a) > (ivec)splat(INFINITY);
    switch (kind) {
    case WN_ADD: return a + b;
    case WN_SUBTRACT: return a - b;
    case WN_MULTIPLY: return a * b;
    case WN_DIVIDE: return a / b;
    case WN_MINIMUM: return choose(a_is_nan, a, lesser(a, b));
    case WN_MAXIMUM: return choose(a_is_nan, a, greater(a, b));
    case WN_LEAK: break;
    }
    return choose(a < 0, a * b, a);
}

INLINE void binary_loop(wn_binary_kind kind, bool same_a, bool same_b, float *out, wn_operand a,
                        wn_operand b, size_t rows, size_t columns) {
    for (size_t row = 0; row < rows; row++, out += columns) {
        const float *x = (const float *)a.data + row * a.row_stride;
        const float *y = (const float *)b.data + row * b.row_stride;
        vec first_x = splat(*x), first_y = splat(*y);
        size_t i = 0;
        for (; i + LANES <= columns; i += LANES)
            store(out + i, apply_binary(kind, same_a ? first_x : load(x + i),
                                        same_b ? first_y : load(y + i)));
        if (i < columns)
            store_few(out + i,
                      apply_binary(kind, same_a ? first_x : load_few(x + i, columns - i),
                                   same_b ? first_y : load_few(y + i, columns - i)),
                      columns - i);
    }
}

/* Both operands are the same along a row only if it has one column. */
INLINE void binary_of(wn_binary_kind kind, float *out, const wn_operand *a, const wn_operand *b,
                      size_t rows, size_t columns) {
    if (a->same_along_row)
        binary_loop(kind, true, false, out, *a, *b, rows, columns);
    else if (b->same_along_row)
        binary_loop(kind, false, true, out, *a, *b, rows, columns);
    else
        binary_loop(kind, false, false, out, *a, *b, rows, columns);
}

static void binary(wn_binary_kind kind, float *out, const wn_operand *a, const wn_operand *b,
                   size_t rows, size_t columns) {
    switch (kind) {
    case WN_ADD: binary_of(WN_ADD, out, a, b, rows, columns); break;
    case WN_SUBTRACT: binary_of(WN_SUBTRACT, out, a, b, rows, columns); break;
    case WN_MULTIPLY: binary_of(WN_MULTIPLY, out, a, b, rows, columns); break;
    case WN_DIVIDE: binary_of(WN_DIVIDE, out, a, b, rows, columns); break;
    case WN_MINIMUM: binary_of(WN_MINIMUM, out, a, b, rows, columns); break;
    case WN_MAXIMUM: binary_of(WN_MAXIMUM, out, a, b, rows, columns); break;
    case WN_LEAK: binary_of(WN_LEAK, out, a, b, rows, columns); break;
    }
}

#endif
