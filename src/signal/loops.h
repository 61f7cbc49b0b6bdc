#ifndef WN_SIGNAL_LOOPS_H
#define WN_SIGNAL_LOOPS_H

#include <stdint.h> /* which defines __GLIBC__ */

/* For a function whose loop the compiler vectorises. On x86-64 the loader picks a copy for AVX2,
 * which it does too early for the thread sanitizer. Inlined, such loops get wider lanes than they
 * need. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define WN_VECTOR_LOOP __attribute__((target_clones("avx2", "default")))
#else
#define WN_VECTOR_LOOP __attribute__((noinline))
#endif

#endif
