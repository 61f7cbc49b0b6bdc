/* Reading audio, and noticing what is wrong with it. */
#include "signal/audio.h"

#include <fcntl.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

#define LOUDEST 65536.0f     /* leaves room for floats that were saved on a 16-bit scale */
#define CLIPPED_LEVEL 0.999f /* and above */
#define CLIPPED_SHARE 0.01   /* of all samples, from which a person is told */

struct wn_audio_reader {
    const char *name;
    int descriptor;
    SNDFILE *file;
    wn_audio_info info;
    const wavenn_reporter *reporter;
    int64_t position, clipped;
    bool ended;
};

static void close_reader(void *object) {
    wn_audio_reader *reader = object;
    if (reader->file)
        sf_close(reader->file);
    if (reader->descriptor != STDIN_FILENO)
        close(reader->descriptor);
}

/* Copies the next bytes of a file, socket or pipe without consuming them. */
static bool peek(int descriptor, char *bytes, ssize_t size) {
    if (pread(descriptor, bytes, (size_t)size, 0) == size ||
        recv(descriptor, bytes, (size_t)size, MSG_PEEK) == size)
        return true;
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return false;
    bool seen = tee(descriptor, copy[1], (size_t)size, 0) == size &&
                read(copy[0], bytes, (size_t)size) == size;
    close(copy[0]);
    close(copy[1]);
    return seen;
}

/* arecord, sox and ffmpeg put a header on a pipe unless told not to. */
static bool starts_with_header(int descriptor) {
    static const char magics[][5] = {"RIFF", "RF64", "FORM", ".snd", "OggS", "fLaC"};
    char start[5] = "";
    if (!peek(descriptor, start, 4))
        return false;
    for (size_t i = 0; i < WN_COUNT(magics); i++)
        if (!strcmp(start, magics[i]))
            return true;
    return !strncmp(start, "ID3", 3);
}

static bool may_be_bare(const char *path) {
    const char *dot = strrchr(path, '.');
    return !strcmp(path, "-") || (dot && (!strcasecmp(dot, ".raw") || !strcasecmp(dot, ".pcm")));
}

static wn_status describe_pcm(wn_pcm pcm, SF_INFO *out_info) {
    static const struct {
        const char *name;
        int format;
    } encodings[] = {{"s16le", SF_FORMAT_PCM_16},
                     {"s24le", SF_FORMAT_PCM_24},
                     {"s32le", SF_FORMAT_PCM_32},
                     {"f32le", SF_FORMAT_FLOAT},
                     {"u8", SF_FORMAT_PCM_U8}};
    for (size_t i = 0; i < WN_COUNT(encodings); i++)
        if (!pcm.encoding || !strcmp(pcm.encoding, encodings[i].name)) {
            *out_info = (SF_INFO){.samplerate = pcm.rate ? pcm.rate : 16000,
                                  .channels = pcm.channels ? pcm.channels : 1,
                                  .format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | encodings[i].format};
            return WN_OK;
        }
    return wn_fail(WAVENN_USAGE, "'%s' is not one of u8, s16le, s24le, s32le and f32le",
                   pcm.encoding);
}

wn_status wn_audio_open(wn_arena *owner, const char *path, wn_pcm pcm,
                        const wavenn_reporter *reporter, wn_audio_reader **out_reader) {
    bool standard = !strcmp(path, "-");
    if (!standard && wn_path_is_folder(path))
        return wn_fail(WAVENN_INVALID, "%s is a folder; name the recordings in it", path);
    wn_audio_reader *reader;
    WN_NEW(owner, reader, 1);
    WN_NEED(reader->name = wn_arena_text(owner, standard ? "standard input" : path));
    reader->reporter = reporter;
    reader->descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (reader->descriptor < 0)
        return wn_fail_errno("cannot read %s", reader->name);
    WN_TRY(wn_arena_defer(owner, close_reader, reader));

    SF_INFO info = {0};
    char first;
    if (may_be_bare(path) && !starts_with_header(reader->descriptor))
        WN_TRY(describe_pcm(pcm, &info));
    else if (pread(reader->descriptor, &first, 1, 0) == 0)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is empty: it has no bytes", reader->name);
    /* libsndfile gets a descriptor of its own, as it closes that when it fails. */
    int given = standard ? STDIN_FILENO : fcntl(reader->descriptor, F_DUPFD_CLOEXEC, 0);
    reader->file = sf_open_fd(given, SFM_READ, &info, !standard);
    if (!reader->file)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                             "%s is not audio that can be read, or its header is truncated (%s); "
                             "convert it to WAV or FLAC",
                             reader->name, sf_strerror(NULL));
    if (info.samplerate < WN_AUDIO_MIN_RATE || info.samplerate > WN_AUDIO_MAX_RATE)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s has a sample rate of %d Hz, outside %d to %d",
                             reader->name, info.samplerate, WN_AUDIO_MIN_RATE, WN_AUDIO_MAX_RATE);
    bool counted = info.seekable && info.frames != SF_COUNT_MAX;
    reader->info =
        (wn_audio_info){info.samplerate, info.channels, info.format, counted ? info.frames : -1};
    *out_reader = reader;
    return WN_OK;
}

wn_audio_info wn_audio_describe(const wn_audio_reader *reader) {
    return reader->info;
}

wn_status wn_audio_check(const float *frames, size_t count, int channels, int rate,
                         int64_t position) {
    for (size_t i = 0; i < count * (size_t)channels; i++) {
        float sample = frames[i];
        if (fabsf(sample) <= LOUDEST)
            continue;
        long long frame = position + (int64_t)i / channels;
        return WN_AUDIO_FAIL(WN_AUDIO_NUMERIC,
                             "sample %lld (at %.3f s) is %s; repair the recording or its source",
                             frame, (double)frame / rate,
                             isnan(sample)   ? "NaN"
                             : isinf(sample) ? "infinite"
                                             : "more than 65,536 times full scale");
    }
    return WN_OK;
}

/* libsndfile shortens a WAV or AIFF to what the file holds, and says so only in its log. A length
 * near 2 or 4 GiB is what a program that wrote to a pipe left in place of the real one. */
static bool header_promised_more(SNDFILE *file) {
    static const char *const chunks[] = {"\ndata : ", " SSND : "};
    char log[4096] = "";
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    for (size_t i = 0; i < WN_COUNT(chunks); i++) {
        char *line = strstr(log, chunks[i]);
        if (line && strtoll(line + strlen(chunks[i]), &line, 10) < 0x7f000000 &&
            !strncmp(line, " (should be", strlen(" (should be")))
            return true;
    }
    return false;
}

static void report_flaws(const wn_audio_reader *reader) {
    const wn_audio_info *info = &reader->info;
    bool estimated = (info->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
    if ((reader->position < info->frames && !estimated) || header_promised_more(reader->file))
        wn_notice(reader->reporter,
                  "%s is truncated: it ends at %.3f s, sooner than its header says [%s]",
                  reader->name, (double)reader->position / info->rate, WN_AUDIO_CONTINUITY);
    double share = (double)reader->clipped / (double)WN_MAX(reader->position * info->channels, 1);
    if (share >= CLIPPED_SHARE)
        wn_notice(reader->reporter,
                  "%s is clipped: %.1f%% of its samples reach full scale; record it at a lower "
                  "gain [%s]",
                  reader->name, 100 * share, WN_AUDIO_NUMERIC);
}

wn_status wn_audio_read(wn_audio_reader *reader, float *frames, size_t capacity,
                        size_t *out_count) {
    *out_count = 0;
    if (reader->ended)
        return WN_OK;
    const wn_audio_info *info = &reader->info;
    size_t count = (size_t)sf_readf_float(reader->file, frames, (sf_count_t)capacity);
    if (sf_error(reader->file))
        return WN_AUDIO_FAIL(WN_AUDIO_CONTINUITY, "%s is truncated or damaged at %.3f s (%s)",
                             reader->name, ((double)reader->position + (double)count) / info->rate,
                             sf_strerror(reader->file));
    WN_TRY(wn_context(wn_audio_check(frames, count, info->channels, info->rate, reader->position),
                      "%s", reader->name));
    for (size_t i = 0; i < count * (size_t)info->channels; i++)
        reader->clipped += fabsf(frames[i]) >= CLIPPED_LEVEL;
    reader->position += (int64_t)count;
    reader->ended = count < capacity;
    if (reader->ended)
        report_flaws(reader);
    *out_count = count;
    return WN_OK;
}
