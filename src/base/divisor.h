#ifndef WN_BASE_DIVISOR_H
#define WN_BASE_DIVISOR_H

#include <stdint.h>

/* The greatest, of numbers that are not negative. With 0 it is the other one. */
static inline int64_t wn_common_divisor(int64_t a, int64_t b) {
    return b ? wn_common_divisor(b, a % b) : a;
}

#endif
