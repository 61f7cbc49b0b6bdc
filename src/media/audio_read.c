/* Reading a recording part by part, and noticing what is wrong with it. */
#include "media/audio.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "media/formats/decoder.h"

#define CLIPPED_LEVEL 0.999f /* and above */
#define CLIPPED_SHARE 0.01   /* of all samples, from which a person is told */

struct wn_audio_reader {
    wn_feed *feed;
    wn_arena part_memory;
    wn_decoder *decoder; /* NULL at the end */
    wn_audio_info info;
    wn_audio_extras extras;
    const wavenn_reporter *reporter;
    int64_t position, clipped;
};

static void release_part(void *reader) {
    wn_arena_release(&((wn_audio_reader *)reader)->part_memory);
    ((wn_audio_reader *)reader)->decoder = NULL;
}

static bool may_be_bare(const char *path) {
    const char *dot = strrchr(path, '.');
    return !strcmp(path, "-") || (dot && (!strcasecmp(dot, ".raw") || !strcasecmp(dot, ".pcm")));
}

static wn_status open_bare(wn_audio_reader *reader, wn_pcm pcm) {
    static const struct {
        const char *name;
        int encoding, size;
    } encodings[] = {{"s16le", SF_FORMAT_PCM_16, 2},
                     {"s24le", SF_FORMAT_PCM_24, 3},
                     {"s32le", SF_FORMAT_PCM_32, 4},
                     {"f32le", SF_FORMAT_FLOAT, 4},
                     {"u8", SF_FORMAT_PCM_U8, 1}};
    wn_audio_info info = {pcm.rate ? pcm.rate : 16000, pcm.channels ? pcm.channels : 1};
    for (size_t i = 0; i < WN_COUNT(encodings); i++)
        if (!pcm.encoding || !strcmp(pcm.encoding, encodings[i].name)) {
            info.encoding = encodings[i].encoding;
            info.frames = reader->feed->size / encodings[i].size / info.channels;
            return wn_decoder_open_bare(&reader->part_memory, reader->feed, info, &reader->decoder);
        }
    return wn_fail(WAVENN_USAGE, "'%s' is not one of u8, s16le, s24le, s32le and f32le",
                   pcm.encoding);
}

static wn_status open_first_part(wn_arena *owner, wn_audio_reader *reader, const char *path,
                                 wn_pcm pcm) {
    wn_feed *feed = reader->feed;
    wn_audio_kind kind;
    wn_bytes first;
    int64_t start = 0;
    WN_TRY(wn_audio_kind_at(feed, &start, &kind));
    if (kind == WN_KIND_UNKNOWN && may_be_bare(path))
        return open_bare(reader, pcm);
    WN_TRY(wn_feed_view(feed, 0, 1, &first));
    if (!first.size)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is empty: it has no bytes", feed->name);
    return wn_decoder_open(&reader->part_memory, wn_part_whole(feed, start), kind,
                           (wn_audio_info){0}, owner, &reader->extras, &reader->decoder);
}

wn_status wn_audio_open(wn_arena *owner, const char *path, wn_pcm pcm,
                        const wavenn_reporter *reporter, wn_audio_reader **out_reader) {
    wn_audio_reader *reader;
    WN_NEW(owner, reader, 1);
    reader->reporter = reporter;
    WN_TRY(wn_feed_open(owner, path, &reader->feed));
    WN_TRY(wn_arena_defer(owner, release_part, reader));
    WN_TRY(open_first_part(owner, reader, path, pcm));
    const char *name = reader->feed->name;
    wn_audio_info info = reader->decoder->info;
    if (info.rate < WN_AUDIO_MIN_RATE || info.rate > WN_AUDIO_MAX_RATE)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s has a sample rate of %d Hz, outside %d to %d",
                             name, info.rate, WN_AUDIO_MIN_RATE, WN_AUDIO_MAX_RATE);
    if (reader->decoder->tracks > 1)
        wn_notice(reporter, "%s has %zu sound tracks, and only the first is read", name,
                  reader->decoder->tracks);
    info.frames = reader->feed->path ? info.frames : -1;
    info.extras = &reader->extras;
    reader->info = info;
    *out_reader = reader;
    return WN_OK;
}

wn_audio_info wn_audio_describe(const wn_audio_reader *reader) {
    return reader->info;
}

static void report_end_of_part(const wn_audio_reader *reader) {
    const wn_decoder *decoder = reader->decoder;
    double seconds = (double)reader->position / reader->info.rate;
    if (decoder->is_truncated)
        wn_notice(reader->reporter,
                  "%s is truncated: it ends at %.3f s, sooner than it should [%s]",
                  reader->feed->name, seconds, WN_AUDIO_CONTINUITY);
    else if (decoder->complaint)
        wn_notice(reader->reporter,
                  "%s is truncated, damaged or joined from pieces: %.3f s were read, and FFmpeg "
                  "says: %s [%s]",
                  reader->feed->name, seconds, decoder->complaint, WN_AUDIO_CONTINUITY);
}

static void report_clipping(const wn_audio_reader *reader) {
    int64_t samples = WN_MAX(reader->position * reader->info.channels, 1);
    double share = (double)reader->clipped / (double)samples;
    if (share >= CLIPPED_SHARE)
        wn_notice(reader->reporter,
                  "%s is clipped: %.1f%% of its samples reach full scale; record it at a lower "
                  "gain [%s]",
                  reader->feed->name, 100 * share, WN_AUDIO_NUMERIC);
}

static wn_status open_next_part(wn_audio_reader *reader) {
    int64_t start = reader->decoder->next;
    wn_audio_kind kind = WN_KIND_UNKNOWN;
    report_end_of_part(reader);
    release_part(reader);
    if (start)
        WN_TRY(wn_audio_kind_at(reader->feed, &start, &kind));
    if (kind != WN_KIND_WAV && kind != WN_KIND_FLAC && kind != WN_KIND_OGG) {
        report_clipping(reader);
        return WN_OK;
    }
    wn_audio_info first = reader->info;
    wn_audio_extras *unused;
    WN_NEW(&reader->part_memory, unused, 1);
    WN_TRY(wn_decoder_open(&reader->part_memory, wn_part_whole(reader->feed, start), kind, first,
                           &reader->part_memory, unused, &reader->decoder));
    wn_audio_info next = reader->decoder->info;
    if (next.rate == first.rate && next.channels == first.channels)
        return WN_OK;
    return WN_AUDIO_FAIL(WN_AUDIO_CONTINUITY,
                         "%s is joined from unlike recordings: at %.3f s it goes from %d to %d Hz, "
                         "and from %d to %d channels; give them one by one",
                         reader->feed->name, (double)reader->position / first.rate, first.rate,
                         next.rate, first.channels, next.channels);
}

wn_status wn_audio_read(wn_audio_reader *reader, float *frames, size_t capacity,
                        size_t *out_count) {
    const wn_audio_info *info = &reader->info;
    for (*out_count = 0; reader->decoder && *out_count < capacity;) {
        float *fresh = frames + *out_count * (size_t)info->channels;
        size_t count;
        WN_TRY(wn_decoder_read(reader->decoder, fresh, capacity - *out_count, &count));
        WN_TRY(
            wn_context(wn_audio_check(fresh, count, info->channels, info->rate, reader->position),
                       "%s", reader->feed->name));
        for (size_t i = 0; i < count * (size_t)info->channels; i++)
            reader->clipped += fabsf(fresh[i]) >= CLIPPED_LEVEL;
        reader->position += (int64_t)count;
        *out_count += count;
        if (*out_count < capacity)
            WN_TRY(open_next_part(reader));
    }
    return WN_OK;
}

wn_status wn_audio_count(const char *path, wn_pcm pcm, int64_t most, int64_t *out_frames) {
    enum { BLOCK = 4096 };
    WN_SCRATCH(scratch);
    wn_audio_reader *reader;
    float *frames;
    WN_TRY(wn_audio_open(&scratch, path, pcm, NULL, &reader));
    WN_NEW(&scratch, frames, BLOCK * (size_t)reader->info.channels);
    for (size_t count = 1; count && reader->position < most;)
        WN_TRY(wn_audio_read(reader, frames, BLOCK, &count));
    *out_frames = WN_MIN(reader->position, most);
    return WN_OK;
}
