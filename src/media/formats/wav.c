#include "media/formats/wav.h"

#include <stdlib.h>
#include <string.h>

#include "media/formats/extent.h"

enum { RIFF_HEADER = 12, CHUNK_HEADER = 8, DS64_SIZE = 28, MOST_CHUNKS = 4096 };
enum { FMT_SIZE = 16, FMT_SPEAKERS_AT = 20, FMT_SUBTYPE_AT = 24, EXTENSIBLE = 0xfffe };
enum { BEXT_SIZE = 602, BEXT_TIME_AT = 338, ID3V1_SIZE = 128, MOST_FILLING = 512 };

static bool is_one_of(wn_bytes bytes, const char *ids) {
    for (; bytes.size >= 4 && *ids; ids += 4)
        if (!memcmp(bytes.data, ids, 4))
            return true;
    return false;
}

static bool has_chunk_id(wn_bytes bytes) {
    for (size_t i = 0; bytes.size >= CHUNK_HEADER && i < 4; i++)
        if (bytes.data[i] < ' ' || bytes.data[i] > '~')
            return false;
    return bytes.size >= CHUNK_HEADER;
}

static int64_t chunk_size(wn_bytes chunk) {
    return (int64_t)wn_little(chunk.data + 4, 4);
}

static int64_t padded_size(wn_bytes chunk) {
    return CHUNK_HEADER + (chunk_size(chunk) + 1) / 2 * 2;
}

static wn_bytes after(wn_bytes bytes, int64_t count) {
    size_t skipped = (size_t)WN_MIN(count, (int64_t)bytes.size);
    return (wn_bytes){bytes.data + skipped, bytes.size - skipped};
}

static void read_format(wn_bytes body, wn_wav *wav) {
    static const struct {
        int tag, size, encoding;
    } encodings[] = {{1, 1, SF_FORMAT_PCM_U8}, {1, 2, SF_FORMAT_PCM_16}, {1, 3, SF_FORMAT_PCM_24},
                     {1, 4, SF_FORMAT_PCM_32}, {3, 4, SF_FORMAT_FLOAT},  {3, 8, SF_FORMAT_DOUBLE},
                     {6, 1, SF_FORMAT_ALAW},   {7, 1, SF_FORMAT_ULAW}};
    int tag = (int)wn_little(body.data, 2), size = ((int)wn_little(body.data + 14, 2) + 7) / 8;
    wav->info.channels = (int)wn_little(body.data + 2, 2);
    wav->info.rate = (int)WN_MIN(wn_little(body.data + 4, 4), INT32_MAX);
    wav->frame_size = (int)wn_little(body.data + 12, 2);
    if (tag == EXTENSIBLE && body.size >= FMT_SUBTYPE_AT + 2) {
        wav->info.speakers = (uint32_t)wn_little(body.data + FMT_SPEAKERS_AT, 4);
        tag = (int)wn_little(body.data + FMT_SUBTYPE_AT, 2);
    }
    wav->is_mpeg = tag == 0x50 || tag == 0x55;
    for (size_t i = 0; i < WN_COUNT(encodings); i++)
        if (encodings[i].tag == tag && encodings[i].size == size &&
            wav->frame_size == size * wav->info.channels)
            wav->info.encoding = encodings[i].encoding;
}

static wn_status read_tags(wn_arena *arena, wn_bytes chunk, wn_audio_extras *extras) {
    wn_bytes body = after(chunk, CHUNK_HEADER);
    if (wn_bytes_have(chunk, 0, "bext") && body.size >= BEXT_TIME_AT + 8) {
        unsigned long long time = wn_little(body.data + BEXT_TIME_AT, 8);
        const char *text;
        WN_NEED(text = wn_arena_printf(arena, "%llu", time));
        return wn_extras_add_text(arena, extras, WN_TAG_TIME_REFERENCE, text);
    }
    if (!wn_bytes_have(chunk, 0, "LIST") || !wn_bytes_have(body, 0, "INFO"))
        return WN_OK;
    for (wn_bytes tag = after(body, 4); has_chunk_id(tag); tag = after(tag, padded_size(tag))) {
        wn_bytes value = after(tag, CHUNK_HEADER);
        value.size = (size_t)WN_MIN((int64_t)value.size, chunk_size(tag));
        if (!wn_bytes_have(tag, 0, "ISFT") && extras->tag_count < MOST_CHUNKS)
            WN_TRY(wn_extras_add_tag(arena, extras, (wn_bytes){tag.data, 4}, value));
    }
    return WN_OK;
}

/* Padding is left out, and so is what describes the old samples. */
static wn_status keep_chunk(wn_arena *arena, wn_feed *feed, int64_t at, wn_bytes chunk,
                            wn_audio_extras *extras) {
    size_t size = CHUNK_HEADER + (size_t)chunk_size(chunk);
    if (is_one_of(chunk, "fmt ds64datafactJUNKjunkPAD FLLRPEAKlevlMD5 ") ||
        size > WN_FEED_MOST_HELD || extras->block_count >= MOST_CHUNKS)
        return WN_OK;
    WN_TRY(wn_feed_view(feed, at, size, &chunk));
    if (chunk.size < size)
        return WN_OK;
    chunk.size = size;
    WN_TRY(wn_extras_add_block(arena, extras, chunk));
    return read_tags(arena, chunk, extras);
}

/* Whether a chunk, a tag or another WAV starts at `at`, or only filling is left. Loud samples can
 * pass for a chunk's name, so a rare one must also fit into the whole, whose end the mark holds. */
static wn_status ends_samples(const wn_part *part, int64_t at, bool *out_ends) {
    static const uint8_t zeros[MOST_FILLING];
    wn_bytes next;
    WN_TRY(wn_feed_view(part->feed, at, MOST_FILLING, &next));
    *out_ends = is_one_of(next, "RIFFRF64LISTid3 ID3 ID3\2ID3\3ID3\4APETcue smplbextiXMLJUNK") ||
                (has_chunk_id(next) && at + CHUNK_HEADER + chunk_size(next) <= part->mark) ||
                (wn_bytes_have(next, 0, "TAG") && next.size == ID3V1_SIZE) ||
                (next.size < MOST_FILLING && !memcmp(next.data, zeros, next.size));
    return WN_OK;
}

/* Goes over the chunks after the samples, to where another recording may start. */
static wn_status pass_trailer(wn_arena *arena, wn_part *part, wn_audio_extras *extras) {
    for (int count = 0; count < MOST_CHUNKS; count++) {
        wn_bytes chunk;
        WN_TRY(wn_feed_view(part->feed, part->next, CHUNK_HEADER, &chunk));
        if (!has_chunk_id(chunk) || is_one_of(chunk, "RIFFRF64") ||
            chunk_size(chunk) > WN_FEED_MOST_HELD / 2)
            break;
        int64_t size = padded_size(chunk);
        if (extras)
            WN_TRY(keep_chunk(arena, part->feed, part->next, chunk, extras));
        part->next += size;
    }
    return WN_OK;
}

/* At the end that the header states. A recorder that died left it too early, and a file past 4 GiB
 * has it wrapped round. Not every program pads an odd size. */
static wn_status judge_end(wn_part *part) {
    bool ends = false;
    part->extend = NULL;
    for (int64_t at = part->end; !ends && at <= part->end + (part->end - part->start) % 2; at++) {
        WN_TRY(ends_samples(part, at, &ends));
        part->next = ends ? at : 0;
    }
    if (!ends)
        part->end = WN_PART_ENDLESS;
    return WN_OK;
}

static wn_status judge_end_of_pipe(wn_part *part) {
    WN_TRY(judge_end(part));
    return part->next ? pass_trailer(NULL, part, NULL) : WN_OK;
}

static wn_status bound_samples(wn_arena *arena, wn_part *part, int64_t size,
                               wn_audio_extras *extras, wn_wav *wav) {
    wn_feed *feed = part->feed;
    part->end = wav->samples_at + size;
    part->promised_end = wn_size_is_placeholder((uint64_t)size) ? 0 : part->end;
    part->extend = judge_end_of_pipe;
    if (!feed->path)
        return WN_OK;
    WN_TRY(judge_end(part));
    wav->is_stale = !part->next;
    wav->info.frames =
        (WN_MIN(part->end, feed->size) - wav->samples_at) / WN_MAX(wav->frame_size, 1);
    return part->next ? pass_trailer(arena, part, extras) : WN_OK;
}

wn_status wn_wav_open(wn_arena *arena, wn_part *part, wn_audio_extras *extras, wn_wav *out_wav) {
    wn_feed *feed = part->feed;
    wn_bytes chunk;
    *out_wav = (wn_wav){0};
    extras->container = "wav";
    WN_TRY(wn_feed_view(feed, part->start, RIFF_HEADER, &chunk));
    int64_t whole = chunk.size < RIFF_HEADER ? 0 : chunk_size(chunk), long_size = -1;
    for (int64_t at = part->start + RIFF_HEADER, count = 0; count < MOST_CHUNKS; count++) {
        WN_TRY(wn_feed_view(feed, at, CHUNK_HEADER, &chunk));
        if (chunk.size < CHUNK_HEADER)
            break;
        int64_t size = chunk_size(chunk), next = at + padded_size(chunk);
        if (wn_bytes_have(chunk, 0, "data") && out_wav->info.channels) {
            out_wav->samples_at = at + CHUNK_HEADER;
            part->mark =
                wn_size_is_placeholder((uint64_t)whole) ? 0 : part->start + CHUNK_HEADER + whole;
            return bound_samples(arena, part, long_size < 0 ? size : long_size, extras, out_wav);
        }
        size_t wanted = CHUNK_HEADER + (size_t)WN_MIN(size, FMT_SUBTYPE_AT + 2);
        WN_TRY(wn_feed_view(feed, at, wanted, &chunk));
        wn_bytes body = after((wn_bytes){chunk.data, WN_MIN(chunk.size, wanted)}, CHUNK_HEADER);
        if (wn_bytes_have(chunk, 0, "fmt ") && body.size >= FMT_SIZE)
            read_format(body, out_wav);
        if (wn_bytes_have(chunk, 0, "ds64") && body.size >= 16) {
            whole = (int64_t)WN_MIN(wn_little(body.data, 8), WN_PART_ENDLESS);
            long_size = (int64_t)WN_MIN(wn_little(body.data + 8, 8), WN_PART_ENDLESS);
        }
        WN_TRY(keep_chunk(arena, feed, at, chunk, extras));
        at = next;
    }
    return WN_OK;
}

/* The chunks of a WAV come as they are. Other containers can bring a time reference. */
static wn_status chunks_to_add(wn_arena *arena, const wn_audio_extras *extras,
                               wn_audio_extras *out_chunks) {
    const char *time = wn_extras_tag(extras, WN_TAG_TIME_REFERENCE);
    if (wn_extras_are_from(extras, "wav"))
        *out_chunks = *extras;
    if (out_chunks->block_count || !time)
        return WN_OK;
    uint8_t chunk[CHUNK_HEADER + BEXT_SIZE] = "bext";
    wn_put_little(chunk + 4, BEXT_SIZE, 4);
    wn_put_little(chunk + CHUNK_HEADER + BEXT_TIME_AT, strtoull(time, NULL, 10), 8);
    return wn_extras_add_block(arena, out_chunks, (wn_bytes){chunk, sizeof chunk});
}

static uint8_t *put_long_sizes(uint8_t *at, uint64_t whole, uint64_t samples, uint64_t frames) {
    at = wn_put_little(mempcpy(at, "ds64", 4), DS64_SIZE, 4);
    at = wn_put_little(wn_put_little(at, whole, 8), samples, 8);
    return wn_put_little(wn_put_little(at, frames, 8), 0, 4);
}

wn_status wn_wav_header(wn_arena *arena, wn_feed *written, wn_audio_info like, wn_bytes *out_header,
                        int64_t *out_replaced) {
    wn_part part = wn_part_whole(written, 0);
    wn_audio_extras own = {0}, added = {0};
    wn_wav wav;
    wn_bytes old;
    WN_TRY(wn_wav_open(arena, &part, &own, &wav));
    WN_TRY(wn_feed_view(written, 0, (size_t)wav.samples_at, &old));
    if (!wav.samples_at)
        return wn_fail(WAVENN_IO, "its header is not what was written");
    WN_TRY(chunks_to_add(arena, like.extras, &added));
    int64_t size = wav.samples_at, rest = written->size - wav.samples_at;
    for (size_t i = 0; i < added.block_count; i++)
        size += padded_size(added.blocks[i]);
    bool is_long = size + rest - CHUNK_HEADER > UINT32_MAX;
    size += is_long ? CHUNK_HEADER + DS64_SIZE : 0;
    uint64_t whole = (uint64_t)(size + rest - CHUNK_HEADER);
    uint64_t samples = (uint64_t)WN_MIN(rest, like.frames * wav.frame_size);

    uint8_t *header, *at;
    WN_NEW(arena, header, (size_t)size);
    at = wn_put_little(mempcpy(header, is_long ? "RF64" : "RIFF", 4), is_long ? ~0u : whole, 4);
    at = mempcpy(at, "WAVE", 4);
    if (is_long)
        at = put_long_sizes(at, whole, samples, (uint64_t)like.frames);
    uint8_t *format = at + CHUNK_HEADER;
    at = mempcpy(at, old.data + RIFF_HEADER, (size_t)wav.samples_at - RIFF_HEADER - CHUNK_HEADER);
    if (wn_little(format, 2) == EXTENSIBLE)
        wn_put_little(format + FMT_SPEAKERS_AT, like.speakers, 4);
    for (size_t i = 0; i < added.block_count; at += padded_size(added.blocks[i++]))
        memcpy(at, added.blocks[i].data, added.blocks[i].size);
    wn_put_little(mempcpy(at, "data", 4), is_long ? ~0u : samples, 4);
    *out_header = (wn_bytes){header, (size_t)size};
    *out_replaced = wav.samples_at;
    return WN_OK;
}
