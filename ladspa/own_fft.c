/* Keeps the plugin to KISS FFT's own library.
 *
 * Hosts load other copies under the same names, as FFmpeg does with Codec 2, and the loader would
 * prefer those, even within that library. They round differently, or may not work on floats. */
#include <dlfcn.h>
#include <kiss_fftr.h>
#include <stdio.h>

#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif

static void *library;
static __typeof__(kiss_fft_next_fast_size) *next_fast_size;
static __typeof__(kiss_fftr_alloc) *plan;
static __typeof__(kiss_fftr) *forward;
static __typeof__(kiss_fftri) *inverse;

__attribute__((constructor)) static void load(void) {
    if (!(library = dlopen(WN_FFT_LIBRARY, RTLD_NOW | RTLD_DEEPBIND))) {
        fprintf(stderr, "wavenn: %s\n", dlerror());
        return;
    }
    next_fast_size = dlsym(library, "kiss_fft_next_fast_size");
    plan = dlsym(library, "kiss_fftr_alloc");
    forward = dlsym(library, "kiss_fftr");
    inverse = dlsym(library, "kiss_fftri");
}

__attribute__((destructor)) static void unload(void) {
    if (library)
        dlclose(library);
}

/* It is asked first, so without the library every size is refused. */
int kiss_fft_next_fast_size(int n) {
    return library ? next_fast_size(n) : 0;
}

kiss_fftr_cfg kiss_fftr_alloc(int nfft, int inverse_fft, void *mem, size_t *lenmem) {
    return plan(nfft, inverse_fft, mem, lenmem);
}

void kiss_fftr(kiss_fftr_cfg cfg, const kiss_fft_scalar *timedata, kiss_fft_cpx *freqdata) {
    forward(cfg, timedata, freqdata);
}

void kiss_fftri(kiss_fftr_cfg cfg, const kiss_fft_cpx *freqdata, kiss_fft_scalar *timedata) {
    inverse(cfg, freqdata, timedata);
}
