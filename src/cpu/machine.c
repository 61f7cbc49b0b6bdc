#include "cpu/machine.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "base/clock.h"

/* Enough for all of ResNet-50's Winograd layers. */
enum { ALLOWANCE = 48 << 20 };

#ifdef __x86_64__
static bool has_avx_vnni(void) {
    enum { AVX_VNNI = 1 << 4 };
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & AVX_VNNI;
}

static wn_kernels own_kernels(bool narrow, bool quads) {
    wn_kernels kernels = wn_kernels_portable;
    if (!narrow && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        kernels = wn_kernels_avx512;
        if (quads && __builtin_cpu_supports("avx512vnni"))
            kernels.words[WN_INT8_QUADS] = wn_quads_avx512_vnni;
        if (quads && __builtin_cpu_supports("avx512vbmi"))
            kernels.look_up = wn_look_up_avx512_vbmi;
    } else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        kernels = wn_kernels_avx2;
        if (quads && has_avx_vnni())
            kernels.words[WN_INT8_QUADS] = wn_quads_avx_vnni;
    }
    return kernels;
}
#elif defined(__aarch64__)
static wn_kernels own_kernels(bool narrow, bool quads) {
    /* HWCAP_ASIMDHP and HWCAP_ASIMDDP, which older C libraries do not name. */
    enum { HAS_HALVES = 1 << 10, HAS_DOT_PRODUCT = 1 << 20 };
    (void)narrow;
    wn_kernels kernels = wn_kernels_neon;
    if (quads && getauxval(AT_HWCAP) & HAS_DOT_PRODUCT)
        kernels.words[WN_INT8_QUADS] = wn_quads_neon_dot;
    if (getauxval(AT_HWCAP) & HAS_HALVES)
        kernels.halves = &wn_halves_neon;
    return kernels;
}
#else
static wn_kernels own_kernels(bool narrow, bool quads) {
    (void)narrow, (void)quads;
    return wn_kernels_portable;
}
#endif

wn_status wn_cpu_machine_open(wn_arena *owner, wn_cpu_options options,
                              wn_cpu_machine *out_machine) {
    if (options.threads < 0 || options.threads > WN_MAX_THREADS)
        return wn_fail(WAVENN_USAGE, "%d threads were asked for; choose 1 to %d", options.threads,
                       WN_MAX_THREADS);
    *out_machine = (wn_cpu_machine){
        options.portable ? wn_kernels_portable : own_kernels(options.narrow, !options.no_quads),
        options.portable ? wn_kernels_portable : own_kernels(true, false),
        (size_t)WN_MAX(options.threads, 1), .constants = options.constants};
    if (!options.halves)
        out_machine->kernels.halves = NULL;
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
    wn_kernels kernels = own_kernels(false, false);
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = wn_clock_thread(), macs = kernels.spin(ROUNDS);
        double rate = macs / (wn_clock_thread() - start);
        best = WN_MAX(best, rate);
    }
    return best;
}
