/* The products of unsigned and signed bytes, for x86 with AVX-VNNI. */
#include "cpu/kernels/kernels.h"

#ifdef __x86_64__
#define OF_QUADS true
#include "cpu/kernels/avx2.h"

INLINE ivec dot_words(ivec sum, ivec a, ivec b) {
    return (ivec)_mm256_dpbusd_avx_epi32((xvec)sum, (xvec)a, (xvec)b);
}

#include "cpu/kernels/sliding.h"
#include "cpu/kernels/words.h"

const wn_word_kernels wn_quads_avx_vnni = WORD_KERNELS(slide_square);
#endif
