#include "cpu/machine.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

#include "base/clock.h"

/* Enough for all of ResNet-50's Winograd layers. */
enum { ALLOWANCE = 48 << 20 };

static wn_kernels best_kernels(bool narrow) {
    wn_kernels kernels = wn_kernels_portable;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        kernels = wn_kernels_avx2;
    if (!narrow && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        kernels = wn_kernels_avx512;
        if (__builtin_cpu_supports("avx512vnni"))
            kernels.product[WN_INT8_QUADS] = wn_product_avx512_vnni;
    }
#elif defined(__aarch64__)
    enum { HAS_DOT_PRODUCT = 1 << 20 }; /* HWCAP_ASIMDDP, which older C libraries do not name */
    kernels = wn_kernels_neon;
    kernels.least_byte = INT8_MIN;
    if (getauxval(AT_HWCAP) & HAS_DOT_PRODUCT)
        kernels.product[WN_INT8_QUADS] = wn_product_neon_dot;
#endif
    (void)narrow;
    return kernels;
}

wn_status wn_cpu_machine_open(wn_arena *owner, wn_cpu_options options,
                              wn_cpu_machine *out_machine) {
    if (options.threads < 0 || options.threads > WN_MAX_THREADS)
        return wn_fail(WAVENN_USAGE, "%d threads were asked for; choose 1 to %d", options.threads,
                       WN_MAX_THREADS);
    *out_machine =
        (wn_cpu_machine){options.portable ? wn_kernels_portable : best_kernels(options.narrow),
                         options.portable ? wn_kernels_portable : best_kernels(true),
                         (size_t)WN_MAX(options.threads, 1), .constants = options.constants};
    WN_NEW(owner, out_machine->allowance, 1);
    *out_machine->allowance = options.frugal ? 0 : ALLOWANCE;
    WN_NEW(owner, out_machine->heap, 1);
    out_machine->heap->arena = owner;
    if (out_machine->threads == 1)
        return WN_OK;
    return wn_pool_create(owner, out_machine->threads, &out_machine->pool);
}

double wn_cpu_peak_macs(void) {
    enum { TRIALS = 40, ROUNDS = 200000 };
    wn_kernels kernels = best_kernels(false);
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = wn_clock_thread(), macs = kernels.spin(ROUNDS);
        double rate = macs / (wn_clock_thread() - start);
        best = WN_MAX(best, rate);
    }
    return best;
}
