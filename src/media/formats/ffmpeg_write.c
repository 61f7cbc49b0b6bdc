/* Encoding with ffmpeg, as nearly like the input as the container allows. */
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/file.h"
#include "media/formats/ffmpeg.h"

enum { VORBIS_MOST_RATE = 50000 }; /* at which it takes a bit rate */

typedef struct {
    const char *extension, *muxer, *demuxer;
    const char *codecs[4]; /* that an input keeps; the first is for any other */
    bool has_pictures;
} container;

static const container containers[] = {
    {".ogg", "ogg", "ogg", {"vorbis", "opus"}},
    {".oga", "ogg", "ogg", {"vorbis", "opus", "flac"}},
    {".opus", "opus", "ogg", {"opus"}},
    {".mp3", "mp3", "mp3", {"mp3"}, true},
    {".aac", "adts", "aac", {"aac"}},
    {".m4a", "ipod", "mov", {"aac", "alac"}, true},
    {".m4b", "ipod", "mov", {"aac", "alac"}, true},
    {".mp4", "mp4", "mov", {"aac", "alac"}, true},
    {".mov", "mov", "mov", {"aac", "alac"}, true},
    {".webm", "webm", "matroska", {"opus", "vorbis"}, true},
    {".mka", "matroska", "matroska", {"flac", "opus", "vorbis", "aac"}, true},
    {".mkv", "matroska", "matroska", {"flac", "opus", "vorbis", "aac"}, true},
    {".wma", "asf", "asf", {"wmav2"}},
    {".caf", "caf", "caf", {NULL, "alac"}}, /* libsndfile writes the others */
};

typedef struct {
    const char *name, *encoder;
    const char *quality;       /* where the bit rate is not known, if FFmpeg's default is poor */
    int most_bits;             /* a second, for each channel; 0 if it is lossless */
    const char *sample_format; /* if it is lossless, for 16 bits */
    int least_bits;            /* a second, in all */
} codec;

static const codec codecs[] = {
    {"vorbis", "libvorbis", "5", 250000},
    {"opus", "libopus", NULL, 256000},
    {"mp3", "libmp3lame", "2", 320000},
    {"aac", "aac", NULL, 256000},
    {"ac3", "ac3", NULL, 320000},
    {"wmav2", "wmav2", NULL, 192000, .least_bits = 24000},
    {"alac", "alac", .sample_format = "s16p"},
    {"flac", "flac", .sample_format = "s16"},
    {"pcm_s16le", "pcm_s16le"},
    {"pcm_s16be", "pcm_s16be"},
    {"pcm_s24le", "pcm_s24le"},
    {"pcm_s24be", "pcm_s24be"},
    {"pcm_f32le", "pcm_f32le"},
};

static const codec *codec_named(const char *name) {
    for (size_t i = 0; name && i < WN_COUNT(codecs); i++)
        if (!strcmp(name, codecs[i].name))
            return &codecs[i];
    return NULL;
}

static bool is_named(const char *path, const container *kind) {
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && !strcasecmp(extension, kind->extension);
}

static const container *container_of(const char *path) {
    for (size_t i = 0; i < WN_COUNT(containers); i++)
        if (is_named(path, &containers[i]))
            return &containers[i];
    return NULL;
}

/* Then whatever the input holds, the output can. */
static bool is_same_container(const container *kind, const wn_audio_extras *extras) {
    return extras && wn_extras_are_from(extras, kind->demuxer) && is_named(extras->path, kind);
}

static const codec *choose_codec(const container *kind, wn_audio_info like) {
    const codec *own = codec_named(like.codec);
    bool keeps = kind->codecs[0] && is_same_container(kind, like.extras);
    for (size_t i = 0; i < WN_COUNT(kind->codecs); i++)
        keeps |= own == codec_named(kind->codecs[i]);
    return own && keeps ? own : codec_named(kind->codecs[0]);
}

bool wn_encoding_suits(const char *path, wn_audio_info like) {
    const container *kind = container_of(path);
    return kind && choose_codec(kind, like);
}

static bool is_deep(int encoding) {
    return encoding == SF_FORMAT_PCM_24 || encoding == SF_FORMAT_PCM_32 ||
           encoding == SF_FORMAT_FLOAT || encoding == SF_FORMAT_DOUBLE;
}

static void add_codec(wn_ffmpeg *ffmpeg, const codec *chosen, wn_audio_info like) {
    const codec *own = codec_named(like.codec);
    bool is_opus = chosen == codec_named("opus");
    wn_ffmpeg_add(ffmpeg, "-c:a", "%s", chosen->encoder);
    /* Unasked, FFmpeg would mix down or resample what the codec cannot take. Opus has no other way,
     * and decodes at 48 kHz whatever went in. */
    wn_ffmpeg_add(ffmpeg, "-ac", "%d", like.channels);
    if (!is_opus)
        wn_ffmpeg_add(ffmpeg, "-ar", "%d", like.rate);
    else if (like.rate < 8000 || like.rate > 24000 || 48000 % like.rate || like.rate % 4000)
        wn_ffmpeg_add(ffmpeg, "-ar", "48000");
    if (is_opus && like.channels > 2 && !like.speakers) /* None of them is a subwoofer's. */
        wn_ffmpeg_add(ffmpeg, "-mapping_family", "255");
    /* Its first frame is never played, and its last one only in part. */
    int wma_frame = like.rate <= 16000 ? 512 : like.rate <= 22050 ? 1024 : 2048;
    if (chosen == codec_named("wmav2"))
        wn_ffmpeg_add(ffmpeg, "-af", "adelay=%dS:all=1,apad=pad_len=%d", wma_frame, wma_frame);
    if (chosen->sample_format && !is_deep(like.encoding))
        wn_ffmpeg_add(ffmpeg, "-sample_fmt", "%s", chosen->sample_format);
    /* Vorbis refuses many bit rates that other codecs have. */
    bool keeps_rate =
        like.bit_rate > 0 && chosen->most_bits && own && own->most_bits &&
        (chosen != codec_named("vorbis") || (own == chosen && like.rate <= VORBIS_MOST_RATE));
    int64_t bits = WN_MIN(like.bit_rate, (int64_t)chosen->most_bits * like.channels);
    if (keeps_rate)
        wn_ffmpeg_add(ffmpeg, "-b:a", "%lld", (long long)WN_MAX(bits, chosen->least_bits));
    else if (chosen->quality)
        wn_ffmpeg_add(ffmpeg, "-q:a", "%s", chosen->quality);
}

static char *put_escaped(char *at, const char *text) {
    for (; *text; *at++ = *text++)
        if (strchr("=;#[\\\r\n", *text))
            *at++ = '\\';
    return at;
}

/* Tags go through a file, since lyrics or an editor's history can be too long for a command line.
 */
static wn_status add_tags(wn_ffmpeg *ffmpeg, const wn_audio_extras *extras) {
    static const char heading[] = ";FFMETADATA1\n";
    size_t size = sizeof heading;
    for (size_t i = 0; i < extras->tag_count; i++)
        size += 2 * (strlen(extras->tags[i].name) + strlen(extras->tags[i].value)) + 3;
    char *text;
    WN_NEW(ffmpeg->arena, text, size);
    char *at = stpcpy(text, heading);
    for (size_t i = 0; i < extras->tag_count; i++) {
        at = stpcpy(put_escaped(at, extras->tags[i].name), "=");
        /* Without the zero, FFmpeg runs on into the next line after a last backslash. */
        at = mempcpy(put_escaped(at, extras->tags[i].value), "\0\n", 2);
    }
    const char *folder, *path;
    WN_TRY(wn_folder_scratch(ffmpeg->arena, &folder));
    WN_NEED(path = wn_arena_printf(ffmpeg->arena, "%s/tags", folder));
    WN_TRY(wn_file_write(path, text, (size_t)(at - text), false));
    wn_ffmpeg_add(ffmpeg, "-f ffmetadata -i", "file:%s", path);
    return WN_OK;
}

/* They are the samples, the file that has the pictures, and the tags. */
static wn_status add_inputs(wn_ffmpeg *ffmpeg, const container *kind, wn_audio_info like) {
    bool has_tags = like.extras && like.extras->tag_count;
    bool copies = kind->has_pictures && is_same_container(kind, like.extras);
    if (copies && like.extras->start_seconds > 0)
        wn_ffmpeg_add(ffmpeg, "-itsoffset", "%dus",
                      (int)(1e6 * fmin(like.extras->start_seconds, 1e3)));
    if (__builtin_popcount(like.speakers) == like.channels)
        wn_ffmpeg_add(ffmpeg, "-channel_layout", "0x%x", like.speakers);
    wn_ffmpeg_add(ffmpeg, "-f f32le -ar", "%d", like.rate);
    wn_ffmpeg_add(ffmpeg, "-ac", "%d", like.channels);
    wn_ffmpeg_add(ffmpeg, "-probesize 32 -i", "pipe:3");
    if (copies)
        wn_ffmpeg_add_input(ffmpeg, like.extras->path);
    if (has_tags) {
        WN_TRY(add_tags(ffmpeg, like.extras));
        wn_ffmpeg_add(ffmpeg, "-map_metadata", "%d", 1 + copies);
    }
    if (copies)
        wn_ffmpeg_add(ffmpeg, "-map 1:v? -map 0:a -map 1:s? -c copy -map_chapters", "1");
    return WN_OK;
}

wn_status wn_encoding_start(wn_arena *owner, const char *path, const char *draft_path,
                            wn_audio_info like, wn_ffmpeg **out_ffmpeg) {
    const container *kind = container_of(path);
    WN_TRY(wn_ffmpeg_create(owner, "ffmpeg", out_ffmpeg));
    wn_ffmpeg *ffmpeg = *out_ffmpeg;
    wn_ffmpeg_add(ffmpeg, "-nostdin -v", "error");
    WN_TRY(add_inputs(ffmpeg, kind, like));
    add_codec(ffmpeg, choose_codec(kind, like), like);
    /* The same samples should give the same file. */
    wn_ffmpeg_add(ffmpeg, "-fflags +bitexact -f", "%s", kind->muxer);
    wn_ffmpeg_add(ffmpeg, "", "file:%s", draft_path);
    return wn_ffmpeg_start(ffmpeg);
}

wn_status wn_encoding_write(wn_ffmpeg *ffmpeg, const void *bytes, size_t size) {
    if (wn_process_send(&ffmpeg->process, bytes, size, INFINITY))
        return WN_OK;
    WN_TRY(wn_encoding_finish(ffmpeg));
    return wn_fail(WAVENN_IO, "FFmpeg stopped early");
}

/* It exits with 0 even when the disk had no room for the end of the file, but not in silence. */
wn_status wn_encoding_finish(wn_ffmpeg *ffmpeg) {
    const char *complaint;
    shutdown(ffmpeg->process.channel, SHUT_WR);
    wn_status status = wn_ffmpeg_finish(ffmpeg, &complaint);
    if (!complaint)
        return status;
    wavenn_error_free(status);
    return wn_fail(WAVENN_IO, "FFmpeg says: %s", complaint);
}
