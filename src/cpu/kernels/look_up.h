/* A table of 256 bytes. The instruction set says how one is held, and how a vector is looked up. */
#ifndef WN_CPU_KERNELS_LOOK_UP_H
#define WN_CPU_KERNELS_LOOK_UP_H

#include "cpu/kernels/byte_vector.h"

static inline void look_up(const uint8_t table[256], uint8_t *out, const uint8_t *in, size_t rows,
                           size_t columns, size_t stride) {
    held_table held;
    hold_table(&held, table);
    if (columns == stride) {
        columns *= rows;
        rows = 1;
    }
    for (size_t row = 0; row < rows; row++, out += stride, in += stride) {
        size_t i = 0;
        for (; i + BYTE_LANES <= columns; i += BYTE_LANES)
            store(out + i, (vec)looked_up(&held, (bvec)load(in + i)));
        if (i < columns)
            store_few_bytes(out + i, looked_up(&held, load_few_bytes(in + i, columns - i)),
                            columns - i);
    }
}

#endif
