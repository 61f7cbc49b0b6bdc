/* Tables of bytes, for x86 with AVX-512 VBMI. */
#include "cpu/kernels/kernels.h"

#ifdef __x86_64__
#include "cpu/kernels/avx512.h"

typedef struct {
    xvec parts[4];
} held_table;

INLINE void hold_table(held_table *held, const uint8_t table[256]) {
    memcpy(held->parts, table, sizeof held->parts);
}

INLINE bvec looked_up(const held_table *table, bvec x) {
    const xvec *parts = table->parts;
    return (bvec)_mm512_mask_blend_epi8(_mm512_movepi8_mask((xvec)x),
                                        _mm512_permutex2var_epi8(parts[0], (xvec)x, parts[1]),
                                        _mm512_permutex2var_epi8(parts[2], (xvec)x, parts[3]));
}

#include "cpu/kernels/look_up.h"

void wn_look_up_avx512_vbmi(const uint8_t table[256], uint8_t *out, const uint8_t *in, size_t rows,
                            size_t columns, size_t stride) {
    look_up(table, out, in, rows, columns, stride);
}
#endif
