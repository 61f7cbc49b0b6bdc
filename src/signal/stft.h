/* The short-time Fourier transform of a stream, with frames that overlap by half. */
#ifndef WN_SIGNAL_STFT_H
#define WN_SIGNAL_STFT_H

#include "signal/fft.h"

/* Either serves both analysis and synthesis: its square and that of its other half sum to one. */
typedef enum { WN_WINDOW_ROOT_HANN, WN_WINDOW_VORBIS } wn_stft_window;

typedef struct wn_stft wn_stft;

/* A frame is the previous hop followed by the current one, and has hop + 1 bins. The plain DFT's
 * bins are multiplied by `scale`, which synthesis undoes. */
wn_status wn_stft_create(wn_arena *owner, size_t hop, wn_stft_window window, float scale,
                         wn_stft **out_stft);

void wn_stft_analyse(wn_stft *stft, const float *hop, wn_complex *out_bins);

/* Completes the older hop of the frame, so an unchanged spectrum gives the input one hop late. */
void wn_stft_synthesise(wn_stft *stft, const wn_complex *bins, float *out_hop);

void wn_stft_reset(wn_stft *stft);

static inline float wn_power(wn_complex bin) {
    return bin.real * bin.real + bin.imaginary * bin.imaginary;
}

static inline wn_complex wn_scaled(wn_complex bin, float gain) {
    return (wn_complex){bin.real * gain, bin.imaginary * gain};
}

#endif
