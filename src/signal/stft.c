/* Windowed analysis and weighted overlap-add. */
#include "signal/stft.h"

#include <math.h>
#include <string.h>

struct wn_stft {
    size_t hop;
    wn_fft *fft;
    float *analysis_window, *synthesis_window, *frame;
    float *previous_input, *overlap;
};

static double window_at(wn_stft_window window, double index, double size) {
    if (window == WN_WINDOW_ROOT_HANN)
        return sin(M_PI * index / size);
    double inner = sin(M_PI * (index + 0.5) / size);
    return sin(M_PI / 2 * inner * inner);
}

wn_status wn_stft_create(wn_arena *owner, size_t hop, wn_stft_window window, float scale,
                         wn_stft **out_stft) {
    size_t size = 2 * hop;
    wn_stft *stft;
    WN_NEW(owner, stft, 1);
    stft->hop = hop;
    WN_TRY(wn_fft_create(owner, size, &stft->fft));
    WN_NEW(owner, stft->analysis_window, size);
    WN_NEW(owner, stft->synthesis_window, size);
    WN_NEW(owner, stft->frame, size);
    WN_NEW(owner, stft->previous_input, hop);
    WN_NEW(owner, stft->overlap, hop);
    for (size_t i = 0; i < size; i++) {
        double weight = window_at(window, (double)i, (double)size);
        stft->analysis_window[i] = (float)(weight * scale);
        stft->synthesis_window[i] = (float)(weight / scale / (double)size);
    }
    *out_stft = stft;
    return WN_OK;
}

void wn_stft_analyse(wn_stft *stft, const float *hop, wn_complex *out_bins) {
    for (size_t i = 0; i < stft->hop; i++) {
        stft->frame[i] = stft->previous_input[i] * stft->analysis_window[i];
        stft->frame[stft->hop + i] = hop[i] * stft->analysis_window[stft->hop + i];
    }
    memcpy(stft->previous_input, hop, stft->hop * sizeof *hop);
    wn_fft_forward(stft->fft, stft->frame, out_bins);
}

void wn_stft_synthesise(wn_stft *stft, const wn_complex *bins, float *out_hop) {
    wn_fft_inverse(stft->fft, bins, stft->frame);
    for (size_t i = 0; i < stft->hop; i++) {
        out_hop[i] = stft->overlap[i] + stft->frame[i] * stft->synthesis_window[i];
        stft->overlap[i] = stft->frame[stft->hop + i] * stft->synthesis_window[stft->hop + i];
    }
}

void wn_stft_reset(wn_stft *stft) {
    memset(stft->previous_input, 0, stft->hop * sizeof *stft->previous_input);
    memset(stft->overlap, 0, stft->hop * sizeof *stft->overlap);
}
