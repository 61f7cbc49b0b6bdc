/* Decoding with ffmpeg, and asking ffprobe what was decoded. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/json.h"
#include "media/formats/ffmpeg.h"

struct wn_decoding {
    wn_ffmpeg *ffmpeg;
    wn_part *part;
    bool is_sending, lets_go;
};

/* Sends what the channel takes now. `out_waits_for` is what stands in the way of more. */
static wn_status send_more(wn_decoding *decoding, short *out_waits_for, int *out_descriptor) {
    wn_part *part = decoding->part;
    int channel = decoding->ffmpeg->process.channel;
    while (decoding->is_sending) {
        if (!wn_feed_is_ready(part->feed, part->position)) {
            *out_descriptor = part->feed->descriptor;
            break;
        }
        wn_bytes bytes;
        WN_TRY(wn_part_view(part, &bytes));
        ssize_t sent =
            bytes.size ? send(channel, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
        if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
            *out_waits_for |= POLLOUT;
            break;
        }
        decoding->is_sending = sent > 0;
        if (sent <= 0)
            shutdown(channel, SHUT_WR);
        part->position += WN_MAX(sent, 0);
        if (decoding->lets_go)
            wn_feed_let_go(part->feed, part->position);
    }
    return WN_OK;
}

static wn_status pull(void *context, void *bytes, size_t capacity, size_t *out_count) {
    wn_decoding *decoding = context;
    wn_process *process = &decoding->ffmpeg->process;
    for (;;) {
        ssize_t count = recv(process->channel, bytes, capacity, MSG_DONTWAIT);
        *out_count = (size_t)WN_MAX(count, 0);
        if (count >= 0 || errno == ECONNRESET)
            return WN_OK;
        if (errno != EAGAIN && errno != EINTR)
            return wn_fail_errno("cannot read from FFmpeg");
        short events = POLLIN;
        int descriptor = -1;
        WN_TRY(send_more(decoding, &events, &descriptor));
        wn_process_poll(process, events, descriptor);
    }
}

static wn_status start(wn_arena *owner, wn_decoding *decoding, wn_feed **out_feed) {
    WN_TRY(wn_context(wn_ffmpeg_start(decoding->ffmpeg), "%s", decoding->part->feed->name));
    return wn_feed_from(owner, decoding->part->feed->name, pull, decoding, out_feed);
}

wn_status wn_decoding_start(wn_arena *owner, wn_part *part, bool by_path, wn_audio_info wanted,
                            wn_decoding **out_decoding, wn_feed **out_feed) {
    wn_decoding *decoding;
    wn_bytes head;
    WN_NEW(owner, decoding, 1);
    *decoding = (wn_decoding){.part = part, .is_sending = !by_path};
    WN_TRY(wn_ffmpeg_create(owner, "ffmpeg", &decoding->ffmpeg));
    wn_ffmpeg *ffmpeg = decoding->ffmpeg;
    wn_ffmpeg_add(ffmpeg, "-nostdin -guess_layout_max 0 -v", "error");
    WN_TRY(wn_feed_view(part->feed, part->start, 12, &head));
    if (wn_bytes_have(head, 8, "WAVE")) /* The part ends where the samples do. */
        wn_ffmpeg_add(ffmpeg, "-ignore_length", "%d", !by_path);
    wn_ffmpeg_add_input(ffmpeg, by_path ? part->feed->path : NULL);
    if (wanted.rate)
        wn_ffmpeg_add(ffmpeg, "-ar", "%d", wanted.rate);
    if (wanted.channels)
        wn_ffmpeg_add(ffmpeg, "-ac", "%d", wanted.channels);
    wn_ffmpeg_add(ffmpeg, "-map 0:a:0 -map_metadata -1 -c:a pcm_f32le -flush_packets 1 -f wav",
                  "pipe:1");
    *out_decoding = decoding;
    return start(owner, decoding, out_feed);
}

void wn_decoding_let_go(wn_decoding *decoding) {
    decoding->lets_go = true;
}

wn_status wn_decoding_finish(wn_decoding *decoding, const char **out_complaint) {
    wn_part *part = decoding->part;
    WN_TRY(wn_ffmpeg_finish(decoding->ffmpeg, out_complaint));
    /* FFmpeg can stop before the end of a link, and the next one must still be found. */
    for (wn_bytes rest = {0}; part->extend; part->position += (int64_t)rest.size) {
        wn_feed_let_go(part->feed, part->position);
        WN_TRY(wn_part_view(part, &rest));
        if (!rest.size)
            break;
    }
    return WN_OK;
}

/* Of a pipe, ffprobe sees what ffmpeg has needed so far. */
static wn_status probe(wn_arena *arena, const wn_part *decoded, json_t **out_facts,
                       bool *out_is_guess) {
    wn_feed *feed = decoded->feed, *answer;
    wn_part seen = {feed, decoded->start, decoded->start, decoded->position};
    wn_decoding *probing;
    WN_NEW(arena, probing, 1);
    WN_NEED(probing->part = wn_arena_copy(arena, &seen, sizeof seen));
    probing->is_sending = !feed->path;
    WN_TRY(wn_ffmpeg_create(arena, "ffprobe", &probing->ffmpeg));
    wn_ffmpeg_add(probing->ffmpeg, "-v warning -show_format -show_streams -select_streams a -of",
                  "json");
    wn_ffmpeg_add_input(probing->ffmpeg, feed->path);
    WN_TRY(start(arena, probing, &answer));
    wn_bytes text;
    const char *complaint;
    WN_TRY(wn_feed_view(answer, 0, SIZE_MAX / 2, &text));
    WN_TRY(wn_context(wn_ffmpeg_finish(probing->ffmpeg, &complaint), "%s", feed->name));
    *out_is_guess = complaint && strstr(probing->ffmpeg->process.text, "Estimating duration");
    json_error_t error;
    *out_facts = wn_json_own(arena, json_loadb((const char *)text.data, text.size, 0, &error));
    return *out_facts ? WN_OK
                      : wn_fail(WAVENN_IO, "cannot read what ffprobe says of %s: %s", feed->name,
                                error.text);
}

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* ffprobe gives most numbers as text, and times with six places. strtod would heed the locale. */
static double number_in(const json_t *object, const char *key) {
    const char *text = text_in(object, key);
    char *end;
    double number = (double)strtoll(text, &end, 10);
    if (*end == '.')
        number += (*text == '-' ? -1e-6 : 1e-6) * (double)strtoll(end + 1, NULL, 10);
    return *text ? number : json_number_value(json_object_get(object, key));
}

static int encoding_of(const json_t *stream) {
    static const struct {
        const char *codec;
        int encoding;
    } encodings[] = {{"pcm_mulaw", SF_FORMAT_ULAW},    {"pcm_alaw", SF_FORMAT_ALAW},
                     {"pcm_u8", SF_FORMAT_PCM_U8},     {"pcm_f32", SF_FORMAT_FLOAT},
                     {"pcm_f64", SF_FORMAT_DOUBLE},    {"adpcm_ima_wav", SF_FORMAT_IMA_ADPCM},
                     {"adpcm_ms", SF_FORMAT_MS_ADPCM}, {"gsm_ms", SF_FORMAT_GSM610}};
    for (size_t i = 0; i < WN_COUNT(encodings); i++)
        if (!strncmp(text_in(stream, "codec_name"), encodings[i].codec, strlen(encodings[i].codec)))
            return encodings[i].encoding;
    double bits = number_in(stream, "bits_per_raw_sample");
    return bits > 24 ? SF_FORMAT_PCM_32 : bits > 16 ? SF_FORMAT_PCM_24 : 0;
}

static wn_status add_tags(wn_arena *arena, const json_t *owner, wn_audio_extras *extras) {
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(owner, "tags"), name, value)
        WN_TRY(wn_extras_add_text(arena, extras, name, json_string_value(value)));
    return WN_OK;
}

wn_status wn_decoding_describe(wn_arena *arena, wn_decoding *decoding, wn_audio_info *info,
                               wn_audio_extras *extras, double *out_promised, size_t *out_tracks) {
    WN_SCRATCH(scratch);
    const wn_feed *feed = decoding->part->feed;
    json_t *facts;
    bool is_guess;
    WN_TRY(probe(&scratch, decoding->part, &facts, &is_guess));
    json_t *format = json_object_get(facts, "format"), *tracks = json_object_get(facts, "streams");
    json_t *stream = json_array_get(tracks, 0);
    *out_tracks = json_array_size(tracks);
    *out_promised = is_guess ? 0 : number_in(stream, "duration");
    WN_NEED(info->codec = wn_arena_text(arena, text_in(stream, "codec_name")));
    info->encoding = encoding_of(stream);
    info->frames = (int64_t)WN_MIN(number_in(format, "duration") * info->rate, 1e15);
    double stated = number_in(stream, "bit_rate"); /* Vorbis has 2^32 - 1 for none. */
    info->bit_rate = stated < INT32_MAX ? (int64_t)stated : 0;
    /* Opus states no bit rate, and the file's is its own where there is nothing else in it. */
    if (!strcmp(info->codec, "opus") && number_in(format, "nb_streams") == 1)
        info->bit_rate = (int64_t)number_in(format, "bit_rate");
    if (extras->container) /* A WAV's own chunks have been read. */
        return WN_OK;
    WN_NEED(extras->container = wn_arena_text(arena, text_in(format, "format_name")));
    extras->path = feed->path;
    extras->start_seconds = number_in(stream, "start_time") - number_in(format, "start_time");
    return add_tags(arena, wn_extras_are_from(extras, "ogg") ? stream : format, extras);
}
