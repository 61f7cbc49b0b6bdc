#include "media/stoi.h"

#include <float.h>
#include <math.h>

#include "media/recording.h"
#include "signal/quality.h"
#include "signal/stft.h"

enum { RATE = 10000, FRAME = 256, HOP = FRAME / 2, FFT = 512, BANDS = 15, SEGMENT = 30 };

static size_t frame_count(size_t samples) {
    return samples > FRAME ? (samples - FRAME + HOP - 1) / HOP : 0;
}

static void cut_frame(const float *window, const float *samples, size_t index, float *out_frame) {
    for (size_t i = 0; i < FRAME; i++)
        out_frame[i] = window[i] * samples[index * HOP + i];
}

/* Joins up, in both signals, the frames in which the clean one is within 40 dB of its loudest. */
static wn_status drop_silence(wn_arena *arena, const float *window, wn_recording pair[2]) {
    size_t frames = frame_count(pair[0].count);
    float frame[FRAME];
    double *energies, loudest = 0;
    WN_NEW(arena, energies, frames);
    for (size_t t = 0; t < frames; t++) {
        cut_frame(window, pair[0].samples, t, frame);
        energies[t] = wn_energy(frame, FRAME);
        loudest = fmax(loudest, energies[t]);
    }
    for (int which = 0; which < 2; which++) {
        float *joined;
        WN_NEW(arena, joined, (frames + 1) * HOP);
        size_t kept = 0;
        for (size_t t = 0; t < frames; t++) {
            if (energies[t] <= 1e-4 * loudest)
                continue;
            cut_frame(window, pair[which].samples, t, frame);
            for (size_t i = 0; i < FRAME; i++)
                joined[kept * HOP + i] += frame[i];
            kept++;
        }
        pair[which] = (wn_recording){joined, (kept + 1) * HOP, RATE};
    }
    return WN_OK;
}

/* The amplitude of each third-octave band from 150 Hz up, as [BANDS][frames]. */
static wn_status band_envelopes(wn_arena *arena, const float *window, wn_recording signal,
                                float **out_envelopes) {
    size_t frames = frame_count(signal.count);
    long edges[BANDS + 1];
    for (int band = 0; band <= BANDS; band++)
        edges[band] = lrint(150 * pow(2, (band - 0.5) / 3) * FFT / RATE);
    wn_fft *fft;
    WN_TRY(wn_fft_create(arena, FFT, &fft));
    WN_NEW(arena, *out_envelopes, BANDS * frames);
    float frame[FFT] = {0};
    wn_complex bins[FFT / 2 + 1];
    for (size_t t = 0; t < frames; t++) {
        cut_frame(window, signal.samples, t, frame);
        wn_fft_forward(fft, frame, bins);
        for (int band = 0; band < BANDS; band++) {
            float power = 0;
            for (long bin = edges[band]; bin < edges[band + 1]; bin++)
                power += wn_power(bins[bin]);
            (*out_envelopes)[band * frames + t] = sqrtf(power);
        }
    }
    return WN_OK;
}

/* The estimate is brought to the clean level, and limited so that its SDR is at least -15 dB. */
static double segment_score(const float *clean, const float *estimate) {
    double gain =
        sqrt(wn_energy(clean, SEGMENT)) / (sqrt(wn_energy(estimate, SEGMENT)) + DBL_EPSILON);
    double ceiling = 1 + pow(10, 15.0 / 20);
    float limited[SEGMENT];
    for (int t = 0; t < SEGMENT; t++)
        limited[t] = (float)WN_MIN(gain * estimate[t], ceiling * clean[t]);
    return wn_correlation(clean, limited, SEGMENT);
}

wn_status wn_stoi(const float *clean, const float *estimate, size_t count, int rate,
                  double *out_score) {
    WN_SCRATCH(scratch);
    wn_recording pair[2] = {{clean, count, rate}, {estimate, count, rate}};
    float window[FRAME], *envelopes[2];
    for (int i = 0; i < FRAME; i++)
        window[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * (i + 1) / (FRAME + 1)));
    for (int which = 0; which < 2; which++)
        WN_TRY(wn_recording_resample(&scratch, pair[which], RATE, &pair[which]));
    WN_TRY(drop_silence(&scratch, window, pair));
    size_t frames = frame_count(pair[0].count);
    if (frames < SEGMENT)
        return wn_fail(WAVENN_INVALID, "STOI needs at least 0.4 s of speech");
    for (int which = 0; which < 2; which++)
        WN_TRY(band_envelopes(&scratch, window, pair[which], &envelopes[which]));
    double total = 0;
    for (size_t band = 0; band < BANDS; band++)
        for (size_t at = band * frames; at + SEGMENT <= (band + 1) * frames; at++)
            total += segment_score(envelopes[0] + at, envelopes[1] + at);
    *out_score = total / (double)(BANDS * (frames - SEGMENT + 1));
    return WN_OK;
}
