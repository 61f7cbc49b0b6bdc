/* DeepFilterNet3's features, and how its gains and filters are applied. */
#include "tasks/denoise/dfn.h"

#include <math.h>
#include <string.h>

#include "signal/audio_class.h"
#include "tasks/denoise/dfn_settings.h"
#include "tasks/denoise/level.h"

enum { BANDS = WN_DFN_BANDS, FILTERED = WN_DFN_FILTERED_BINS, TAPS = WN_DFN_TAPS };
enum { GAINS_OUTPUT, FILTERS_OUTPUT };

/* Far below any sound. Without it, silence decays to denormals and then divides zero by zero. */
static const float least_magnitude = 1e-12f;
static const float least_power = 1e-10f, least_level = -100; /* the same, in dB */

typedef struct {
    wn_denoise_network network;
    int band_widths[BANDS];
    float memory, novelty; /* which add up to 1 */
    bool controls_level;
    size_t frames; /* so far */
    wn_level level;
    float mean_levels[BANDS], mean_magnitudes[FILTERED];
    wn_complex spectra[TAPS][WN_BINS]; /* frame t is in row t % TAPS */
} wn_dfn;

wn_time_axes wn_dfn_time_axes(void) {
    static const wn_time_axis axes[] = {{"feat_erb", 2}, {"feat_spec", 2}};
    return (wn_time_axes){axes, WN_COUNT(axes)};
}

static bool has_frames(wn_value *const *ports, size_t count, size_t first, size_t second) {
    return count >= 2 && wn_shape_is_fixed(&ports[0]->shape) &&
           wn_shape_is_fixed(&ports[1]->shape) && wn_shape_count(&ports[0]->shape) == first &&
           wn_shape_count(&ports[1]->shape) == second;
}

wn_status wn_dfn_describe(const wn_graph *graph, wn_description *out_description) {
    *out_description = (wn_description){WN_DENOISE_RATE, 2 * WN_HOP,       WN_HOP,
                                        2 * WN_HOP,      WN_WINDOW_VORBIS, WN_DFN_LOOKAHEAD};
    if (graph && wn_graph_streams(graph) &&
        has_frames(graph->inputs, graph->input_count, BANDS, 2 * FILTERED) &&
        has_frames(graph->outputs, graph->output_count, BANDS, 2 * FILTERED * TAPS))
        return WN_OK;
    return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                         "the model is no denoiser that was imported with --task denoise");
}

/* The bands' edges lie evenly on the ERB scale, as far as the narrowest width lets them. */
static void divide_bands(int narrowest, int *out_widths) {
    const double corner = 24.7 * 9.265, top = WN_DENOISE_RATE / 2.0;
    for (int band = 0, start = 0; band < BANDS; start += out_widths[band++]) {
        double hertz = corner * expm1(log1p(top / corner) * (band + 1) / BANDS);
        int end = band + 1 < BANDS ? (int)lround(hertz / top * WN_HOP) : WN_BINS;
        out_widths[band] = WN_MAX(end - start, narrowest);
    }
}

static float first_level(int band) {
    return -60 - 30.0f * band / (BANDS - 1);
}

static float first_magnitude(int bin) {
    return 0.001f - 0.0009f * bin / (FILTERED - 1);
}

static void reset(wn_denoise_network *network) {
    wn_dfn *dfn = (wn_dfn *)network;
    dfn->frames = 0;
    dfn->level = (wn_level){.gain = 1};
    memset(dfn->spectra, 0, sizeof dfn->spectra);
    for (int band = 0; band < BANDS; band++)
        dfn->mean_levels[band] = first_level(band);
    for (int bin = 0; bin < FILTERED; bin++)
        dfn->mean_magnitudes[bin] = first_magnitude(bin);
}

/* The gain rises slowly enough for the means to follow. It falls at once, and then what they have
 * learnt is scaled with it, so that an onset still stands out from what came before. */
static void scale_means(wn_dfn *dfn, float change) {
    float unlearnt = powf(dfn->memory, (float)(dfn->frames - 1));
    for (int band = 0; band < BANDS; band++) {
        float lowest = unlearnt * first_level(band) + (1 - unlearnt) * least_level;
        float shift = (1 - unlearnt) * 20 * log10f(change);
        dfn->mean_levels[band] = fmaxf(dfn->mean_levels[band] + shift, lowest);
    }
    for (int bin = 0; bin < FILTERED; bin++) {
        float first = unlearnt * first_magnitude(bin);
        dfn->mean_magnitudes[bin] = first + change * (dfn->mean_magnitudes[bin] - first);
    }
}

static void control_level(wn_dfn *dfn, const wn_complex *bins) {
    float before = dfn->level.gain;
    wn_level_follow(&dfn->level, bins);
    if (dfn->level.gain < before)
        scale_means(dfn, dfn->level.gain / before);
}

static float follow(const wn_dfn *dfn, float mean, float value) {
    return dfn->memory * mean + dfn->novelty * value;
}

static void band_features(wn_dfn *dfn, const wn_complex *bins, float *out_features) {
    for (int band = 0; band < BANDS; band++) {
        float power = 0;
        for (int i = 0; i < dfn->band_widths[band]; i++)
            power += wn_power(wn_scaled(*bins++, dfn->level.gain));
        float level = 10 * log10f(power / dfn->band_widths[band] + least_power);
        dfn->mean_levels[band] = follow(dfn, dfn->mean_levels[band], level);
        out_features[band] = (level - dfn->mean_levels[band]) / 40;
    }
}

static void bin_features(wn_dfn *dfn, const wn_complex *bins, float *out_features) {
    for (int bin = 0; bin < FILTERED; bin++) {
        wn_complex value = wn_scaled(bins[bin], dfn->level.gain);
        float mean = follow(dfn, dfn->mean_magnitudes[bin], sqrtf(wn_power(value)));
        dfn->mean_magnitudes[bin] = WN_MAX(mean, least_magnitude);
        wn_complex unit = wn_scaled(value, 1 / sqrtf(dfn->mean_magnitudes[bin]));
        out_features[bin] = unit.real;
        out_features[FILTERED + bin] = unit.imaginary;
    }
}

/* Tap 0 is the oldest frame, and the last tap the newest. */
static const wn_complex *spectrum_at(const wn_dfn *dfn, int tap) {
    return dfn->spectra[(dfn->frames + tap) % TAPS];
}

static void apply_gains(const wn_dfn *dfn, const float *gains, wn_complex *out_bins) {
    const wn_complex *noisy = spectrum_at(dfn, TAPS - 1 - WN_DFN_LOOKAHEAD);
    for (int band = 0; band < BANDS; band++)
        for (int i = 0; i < dfn->band_widths[band]; i++)
            *out_bins++ = wn_scaled(*noisy++, gains[band]);
}

static void apply_filters(const wn_dfn *dfn, const float *filters, wn_complex *out_bins) {
    memset(out_bins, 0, FILTERED * sizeof *out_bins);
    for (int tap = 0; tap < TAPS; tap++) {
        const wn_complex *noisy = spectrum_at(dfn, tap);
        for (int bin = 0; bin < FILTERED; bin++) {
            const float *weight = filters + 2 * (bin * TAPS + tap);
            out_bins[bin].real += noisy[bin].real * weight[0] - noisy[bin].imaginary * weight[1];
            out_bins[bin].imaginary +=
                noisy[bin].real * weight[1] + noisy[bin].imaginary * weight[0];
        }
    }
}

static wn_status filter(wn_dfn *dfn, const float *const features[2], wn_complex *out_bins) {
    float gains[BANDS], filters[2 * FILTERED * TAPS];
    WN_TRY(wn_sequence_push(dfn->network.sequence, features));
    if (!wn_sequence_pull(dfn->network.sequence, GAINS_OUTPUT, gains) ||
        !wn_sequence_pull(dfn->network.sequence, FILTERS_OUTPUT, filters))
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "the model looks ahead, unlike DeepFilterNet3");
    apply_gains(dfn, gains, out_bins);
    apply_filters(dfn, filters, out_bins);
    return WN_OK;
}

static wn_status enhance(wn_denoise_network *network, float *out_hop) {
    wn_dfn *dfn = (wn_dfn *)network;
    float levels[BANDS], units[2 * FILTERED];
    wn_complex *newest = dfn->spectra[dfn->frames++ % TAPS], enhanced[WN_BINS] = {0};
    memcpy(newest, network->bins, WN_BINS * sizeof *newest);
    if (dfn->controls_level)
        control_level(dfn, newest);
    band_features(dfn, newest, levels);
    bin_features(dfn, newest, units);
    /* The network was trained to answer for the frame two before the one that it is shown. */
    if (dfn->frames > WN_DFN_LOOKAHEAD)
        WN_TRY(filter(dfn, (const float *[]){levels, units}, enhanced));
    wn_stft_synthesise(network->stft, enhanced, out_hop);
    return WN_OK;
}

wn_status wn_dfn_create(wn_arena *owner, const wn_graph *graph, bool controls_level,
                        wn_stream_layout *out_layout, wn_denoise_network **out_network) {
    wn_dfn *dfn;
    wn_dfn_settings settings;
    WN_TRY(wn_dfn_settings_of(graph, &settings));
    WN_NEW(owner, dfn, 1);
    dfn->network = (wn_denoise_network){enhance, reset};
    divide_bands((int)settings.narrowest_band, dfn->band_widths);
    dfn->memory = settings.memory;
    dfn->novelty = (float)(round(1e7 * (1 - (double)settings.memory)) / 1e7);
    dfn->controls_level = controls_level;
    *out_network = &dfn->network;
    return wn_stream_layout_of(owner, graph, (wn_time_axes){0}, out_layout);
}
