/* A source-filter voice, and six textbook noises. */
#include "tools/mask/synthesis.h"

#include <stdbool.h>
#include <string.h>

#include "base/status.h"
#include "tasks/denoise/frame.h"

enum { RATE = WN_DENOISE_RATE, FORMANTS = 5, LONGEST_SOUND = RATE / 2 };

/* Two poles, with a gain of one at 0 Hz. */
typedef struct {
    double gain, feedback[2], past[2];
} resonator;

static resonator tuned(double frequency, double bandwidth) {
    double radius = exp(-M_PI * bandwidth / RATE);
    double first = 2 * radius * cos(2 * M_PI * frequency / RATE), second = -radius * radius;
    return (resonator){1 - first - second, {first, second}};
}

static double resonate(resonator *filter, double input) {
    double output = filter->gain * input + filter->feedback[0] * filter->past[0] +
                    filter->feedback[1] * filter->past[1];
    filter->past[1] = filter->past[0];
    filter->past[0] = output;
    return output;
}

static double white(wn_random *random) {
    return wn_random_uniform(random, -1, 1);
}

static size_t duration(wn_random *random, double shortest, double longest) {
    return (size_t)(RATE * wn_random_uniform(random, shortest, longest));
}

/* Brings a sound to an RMS of `level`, then fades it in and out. */
static void shape(float *sound, size_t count, double level) {
    double energy = 1e-30;
    for (size_t i = 0; i < count; i++)
        energy += (double)sound[i] * sound[i];
    double gain = level * sqrt((double)count / energy);
    for (size_t i = 0; i < count; i++)
        sound[i] *= gain * sqrt(sin(M_PI * ((double)i + 0.5) / (double)count));
}

static void fricative(wn_random *random, float *sound, size_t count) {
    double centre = wn_random_uniform(random, 2500, 9000), previous = 0;
    resonator mouth = tuned(centre, centre / 2);
    for (size_t i = 0; i < count; i++) {
        double air = white(random);
        sound[i] = resonate(&mouth, air - previous);
        previous = air;
    }
    shape(sound, count, wn_random_uniform(random, 0.1, 0.4));
}

/* The slope of the air flow through the glottis, which opens gently and closes at once. */
static double glottal_pulse(double phase) {
    double open = phase / 0.6;
    return open < 1 ? open * (2 - 3 * open) : 0;
}

static void vowel(wn_random *random, double pitch, float *sound, size_t count) {
    static const double ranges[FORMANTS][2] = {
        {280, 800}, {900, 2200}, {2300, 3000}, {3300, 3900}, {4300, 5000}};
    resonator tract[FORMANTS];
    for (int k = 0; k < FORMANTS; k++)
        tract[k] = tuned(wn_random_uniform(random, ranges[k][0], ranges[k][1]), 80 + 40 * k);
    double start = pitch * wn_random_uniform(random, 0.85, 1.2);
    double end = start * wn_random_uniform(random, 0.85, 1.15), phase = 0;
    for (size_t i = 0; i < count; i++) {
        phase += (start + (end - start) * (double)i / (double)count) / RATE;
        phase -= floor(phase);
        double source = glottal_pulse(phase) + 0.03 * white(random), voice = source;
        for (int k = 0; k < FORMANTS; k++)
            voice = resonate(&tract[k], voice);
        /* A little of the source stands in for the formants above the fifth. */
        sound[i] = voice + 0.05 * source;
    }
    shape(sound, count, wn_random_uniform(random, 0.5, 1));
}

void wn_synthesise_speech(wn_random *random, float *samples, size_t count) {
    memset(samples, 0, count * sizeof *samples);
    double pitch = wn_random_uniform(random, 90, 240);
    for (size_t at = duration(random, 0.05, 0.5); at + LONGEST_SOUND < count;) {
        if (wn_random_int(random, 0, 1)) {
            size_t length = duration(random, 0.05, 0.14);
            fricative(random, samples + at, length);
            at += length;
        }
        size_t length = duration(random, 0.09, 0.3);
        vowel(random, pitch, samples + at, length);
        bool phrase_ends = wn_random_int(random, 0, 4) == 0;
        at += length + (phrase_ends ? duration(random, 0.2, 0.5) : duration(random, 0, 0.06));
    }
}

static void white_noise(wn_random *random, float *samples, size_t count) {
    for (size_t i = 0; i < count; i++)
        samples[i] = white(random);
}

/* Low-pass filters two octaves apart, each half as loud as the last, fall by 3 dB an octave. */
static void pink_noise(wn_random *random, float *samples, size_t count) {
    enum { FILTERS = 6 };
    double past[FILTERS] = {0};
    for (size_t i = 0; i < count; i++) {
        double input = white(random), sum = 0;
        for (int k = 0; k < FILTERS; k++) {
            past[k] += (input - past[k]) / (1 << 2 * k);
            sum += past[k] * (1 << k);
        }
        samples[i] = sum;
    }
}

static void narrow_band_noise(wn_random *random, float *samples, size_t count) {
    double centre = 200 * pow(2, wn_random_uniform(random, 0, 5));
    resonator band = tuned(centre, centre / 10);
    for (size_t i = 0; i < count; i++)
        samples[i] = resonate(&band, white(random));
}

static void hum(wn_random *random, float *samples, size_t count) {
    enum { PERIOD = RATE / 50, HARMONICS = 8 };
    float cycle[PERIOD] = {0};
    for (int harmonic = 1; harmonic <= HARMONICS; harmonic++) {
        double level = wn_random_uniform(random, 0.3, 1) / harmonic;
        double phase = wn_random_uniform(random, 0, 2 * M_PI);
        for (int i = 0; i < PERIOD; i++)
            cycle[i] += level * sin(2 * M_PI * harmonic * i / PERIOD + phase);
    }
    for (size_t i = 0; i < count; i++)
        samples[i] = cycle[i % PERIOD] + 0.01 * white(random);
}

static void impulsive_noise(wn_random *random, float *samples, size_t count) {
    double decay = exp(-1 / (double)duration(random, 0.002, 0.02)), burst = 0;
    for (size_t i = 0, next = duration(random, 0, 0.3); i < count; i++) {
        if (i == next) {
            burst = wn_random_uniform(random, 0.3, 1);
            next += duration(random, 0.05, 0.5);
        }
        samples[i] = (burst + 0.01) * white(random);
        burst *= decay;
    }
}

static void modulated_noise(wn_random *random, float *samples, size_t count) {
    double turn = 2 * M_PI * wn_random_uniform(random, 0.5, 6) / RATE;
    double depth = wn_random_uniform(random, 0.3, 0.9);
    pink_noise(random, samples, count);
    for (size_t i = 0; i < count; i++)
        samples[i] *= 1 + depth * sin(turn * (double)i);
}

void wn_synthesise_noise(wn_random *random, float *samples, size_t count) {
    static void (*const kinds[])(wn_random *, float *, size_t) = {
        white_noise, pink_noise, narrow_band_noise, hum, impulsive_noise, modulated_noise};
    kinds[wn_random_int(random, 0, WN_COUNT(kinds) - 1)](random, samples, count);
}
