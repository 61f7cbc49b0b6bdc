/* The kernels for x86 with AVX2 and FMA. */
#include "cpu/kernels/kernels.h"

#ifdef __x86_64__
#define KERNELS wn_kernels_avx2
#include "cpu/kernels/avx2.h"

#include "cpu/kernels/table.h"
#endif
