/* Running items and pairs of files through an engine, and measuring what comes out. */
#include "tools/mask/evaluate.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "media/recording.h"
#include "media/stoi.h"
#include "signal/quality.h"
#include "tasks/denoise/channel.h"
#include "tasks/denoise/stream.h"
#include "tools/denoise.h"
#include "tools/mask/corpus.h"

enum { MOST_PAIR_SECONDS = 3600 };

const wn_quality_gate *wn_quality_gate_of(wn_measure measure) {
    static const wn_quality_gate gates[WN_MEASURES] = {
        [WN_SYNTHETIC_GAIN] = {"synthetic_si_sdr_gain_db", "SI-SDR gain, synthetic (dB)", 3},
        [WN_NATURAL_GAIN] = {"natural_si_sdr_gain_db", "SI-SDR gain, natural (dB)", 1},
        [WN_STOI_CHANGE] = {"stoi_change", "STOI change, natural", -0.02},
        [WN_NOISE_ATTENUATION] = {"noise_attenuation_db", "Noise attenuation (dB)", 6},
        [WN_CLEAN_CHANGE] = {"clean_level_change_db", "Clean level change (dB)", 1, true}};
    return &gates[measure];
}

bool wn_quality_gate_passes(wn_measure measure, double median) {
    const wn_quality_gate *gate = wn_quality_gate_of(measure);
    return gate->is_ceiling ? median <= gate->bound : median >= gate->bound;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double wn_series_median(wn_mask_series series) {
    qsort(series.values, series.count, sizeof *series.values, ascending);
    return (series.values[(series.count - 1) / 2] + series.values[series.count / 2]) / 2;
}

static wn_status record(wn_arena *arena, wn_scores *scores, wn_measure measure, bool recorded_noise,
                        double value) {
    WN_APPEND(arena, scores->all[measure].values, scores->all[measure].count, value);
    if (recorded_noise)
        WN_APPEND(arena, scores->recorded[measure].values, scores->recorded[measure].count, value);
    return WN_OK;
}

typedef struct {
    double si_sdr, stoi;
} speech_quality;

static wn_status judge(wn_recording clean, const float *estimate, speech_quality *out_quality) {
    out_quality->si_sdr = wn_si_sdr(clean.samples, estimate, clean.count);
    return wn_stoi(clean.samples, estimate, clean.count, clean.rate, &out_quality->stoi);
}

static wn_status record_speech(wn_arena *arena, wn_scores *scores, bool recorded_noise,
                               speech_quality before, speech_quality after) {
    WN_TRY(record(arena, scores, WN_NATURAL_GAIN, recorded_noise, after.si_sdr - before.si_sdr));
    return record(arena, scores, WN_STOI_CHANGE, recorded_noise, after.stoi - before.stoi);
}

static double level_drop(const wn_item *item, const float *output) {
    return 10 * log10(wn_energy(item->mixture, WN_ITEM_SAMPLES) /
                      (wn_energy(output, WN_ITEM_SAMPLES) + DBL_EPSILON));
}

static wn_status score_item(wn_arena *arena, const wn_item *item, speech_quality before,
                            const float *output, wn_scores *scores) {
    bool recorded = item->recorded_noise;
    speech_quality after = {0};
    switch (item->kind) {
    case WN_ITEM_NOISE:
        return record(arena, scores, WN_NOISE_ATTENUATION, recorded, level_drop(item, output));
    case WN_ITEM_CLEAN:
        return record(arena, scores, WN_CLEAN_CHANGE, false, fabs(level_drop(item, output)));
    case WN_ITEM_SYNTHETIC:
        return record(arena, scores, WN_SYNTHETIC_GAIN, recorded,
                      wn_si_sdr(item->speech, output, WN_ITEM_SAMPLES) - before.si_sdr);
    default:
        WN_TRY(
            judge((wn_recording){item->speech, WN_ITEM_SAMPLES, WN_DENOISE_RATE}, output, &after));
        return record_speech(arena, scores, recorded, before, after);
    }
}

/* The selector's channel records all three engines in one pass. */
static wn_status run_item(wn_channel *channel, const wn_item *item) {
    float discarded[WN_HOP];
    wn_channel_reset(channel);
    for (size_t at = 0, taken = 0; at < WN_ITEM_SAMPLES; at += taken) {
        WN_TRY(wn_channel_push(channel, item->mixture + at, WN_HOP, &taken));
        wn_channel_pull(channel, discarded, WN_HOP);
    }
    return wn_channel_flush(channel);
}

static wn_status stream_item(wavenn_stream *stream, const wn_item *item, float *out_samples) {
    size_t done = 0;
    wavenn_stream_reset(stream);
    for (size_t at = 0, taken = 0; at < WN_ITEM_SAMPLES; at += taken) {
        WN_TRY(wavenn_stream_push(stream, item->mixture + at, WN_ITEM_SAMPLES - at, &taken));
        done += wavenn_stream_pull(stream, out_samples + done, WN_ITEM_SAMPLES - done);
    }
    WN_TRY(wavenn_stream_flush(stream));
    wavenn_stream_pull(stream, out_samples + done, WN_ITEM_SAMPLES - done);
    return WN_OK;
}

static wn_status score_engines(wn_arena *arena, wavenn_denoise_engine run, const wn_item *item,
                               float *const *outputs, wn_scores *scores) {
    speech_quality before = {wn_si_sdr(item->speech, item->mixture, WN_ITEM_SAMPLES)};
    if (item->kind == WN_ITEM_NATURAL)
        WN_TRY(
            wn_stoi(item->speech, item->mixture, WN_ITEM_SAMPLES, WN_DENOISE_RATE, &before.stoi));
    for (unsigned engine = 0; engine < WN_DENOISE_ENGINES; engine++)
        if (engine == run || run == WAVENN_DENOISE_SELECTOR)
            WN_TRY(score_item(arena, item, before, outputs[engine], &scores[engine]));
    return WN_OK;
}

wn_status wn_evaluate_corpus(wn_arena *arena, wn_denoise_model *model, wn_test_set set,
                             const wavenn_reporter *reporter,
                             wn_scores scores[WN_DENOISE_ENGINES]) {
    if (set.items < WN_ITEM_CYCLE)
        return wn_fail(WAVENN_USAGE, "it takes at least %d items to meet every kind",
                       WN_ITEM_CYCLE);
    WN_SCRATCH(scratch);
    wn_corpus *corpus;
    wn_channel *channel = NULL;
    wavenn_stream *stream = NULL;
    wn_item *item;
    float *outputs[WN_DENOISE_ENGINES];
    WN_TRY(wn_corpus_open(&scratch, set.speech_folder, set.noise_folder, set.seed, &corpus));
    WN_TRY(model->engine == WAVENN_DENOISE_SELECTOR
               ? wn_channel_create(&scratch, model, 1, &channel)
               : wn_denoise_stream_create(&scratch, model, WN_DENOISE_RATE, 1, &stream));
    WN_NEW(&scratch, item, 1);
    for (int engine = 0; engine < WN_DENOISE_ENGINES; engine++)
        WN_NEW(&scratch, outputs[engine], WN_ITEM_SAMPLES);
    if (channel)
        wn_channel_record(channel, outputs);
    for (size_t index = 0; index < set.items; index++) {
        wn_progress(reporter, "scoring", (double)index / (double)set.items);
        WN_TRY(wn_corpus_item(corpus, WN_SPLIT_ALL, index, item));
        WN_TRY(wn_context(channel ? run_item(channel, item)
                                  : stream_item(stream, item, outputs[model->engine]),
                          "item %zu", index));
        WN_TRY(wn_context(score_engines(arena, model->engine, item, outputs, scores), "item %zu",
                          index));
    }
    return WN_OK;
}

/* Collects the mean of the channels, as wn_recording_read does. */
typedef struct {
    float *samples;
    size_t count, capacity;
    int channels;
} collector;

static wn_status collect(void *context, const float *frames, size_t count) {
    collector *into = context;
    for (size_t i = 0; i < count && into->count < into->capacity; i++, into->count++)
        for (int c = 0; c < into->channels; c++)
            into->samples[into->count] += frames[i * into->channels + c] / (float)into->channels;
    return WN_OK;
}

static wn_status score_pair(wn_denoise_model *model, const char *noisy_path, const char *clean_path,
                            speech_quality *out_before, speech_quality *out_after) {
    WN_SCRATCH(scratch);
    wn_recording noisy, clean;
    WN_TRY(wn_recording_read(&scratch, noisy_path, MOST_PAIR_SECONDS, &noisy));
    WN_TRY(wn_recording_read(&scratch, clean_path, MOST_PAIR_SECONDS, &clean));
    if (noisy.rate != clean.rate || noisy.count != clean.count)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s and %s differ in rate or length", noisy_path,
                             clean_path);
    wn_audio_reader *reader;
    WN_TRY(wn_audio_open(&scratch, noisy_path, (wn_pcm){0}, NULL, &reader));
    collector output = {.capacity = noisy.count, .channels = wn_audio_describe(reader).channels};
    WN_NEW(&scratch, output.samples, output.capacity);
    WN_TRY(wn_denoise_audio(model, reader, (wn_audio_sink){collect, &output}, NULL));
    WN_TRY(wn_context(judge(clean, noisy.samples, out_before), "%s", clean_path));
    return judge(clean, output.samples, out_after);
}

/* Takes `failure`. */
static wn_status skip_pair(const char *name, wn_status failure, const wavenn_reporter *reporter,
                           json_t *details) {
    json_t *entry = json_pack("{so}", "file", wn_json_text(name));
    wn_status status = wn_json_set_failure(entry, failure, reporter);
    return wn_first_failure(status, wn_json_append(details, entry));
}

wn_status wn_evaluate_pairs(wn_arena *arena, wn_denoise_model *model, const char *noisy_folder,
                            const char *clean_folder, const wavenn_reporter *reporter,
                            wn_scores *scores, json_t *details) {
    const char **paths;
    size_t count = 0;
    WN_TRY(wn_recordings_list(arena, noisy_folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        wn_progress(reporter, "scoring", (double)i / (double)count);
        const char *name = paths[i] + strlen(noisy_folder), *clean_path;
        name += strspn(name, "/");
        WN_NEED(clean_path = wn_arena_printf(arena, "%s/%s", clean_folder, name));
        speech_quality before = {0}, after = {0};
        wn_status failure = score_pair(model, paths[i], clean_path, &before, &after);
        if (failure && count > 1 && wn_exit_code(failure) == 1) {
            WN_TRY(skip_pair(name, failure, reporter, details));
            continue;
        }
        WN_TRY(failure);
        WN_TRY(record_speech(arena, scores, false, before, after));
        WN_TRY(wn_json_append(details,
                              json_pack("{so sf sf sf sf}", "file", wn_json_text(name),
                                        "noisy_si_sdr_db", before.si_sdr, "si_sdr_db", after.si_sdr,
                                        "noisy_stoi", before.stoi, "stoi", after.stoi)));
    }
    return WN_OK;
}
