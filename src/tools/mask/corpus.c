/* Drawing excerpts of recordings, and mixing them at set levels. */
#include "tools/mask/corpus.h"

#include <string.h>

#include "media/recording.h"
#include "signal/audio_class.h"
#include "signal/quality.h"
#include "tools/mask/synthesis.h"

enum { MOST_SECONDS = 120, MOST_KEPT_SAMPLES = 1 << 26, MOST_DRAWS = 32, SPLITS = WN_SPLIT_ALL };

typedef struct {
    const char *folder, **paths;
    wn_recording *kept; /* at 48 kHz; empty until read */
    size_t count;
} collection;

struct wn_corpus {
    wn_arena arena;
    collection speech, noise;
    int64_t seed;
    size_t kept_samples;
};

static wn_status open_collection(wn_arena *arena, const char *folder, collection *files) {
    files->folder = folder;
    WN_TRY(wn_recordings_list(arena, folder, &files->paths, &files->count));
    WN_NEW(arena, files->kept, files->count);
    return WN_OK;
}

static void release(void *corpus) {
    wn_arena_release(&((wn_corpus *)corpus)->arena);
}

wn_status wn_corpus_open(wn_arena *owner, const char *speech_folder, const char *noise_folder,
                         int64_t seed, wn_corpus **out_corpus) {
    wn_corpus *corpus;
    WN_NEW(owner, corpus, 1);
    WN_TRY(wn_arena_defer(owner, release, corpus));
    corpus->seed = seed;
    WN_TRY(open_collection(&corpus->arena, speech_folder, &corpus->speech));
    WN_TRY(open_collection(&corpus->arena, noise_folder, &corpus->noise));
    *out_corpus = corpus;
    return WN_OK;
}

bool wn_corpus_divides(const wn_corpus *corpus) {
    return corpus->speech.count >= SPLITS && corpus->noise.count >= SPLITS;
}

static size_t pick_file(wn_random *random, const collection *files, wn_split split) {
    static const wn_split turns[] = {WN_SPLIT_TRAIN, WN_SPLIT_VALIDATION, WN_SPLIT_TEST,
                                     WN_SPLIT_TRAIN, WN_SPLIT_TRAIN,      WN_SPLIT_TEST,
                                     WN_SPLIT_TRAIN};
    for (;;) {
        size_t index = (size_t)wn_random_int(random, 0, (int64_t)files->count - 1);
        if (split == WN_SPLIT_ALL || files->count < SPLITS ||
            turns[index % WN_COUNT(turns)] == split)
            return index;
    }
}

/* A recording that there is no room to keep goes in `scratch`. */
static wn_status load(wn_corpus *corpus, collection *files, size_t index, wn_arena *scratch,
                      wn_recording *out_recording) {
    *out_recording = files->kept[index];
    if (out_recording->count)
        return WN_OK;
    bool keep = corpus->kept_samples < MOST_KEPT_SAMPLES;
    wn_recording original;
    WN_TRY(wn_recording_read(scratch, files->paths[index], MOST_SECONDS, &original));
    WN_TRY(wn_recording_resample(keep ? &corpus->arena : scratch, original, WN_DENOISE_RATE,
                                 out_recording));
    if (keep) {
        files->kept[index] = *out_recording;
        corpus->kept_samples += out_recording->count;
    }
    return WN_OK;
}

/* Whether at least `hops` hops are within 30 dB of the loudest, which is above digital silence. */
static bool sounds_for(const float *samples, int hops) {
    double energies[WN_ITEM_HOPS], loudest = 0;
    for (int hop = 0; hop < WN_ITEM_HOPS; hop++) {
        energies[hop] = wn_energy(samples + hop * WN_HOP, WN_HOP);
        loudest = fmax(loudest, energies[hop]);
    }
    for (int hop = 0; hop < WN_ITEM_HOPS; hop++)
        hops -= energies[hop] > 1e-3 * loudest;
    return loudest > 1e-8 * WN_HOP && hops <= 0;
}

/* An excerpt with sound in it. A recording that is too short is repeated. */
static wn_status draw(wn_corpus *corpus, collection *files, wn_split split, int least_hops,
                      wn_random *random, float *samples) {
    for (int attempt = 0; attempt < MOST_DRAWS; attempt++) {
        WN_SCRATCH(scratch);
        wn_recording recording = {0};
        WN_TRY(load(corpus, files, pick_file(random, files, split), &scratch, &recording));
        if (!recording.count)
            continue;
        int64_t spare = (int64_t)recording.count - WN_ITEM_SAMPLES;
        size_t start = (size_t)wn_random_int(random, 0, WN_MAX(spare, 0));
        for (size_t at = 0; at < WN_ITEM_SAMPLES; at += recording.count)
            memcpy(samples + at, recording.samples + start,
                   WN_MIN(recording.count, WN_ITEM_SAMPLES - at) * sizeof *samples);
        if (sounds_for(samples, least_hops))
            return WN_OK;
    }
    return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "the recordings in %s are silent, or nearly so",
                         files->folder);
}

static void set_level(float *samples, double decibels) {
    double rms = sqrt(wn_energy(samples, WN_ITEM_SAMPLES) / WN_ITEM_SAMPLES);
    float gain = (float)(pow(10, decibels / 20) / rms);
    for (size_t i = 0; i < WN_ITEM_SAMPLES; i++)
        samples[i] *= gain;
}

static wn_status make_speech(wn_corpus *corpus, wn_split split, double level, wn_random *random,
                             wn_item *item) {
    if (item->kind == WN_ITEM_SYNTHETIC)
        wn_synthesise_speech(random, item->speech, WN_ITEM_SAMPLES);
    else
        WN_TRY(draw(corpus, &corpus->speech, split, WN_ITEM_HOPS / 4, random, item->speech));
    set_level(item->speech, level);
    return WN_OK;
}

static wn_status make_noise(wn_corpus *corpus, wn_split split, double level, wn_random *random,
                            wn_item *item) {
    if (item->recorded_noise)
        WN_TRY(draw(corpus, &corpus->noise, split, 1, random, item->noise));
    else
        wn_synthesise_noise(random, item->noise, WN_ITEM_SAMPLES);
    set_level(item->noise, level);
    return WN_OK;
}

/* A room and a microphone leave no bin empty. Without this hiss, every bin that a narrow noise
 * misses would teach that faint sound is speech. */
static void add_hiss(wn_random *random, double decibels, float *samples) {
    double peak = sqrt(3) * pow(10, decibels / 20);
    for (size_t i = 0; i < WN_ITEM_SAMPLES; i++)
        samples[i] += (float)wn_random_uniform(random, -peak, peak);
}

/* Training sees more noise alone than scoring does. Every other noise is a recording. */
static void schedule(bool training, size_t index, wn_item *item) {
    static const size_t shares[2][WN_ITEM_KINDS] = {
        {[WN_ITEM_NATURAL] = 4, [WN_ITEM_SYNTHETIC] = 3, [WN_ITEM_NOISE] = 2, [WN_ITEM_CLEAN] = 1},
        {[WN_ITEM_NATURAL] = 3, [WN_ITEM_SYNTHETIC] = 2, [WN_ITEM_NOISE] = 4, [WN_ITEM_CLEAN] = 1}};
    size_t place = index % WN_ITEM_CYCLE;
    for (item->kind = 0; place >= shares[training][item->kind]; item->kind++)
        place -= shares[training][item->kind];
    item->recorded_noise = (index + index / WN_ITEM_CYCLE) % 2 == 0;
}

wn_status wn_corpus_item(wn_corpus *corpus, wn_split split, size_t index, wn_item *out_item) {
    wn_random random = {(uint64_t)corpus->seed};
    random.state = wn_random_bits(&random) + ((uint64_t)split << 32) + index;
    random.state = wn_random_bits(&random);
    bool training = split != WN_SPLIT_ALL;
    memset(out_item, 0, sizeof *out_item);
    schedule(training, index, out_item);
    double level = wn_random_uniform(&random, -36, -24);
    double noise_level = level + 5.0 * (double)wn_random_int(&random, -2, 2);
    if (out_item->kind != WN_ITEM_NOISE)
        WN_TRY(make_speech(corpus, split, level, &random, out_item));
    if (out_item->kind != WN_ITEM_CLEAN)
        WN_TRY(make_noise(corpus, split, noise_level, &random, out_item));
    if (out_item->kind != WN_ITEM_CLEAN && training)
        add_hiss(&random, noise_level - wn_random_uniform(&random, 10, 25), out_item->noise);
    for (size_t i = 0; i < WN_ITEM_SAMPLES; i++)
        out_item->mixture[i] = out_item->speech[i] + out_item->noise[i];
    return WN_OK;
}
