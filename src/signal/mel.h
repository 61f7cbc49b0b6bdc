/* Log-mel features as NeMo computes them for 16 kHz audio, from a stream of samples.
 *
 * In order: pre-emphasis 0.97, 256 mirrored samples at each end, an FFT of 512 every 160 samples
 * under a centred window, power, the filter bank, and ln(x + 2^-24). A recording of N > 0 samples
 * has N / 160 + 1 frames. */
#ifndef WN_SIGNAL_MEL_H
#define WN_SIGNAL_MEL_H

#include "base/tensor.h"

enum { WN_MEL_RATE = 16000, WN_MEL_HOP = 160, WN_MEL_FFT = 512 };

/* The attachments that describe a model's features. It has the first two, or else the third: bytes
 * of text that say how its features differ from these. */
#define WN_ATTACHED_WINDOW "window"
#define WN_ATTACHED_FILTER_BANK "filter_bank"
#define WN_ATTACHED_OTHER_FEATURES "other_features"

typedef struct wn_mel wn_mel;

/* It copies a checkpoint's own `window` and `filter_bank` ([bands, 257]). Where they are NULL
 * it computes a symmetric Hann window of 400, and Slaney bands up to 8 kHz. */
wn_status wn_mel_create(wn_arena *owner, size_t bands, const wn_tensor *window,
                        const wn_tensor *filter_bank, wn_mel **out_mel);

/* Takes samples until a frame is ready, and returns how many it took. */
size_t wn_mel_push(wn_mel *mel, const float *samples, size_t count);

/* Says that no sample follows, which readies the last frames. */
void wn_mel_end(wn_mel *mel);

/* Writes the next frame's bands, if one is ready. */
bool wn_mel_pull(wn_mel *mel, float *out_bands);

void wn_mel_reset(wn_mel *mel);

#endif
