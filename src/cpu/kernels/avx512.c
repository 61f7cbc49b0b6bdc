/* The kernels for x86 with AVX-512. */
#include "cpu/kernels/kernels.h"

#ifdef __x86_64__
#define KERNELS wn_kernels_avx512
#include "cpu/kernels/avx512.h"

#include "cpu/kernels/table.h"
#endif
