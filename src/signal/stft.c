/* Windowed analysis and weighted overlap-add. */
#include "signal/stft.h"

#include <math.h>
#include <string.h>

static const double least_weight = 1e-3;

struct wn_stft {
    size_t size, hop;
    size_t span; /* the whole hops that a frame lies in */
    wn_fft *fft;
    float *analysis_window, *synthesis_window, *frame;
    float *input, *overlap; /* [size] and [span] */
};

static double window_at(wn_framing framing, size_t place) {
    size_t first = (framing.size - framing.window_length) / 2;
    if (place < first || place >= first + framing.window_length)
        return 0;
    double index = (double)(place - first), length = (double)framing.window_length;
    double root = sin(M_PI * index / length), inner = sin(M_PI * (index + 0.5) / length);
    switch (framing.window) {
    case WN_WINDOW_ROOT_HANN: return root;
    case WN_WINDOW_VORBIS: return sin(M_PI / 2 * inner * inner);
    case WN_WINDOW_HANN: return root * root;
    case WN_WINDOW_HAMMING: return 0.08 + 0.92 * root * root;
    default: return 1;
    }
}

/* Of a sample, through analysis and synthesis in all the frames that hold it. */
static double weight_at(wn_framing framing, size_t place_in_hop) {
    double sum = 0;
    for (size_t i = place_in_hop; i < framing.size; i += framing.hop)
        sum += window_at(framing, i) * window_at(framing, i);
    return sum;
}

bool wn_framing_is_invertible(wn_framing framing) {
    for (size_t i = 0; i < framing.hop; i++)
        if (weight_at(framing, i) < least_weight)
            return false;
    return true;
}

wn_status wn_stft_create(wn_arena *owner, wn_framing framing, float scale, wn_stft **out_stft) {
    size_t size = framing.size, hop = framing.hop;
    wn_stft *stft;
    WN_NEW(owner, stft, 1);
    *stft = (wn_stft){size, hop, (wn_framing_delay(framing) + 1) * hop};
    WN_TRY(wn_fft_create(owner, size, &stft->fft));
    WN_NEW(owner, stft->analysis_window, size);
    WN_NEW(owner, stft->synthesis_window, size);
    WN_NEW(owner, stft->frame, size);
    WN_NEW(owner, stft->input, size);
    WN_NEW(owner, stft->overlap, stft->span);
    for (size_t first = 0; first < hop; first++) {
        double total = fmax(weight_at(framing, first), least_weight);
        for (size_t i = first; i < size; i += hop) {
            double weight = window_at(framing, i);
            stft->analysis_window[i] = (float)(weight * scale);
            stft->synthesis_window[i] = (float)(weight / scale / (double)size / total);
        }
    }
    *out_stft = stft;
    return WN_OK;
}

void wn_stft_analyse(wn_stft *stft, const float *hop, wn_complex *out_bins) {
    size_t kept = stft->size - stft->hop;
    memmove(stft->input, stft->input + stft->hop, kept * sizeof *hop);
    memcpy(stft->input + kept, hop, stft->hop * sizeof *hop);
    for (size_t i = 0; i < stft->size; i++)
        stft->frame[i] = stft->input[i] * stft->analysis_window[i];
    wn_fft_forward(stft->fft, stft->frame, out_bins);
}

const float *wn_stft_frame(const wn_stft *stft) {
    return stft->frame;
}

void wn_stft_overlap(wn_stft *stft, const float *frame, float *out_hop) {
    size_t kept = stft->span - stft->hop;
    float *sums = stft->overlap + stft->span - stft->size;
    for (size_t i = 0; i < stft->size; i++)
        sums[i] += frame[i];
    memcpy(out_hop, stft->overlap, stft->hop * sizeof *out_hop);
    memmove(stft->overlap, stft->overlap + stft->hop, kept * sizeof *out_hop);
    memset(stft->overlap + kept, 0, stft->hop * sizeof *out_hop);
}

void wn_stft_synthesise(wn_stft *stft, const wn_complex *bins, float *out_hop) {
    wn_fft_inverse(stft->fft, bins, stft->frame);
    for (size_t i = 0; i < stft->size; i++)
        stft->frame[i] *= stft->synthesis_window[i];
    wn_stft_overlap(stft, stft->frame, out_hop);
}

void wn_stft_reset(wn_stft *stft) {
    memset(stft->input, 0, stft->size * sizeof *stft->input);
    memset(stft->overlap, 0, stft->span * sizeof *stft->overlap);
}
