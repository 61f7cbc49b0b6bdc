/* The kernels in C alone. The compiler maps its generic vectors to whatever the processor has. */
#define KERNELS wn_kernels_portable
#define LANES 4
#define TILE_VECTORS 2
#define TILE_SUMS 8
#define FUSES false
#include "cpu/kernels/byte_vector.h"

INLINE vec splat(float x) {
    return (vec){x, x, x, x};
}

INLINE vec mul_add(vec a, vec b, vec c) {
    return a * b + c;
}

INLINE vec square_root(vec x) {
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

INLINE vec lesser(vec a, vec b) {
    return choose(a < b, a, b);
}

INLINE vec greater(vec a, vec b) {
    return choose(a > b, a, b);
}

INLINE ivec low_halves(ivec words) {
    return (ivec)((uvec)words << 16) >> 16;
}

INLINE ivec dot_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)((uvec)sum + (uvec)(low_halves(a) * low_halves(b) + (a >> 16) * (b >> 16)));
}

INLINE vec permute(vec x, ivec order) {
    order &= LANES - 1;
    return (vec){x[order[0]], x[order[1]], x[order[2]], x[order[3]]};
}

INLINE void transpose_square(vec rows[LANES]) {
    vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    UNROLLED(int i = 0; i < LANES; i++)
    rows[i] = (vec){a[i], b[i], c[i], d[i]};
}

INLINE ivec widen_bytes(quarters x) {
    return __builtin_convertvector(x, ivec);
}

INLINE ivec lesser_words(ivec a, ivec b) {
    return (ivec)choose(a < b, (vec)a, (vec)b);
}

INLINE ivec greater_words(ivec a, ivec b) {
    return (ivec)choose(a > b, (vec)a, (vec)b);
}

INLINE bvec lesser_bytes(bvec a, bvec b) {
    return (bvec)choose((ivec)(a < b), (vec)a, (vec)b);
}

INLINE bvec greater_bytes(bvec a, bvec b) {
    return (bvec)choose((ivec)(a > b), (vec)a, (vec)b);
}

INLINE bvec pack_bytes(ivec a, ivec b, ivec c, ivec d) {
    ivec all[] = {a, b, c, d}, zero = {0};
    quarters parts[4];
    UNROLLED(int i = 0; i < 4; i++)
    parts[i] = low_bytes_of(lesser_words(greater_words(all[i], zero), zero + UINT8_MAX));
    return (bvec)load(parts);
}

INLINE void interleave_quads(ivec out[4], const bvec in[4]) {
    for (size_t i = 0; i < 4 * BYTE_LANES; i++)
        ((uint8_t *)out)[i] = in[i % 4][i / 4];
}

INLINE void interleave_pairs(ivec out[4], const bvec in[2]) {
    UNROLLED(size_t i = 0; i < 4; i++)
    out[i] = widen_bytes(quarter_of(in[0], i)) | widen_bytes(quarter_of(in[1], i)) << 16;
}

INLINE void widen_halves(pvec out[2], bvec x) {
    for (size_t i = 0; i < BYTE_LANES; i++)
        out[i / (2 * LANES)][i % (2 * LANES)] = x[i];
}

typedef struct {
    const uint8_t *entries;
} held_table;

INLINE void hold_table(held_table *held, const uint8_t table[256]) {
    held->entries = table;
}

INLINE bvec looked_up(const held_table *table, bvec x) {
    for (size_t i = 0; i < BYTE_LANES; i++)
        x[i] = table->entries[x[i]];
    return x;
}

#include "cpu/kernels/table.h"
