/* Our own readers of audio headers, and the writers that carry their chunks and tags on. */
#include "base/file.h"
#include "fuzz.h"
#include "media/formats/extent.h"
#include "media/formats/flac.h"
#include "media/formats/kind.h"
#include "media/formats/ogg.h"
#include "media/formats/wav.h"

static wn_status pull(void *context, void *bytes, size_t capacity, size_t *out_count) {
    wn_bytes *rest = context;
    *out_count = WN_MIN(WN_MIN(capacity, rest->size), 1 + rest->size % 509);
    for (size_t i = 0; i < *out_count; i++)
        ((uint8_t *)bytes)[i] = rest->data[i];
    *rest = (wn_bytes){rest->data + *out_count, rest->size - *out_count};
    return WN_OK;
}

static wn_status read_part(wn_arena *arena, wn_part *part, wn_audio_kind kind,
                           wn_audio_extras *extras) {
    if (kind == WN_KIND_WAV)
        WN_TRY(wn_wav_open(arena, part, extras, &(wn_wav){0}));
    else if (kind == WN_KIND_FLAC)
        WN_TRY(wn_flac_open(arena, part, extras, &(uint32_t){0}));
    else if (kind == WN_KIND_OGG)
        WN_TRY(wn_ogg_open(part, &(int){0}));
    else if (!part->start)
        WN_TRY(wn_sound_extent_of(part->feed, &(wn_sound_extent){0}));
    for (wn_bytes bytes = {.size = 1}; bytes.size; part->position += (int64_t)bytes.size)
        WN_TRY(wn_part_view(part, &bytes));
    return WN_OK;
}

static wn_status read_parts(wn_arena *arena, wn_feed *feed, wn_audio_extras *extras) {
    int64_t start = 0;
    do {
        wn_audio_kind kind;
        WN_TRY(wn_audio_kind_at(feed, &start, &kind));
        wn_part part = wn_part_whole(feed, start);
        WN_TRY(read_part(arena, &part, kind, start ? &(wn_audio_extras){0} : extras));
        if (part.next && part.next <= start && part.position > start)
            return wn_fail(WAVENN_INTERNAL, "the next part starts before this one");
        start = part.next > start ? part.next : 0;
    } while (start);
    return WN_OK;
}

static wn_status write_and_read_back(wn_arena *arena, const char *path,
                                     const wn_audio_extras *extras) {
    wn_audio_info like = {8000, 1, SF_FORMAT_PCM_16, .extras = extras};
    wn_audio_writer *writer;
    int64_t frames;
    WN_TRY(wn_audio_create(arena, path, like, false, &writer));
    WN_TRY(wn_audio_write(writer, (const float[]){0.5f, 0, -0.5f}, 3));
    WN_TRY(wn_audio_publish(writer));
    WN_TRY(wn_audio_count(path, (wn_pcm){0}, 10, &frames));
    return frames == 3 ? WN_OK : wn_fail(WAVENN_INTERNAL, "the extras changed the samples");
}

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_audio_extras extras = {0};
    wn_feed *feed;
    const char *folder, *path;
    WN_TRY(wn_feed_from(arena, "the input", pull, &input, &feed));
    WN_TRY(read_parts(arena, feed, &extras));
    if (!extras.tag_count && !extras.block_count)
        return WN_OK;
    WN_TRY(wn_folder_scratch(arena, &folder));
    WN_NEED(path =
                wn_arena_printf(arena, "%s/a.%s", folder, extras.tag_count % 2 ? "wav" : "flac"));
    return write_and_read_back(arena, path, &extras);
}
