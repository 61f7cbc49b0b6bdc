#include "media/formats/kind.h"

#include <string.h>

enum { MAGIC_SIZE = 12, FRAME_HEADER = 7, FRAMES_IN_A_ROW = 4, MOST_LEAD_IN = 4096 };

static const struct {
    size_t offset;
    const char *text;
    wn_audio_kind kind;
} magics[] = {
    {8, "WAVE", WN_KIND_WAV},
    {0, "fLaC", WN_KIND_FLAC},
    {0, "OggS", WN_KIND_OGG},
    {0, "FORM", WN_KIND_PLAIN},
    {0, ".snd", WN_KIND_PLAIN},
    {0, "caff", WN_KIND_PLAIN},
    {0, "riff", WN_KIND_PLAIN},
    {0, "NIST_1A", WN_KIND_PLAIN},
    {0, "Creative", WN_KIND_PLAIN},
    {0, "RIFF", WN_KIND_CODED},
    {0, "ID3", WN_KIND_CODED},
    {4, "ftyp", WN_KIND_CODED},
    {4, "styp", WN_KIND_CODED},
    {4, "moov", WN_KIND_CODED},
    {4, "mdat", WN_KIND_CODED},
    {4, "wide", WN_KIND_CODED},
    {0, "\x1a\x45\xdf\xa3", WN_KIND_CODED}, /* Matroska and WebM */
    {0, "\x30\x26\xb2\x75", WN_KIND_CODED}, /* ASF, which holds WMA */
    {0, "#!AMR", WN_KIND_CODED},
    {0, "FLV\1", WN_KIND_CODED},
    {0, "wvpk", WN_KIND_CODED},
    {0, "MAC ", WN_KIND_CODED},
    {0, "TTA1", WN_KIND_CODED},
};

/* Some formats have no header, only frames that each start with a sync word. These give the length
 * of the frame at `h`, or 0 if there is none. */
typedef size_t (*frame_length)(const uint8_t *h);

static size_t mpeg_frame(const uint8_t *h) {
    static const short kilobits[3][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384}};
    static const int rates[4] = {44100, 48000, 32000};
    int version = h[1] >> 3 & 3, layer = 4 - (h[1] >> 1 & 3), rate = rates[h[2] >> 2 & 3];
    if (h[0] != 0xff || h[1] < 0xe0 || version == 1 || (layer != 2 && layer != 3) || !rate)
        return 0;
    bool first_version = version == 3;
    int bits = 1000 * kilobits[first_version ? 4 - layer : 0][h[2] >> 4];
    int samples = layer == 3 && !first_version ? 576 : 1152;
    rate >>= first_version ? 0 : version ? 1 : 2;
    return bits ? (size_t)(samples / 8 * bits / rate + (h[2] >> 1 & 1)) : 0;
}

static size_t adts_frame(const uint8_t *h) {
    bool synced = h[0] == 0xff && (h[1] & 0xf6) == 0xf0 && (h[2] >> 2 & 15) < 13;
    return synced ? wn_big(h + 3, 3) >> 5 & 0x1fff : 0;
}

static size_t ac3_frame(const uint8_t *h) {
    static const short kilobits[32] = {32,  40,  48,  56,  64,  80,  96,  112, 128, 160,
                                       192, 224, 256, 320, 384, 448, 512, 576, 640};
    static const int rates[4] = {48000, 44100, 32000};
    if (h[0] != 0x0b || h[1] != 0x77)
        return 0;
    if (h[5] >> 3 > 10) /* E-AC-3 states its length. */
        return 2 * ((wn_big(h + 2, 2) & 0x7ff) + 1);
    int rate = rates[h[4] >> 6], code = h[4] & 63;
    return rate ? 2 * (size_t)(96000 * kilobits[code / 2] / rate + (rate == 44100 && code % 2)) : 0;
}

/* A transport stream begins with a table, on one of the lowest packet numbers. */
static size_t transport_packet(const uint8_t *h) {
    return h[0] == 0x47 && !(h[1] & 0x80) && (h[3] & 0x30) ? 188 : 0;
}

static bool starts_transport(const uint8_t *h) {
    return wn_big(h + 1, 2) >> 5 == 0x200;
}

/* Whether frames follow each other from `at`. Only at the very start is it worth waiting for more
 * bytes. Elsewhere the frames must also differ, as a steady tone repeats whatever it resembles. */
static wn_status frames_follow(wn_feed *feed, int64_t start, size_t at, frame_length length_of,
                               bool *out_found) {
    bool at_start = !at;
    for (size_t count = 0, before = 0; count < FRAMES_IN_A_ROW; count++) {
        wn_bytes bytes;
        WN_TRY(wn_feed_view(feed, start, at_start ? at + FRAME_HEADER : 0, &bytes));
        if (bytes.size < at + FRAME_HEADER) {
            *out_found = at_start && count > 1 && bytes.size == at;
            return WN_OK;
        }
        const uint8_t *frame = bytes.data + at;
        size_t length = length_of(frame), compared = WN_MIN(before, bytes.size - at);
        if (length < FRAME_HEADER ||
            (!at_start && count && !memcmp(frame, frame - before, compared)))
            return WN_OK;
        at += before = length;
    }
    *out_found = true;
    return WN_OK;
}

static wn_status has_frames(wn_feed *feed, int64_t start, wn_bytes head, bool *out_found) {
    bool is_transport = starts_transport(head.data);
    *out_found = wn_big(head.data, 4) == 0x1ba && (head.data[4] & 0xc4) == 0x44; /* MPEG-2 video */
    if (!*out_found)
        WN_TRY(
            frames_follow(feed, start, 0, is_transport ? transport_packet : ac3_frame, out_found));
    /* Radio is joined in the middle of a frame. */
    for (size_t at = 0; !*out_found && at < MOST_LEAD_IN; at++) {
        WN_TRY(frames_follow(feed, start, at, mpeg_frame, out_found));
        if (!*out_found)
            WN_TRY(frames_follow(feed, start, at, adts_frame, out_found));
    }
    return WN_OK;
}

static wn_status look_past_id3(wn_feed *feed, wn_bytes head, int64_t *offset, wn_audio_kind *kind) {
    int64_t size = 0;
    for (int i = 6; i < 10; i++)
        size = size << 7 | (head.data[i] & 127);
    WN_TRY(wn_feed_view(feed, *offset + 10 + size, 4, &head));
    if (wn_bytes_have(head, 0, "fLaC")) {
        *offset += 10 + size;
        *kind = WN_KIND_FLAC;
    }
    return WN_OK;
}

wn_status wn_audio_kind_at(wn_feed *feed, int64_t *offset, wn_audio_kind *out_kind) {
    wn_bytes head;
    WN_TRY(wn_feed_view(feed, *offset, MAGIC_SIZE, &head));
    *out_kind = WN_KIND_UNKNOWN;
    for (size_t i = 0; !*out_kind && i < WN_COUNT(magics); i++)
        if (wn_bytes_have(head, magics[i].offset, magics[i].text))
            *out_kind = magics[i].kind;
    if (wn_bytes_have(head, 0, "RIFX")) /* a big-endian WAV */
        *out_kind = WN_KIND_PLAIN;
    if (head.size < MAGIC_SIZE)
        return WN_OK;
    if (wn_bytes_have(head, 0, "ID3"))
        return look_past_id3(feed, head, offset, out_kind);
    bool framed = false;
    if (!*out_kind)
        WN_TRY(has_frames(feed, *offset, head, &framed));
    if (framed)
        *out_kind = WN_KIND_CODED;
    return WN_OK;
}
