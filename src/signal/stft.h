/* The short-time Fourier transform of a stream. */
#ifndef WN_SIGNAL_STFT_H
#define WN_SIGNAL_STFT_H

#include "signal/fft.h"

/* Packages store these numbers. All are periodic. */
typedef enum {
    WN_WINDOW_ROOT_HANN,
    WN_WINDOW_VORBIS,
    WN_WINDOW_HANN,
    WN_WINDOW_HAMMING,
    WN_WINDOW_NONE,
    WN_WINDOW_KINDS
} wn_stft_window;

/* A frame ends with the newest hop, and has size / 2 + 1 bins. */
typedef struct {
    size_t size, hop;
    wn_stft_window window;
    size_t window_length; /* up to `size`; a shorter one lies in the frame's middle */
} wn_framing;

/* Frames that overlap by half. */
static inline wn_framing wn_halves(size_t hop, wn_stft_window window) {
    return (wn_framing){2 * hop, hop, window, 2 * hop};
}

/* By how many hops an unchanged spectrum gives the input late. */
static inline size_t wn_framing_delay(wn_framing framing) {
    return (framing.size - 1) / framing.hop;
}

/* Whether every sample has some weight in a frame, so that synthesis can restore it. */
bool wn_framing_is_invertible(wn_framing framing);

typedef struct wn_stft wn_stft;

/* The plain DFT's bins are multiplied by `scale`, which synthesis undoes. */
wn_status wn_stft_create(wn_arena *owner, wn_framing framing, float scale, wn_stft **out_stft);

void wn_stft_analyse(wn_stft *stft, const float *hop, wn_complex *out_bins);

/* The frame that was analysed last, with its window, until the next synthesis. */
const float *wn_stft_frame(const wn_stft *stft);

/* Both complete a hop. The second adds a frame of samples to the earlier ones as it is. */
void wn_stft_synthesise(wn_stft *stft, const wn_complex *bins, float *out_hop);
void wn_stft_overlap(wn_stft *stft, const float *frame, float *out_hop);

void wn_stft_reset(wn_stft *stft);

static inline float wn_power(wn_complex bin) {
    return bin.real * bin.real + bin.imaginary * bin.imaginary;
}

static inline wn_complex wn_scaled(wn_complex bin, float gain) {
    return (wn_complex){bin.real * gain, bin.imaginary * gain};
}

#endif
