/* Vectors of 4 * LANES bytes. As for floats, the file of an instruction set defines the functions
 * that are only declared here. */
#ifndef WN_CPU_KERNELS_BYTE_VECTOR_H
#define WN_CPU_KERNELS_BYTE_VECTOR_H

#include "cpu/kernels/vector.h"

#ifndef LEAST_BYTE
#define LEAST_BYTE 0
#endif

INLINE ivec widen_bytes(quarters x);

/* The lanes of four vectors in their order, each kept within 0 to 255. */
INLINE bvec pack_bytes(ivec a, ivec b, ivec c, ivec d);

/* Word i of the four vectors gets byte i of each input. */
INLINE void interleave_quads(ivec out[4], const bvec in[4]);

/* The same for two, as int16, and in the order that `pairs_apart` says. */
INLINE void interleave_pairs(ivec out[4], const bvec in[2]);

/* pack_bytes and interleave_quads, but with the words in the order of wn_place_in_blocks. */
#if LANES == 4
#define pack_in_blocks pack_bytes
#define interleave_in_blocks interleave_quads
#else
INLINE bvec pack_in_blocks(ivec a, ivec b, ivec c, ivec d);
INLINE void interleave_in_blocks(ivec out[4], const bvec in[4]);
#endif

/* The first and the second half of the bytes, as int16. */
INLINE void widen_halves(pvec out[2], bvec x);

INLINE bvec lesser_bytes(bvec a, bvec b);
INLINE bvec greater_bytes(bvec a, bvec b);
INLINE ivec lesser_words(ivec a, ivec b);
INLINE ivec greater_words(ivec a, ivec b);

/* Fewer bytes than a vector has; the other lanes read as zero. */
INLINE bvec load_few_bytes(const uint8_t *from, size_t count);
INLINE void store_few_bytes(uint8_t *to, bvec x, size_t count);
INLINE void store_few_of_quarter(uint8_t *to, quarters x, size_t count);

/* Up to 31 bytes, with no call. */
INLINE void copy_few_bytes(uint8_t *to, const uint8_t *from, size_t count) {
    UNROLLED(size_t size = 16; size > 0; size /= 2)
    if (count & size) {
        memcpy(to, from, size);
        to += size, from += size;
    }
}

#if LANES < 16
INLINE bvec load_few_bytes(const uint8_t *from, size_t count) {
    bvec x = {0};
    copy_few_bytes((uint8_t *)&x, from, count % BYTE_LANES);
    return x;
}

INLINE void store_few_bytes(uint8_t *to, bvec x, size_t count) {
    copy_few_bytes(to, (const uint8_t *)&x, count % BYTE_LANES);
}

INLINE void store_few_of_quarter(uint8_t *to, quarters x, size_t count) {
    copy_few_bytes(to, (const uint8_t *)&x, count % LANES);
}
#endif

/* `count` may exceed a vector. */
INLINE bvec load_bytes_up_to(const uint8_t *from, size_t count) {
    return count >= BYTE_LANES ? (bvec)load(from) : load_few_bytes(from, count);
}

INLINE void store_bytes_up_to(uint8_t *to, bvec x, size_t count) {
    if (count >= BYTE_LANES)
        store(to, (vec)x);
    else
        store_few_bytes(to, x, count);
}

INLINE quarters quarter_of(bvec x, size_t index) {
    quarters part;
    memcpy(&part, (const uint8_t *)&x + index * LANES, sizeof part);
    return part;
}

/* Up to LANES bytes, each in a lane of its own. */
INLINE ivec load_widened(const uint8_t *from, size_t count) {
    quarters part;
    if (count < LANES)
        return widen_bytes(quarter_of(load_few_bytes(from, count), 0));
    memcpy(&part, from, sizeof part);
    return widen_bytes(part);
}

INLINE void store_quarter(uint8_t *to, quarters part, size_t count) {
    if (count >= LANES)
        memcpy(to, &part, sizeof part);
    else
        store_few_of_quarter(to, part, count);
}

#endif
