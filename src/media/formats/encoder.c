#include "media/formats/encoder.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "media/formats/flac.h"
#include "media/formats/speakers.h"
#include "media/formats/wav.h"

enum { BLOCK_FRAMES = 1024, MOVE_SIZE = 1 << 20, MONO_SPEAKER = 4, STEREO_SPEAKERS = 3 };

typedef struct {
    const char *extension;
    int container;
    wn_status (*header)(wn_arena *, wn_feed *, wn_audio_info, wn_bytes *, int64_t *);
    int64_t most_bytes; /* that its header can count; 0 for any */
} container;

static const container containers[] = {
    {".wav", SF_FORMAT_WAV, wn_wav_header},
    {".flac", SF_FORMAT_FLAC, wn_flac_header},
    {".aiff", SF_FORMAT_AIFF, NULL, UINT32_MAX},
    {".aif", SF_FORMAT_AIFF, NULL, UINT32_MAX},
    {".au", SF_FORMAT_AU},
    {".caf", SF_FORMAT_CAF},
    {".w64", SF_FORMAT_W64},
    {".raw", SF_FORMAT_RAW},
    {".pcm", SF_FORMAT_RAW},
};

struct wn_encoder {
    const container *kind;
    const char *path; /* NULL for standard output */
    wn_audio_info info;
    SNDFILE *file;
    int32_t *block; /* for rounding to an integer encoding */

    int descriptor;
    int64_t position, size;
    int error; /* the first errno. libsndfile's codecs forget some. */
};

static const container *container_of(const char *path) {
    const char *extension = strcmp(path, "-") ? strrchr(path, '.') : ".raw";
    for (size_t i = 0; extension && i < WN_COUNT(containers); i++)
        if (!strcasecmp(extension, containers[i].extension))
            return &containers[i];
    return NULL;
}

/* 0 for floats, and -1 for an encoding that is not kept. */
static int integer_bits(int encoding) {
    switch (encoding) {
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_DOUBLE: return 0;
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8: return 8;
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
    case SF_FORMAT_IMA_ADPCM:
    case SF_FORMAT_MS_ADPCM:
    case SF_FORMAT_GSM610:
    case SF_FORMAT_PCM_16: return 16;
    case SF_FORMAT_PCM_24: return 24;
    case SF_FORMAT_PCM_32: return 32;
    default: return -1;
    }
}

static bool has_blocks(int encoding) {
    return encoding == SF_FORMAT_IMA_ADPCM || encoding == SF_FORMAT_MS_ADPCM ||
           encoding == SF_FORMAT_GSM610;
}

static SF_INFO choose_format(int type, wn_audio_info like) {
    int bits =
        has_blocks(like.encoding) && type != SF_FORMAT_WAV ? -1 : integer_bits(like.encoding);
    if (type == SF_FORMAT_WAV && like.speakers && !has_blocks(like.encoding))
        type = SF_FORMAT_WAVEX;
    SF_INFO facts = {0, like.rate, like.channels, type | like.encoding};
    if (bits >= 0 && sf_format_check(&facts))
        return facts;
    facts.format = type | (bits == 0 || bits > 16 ? SF_FORMAT_PCM_24 : SF_FORMAT_PCM_16);
    return facts;
}

static sf_count_t on_length(void *encoder) {
    return ((wn_encoder *)encoder)->size;
}

static sf_count_t on_tell(void *encoder) {
    return ((wn_encoder *)encoder)->position;
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *context) {
    wn_encoder *encoder = context;
    int64_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? encoder->position : encoder->size;
    return encoder->position = from + offset;
}

static sf_count_t on_write(const void *bytes, sf_count_t size, void *context) {
    wn_encoder *encoder = context;
    sf_count_t done = 0;
    while (done < size && !encoder->error) {
        const char *rest = (const char *)bytes + done;
        ssize_t count = encoder->path ? pwrite(encoder->descriptor, rest, (size_t)(size - done),
                                               encoder->position + done)
                                      : write(STDOUT_FILENO, rest, (size_t)(size - done));
        encoder->error = count < 0 && errno != EINTR ? errno : 0;
        done += WN_MAX(count, 0);
    }
    encoder->position += done;
    encoder->size = WN_MAX(encoder->size, encoder->position);
    return done;
}

static wn_status check(const wn_encoder *encoder) {
    char buffer[128];
    if (encoder->error)
        return wn_fail(WAVENN_IO, "%s", strerror_r(encoder->error, buffer, sizeof buffer));
    if (encoder->kind->most_bytes && encoder->size > encoder->kind->most_bytes)
        return wn_fail(WAVENN_UNSUPPORTED, "this format ends at 4 GiB; use .wav or .flac");
    return WN_OK;
}

static void release(void *object) {
    wn_encoder *encoder = object;
    if (encoder->file)
        sf_close(encoder->file);
    if (encoder->descriptor >= 0)
        close(encoder->descriptor);
}

/* A header of our own brings a FLAC its tags, and a WAV the chunks of another. */
static void set_tags(const wn_encoder *encoder) {
    int type = encoder->kind->container;
    const wn_audio_extras *extras = encoder->info.extras;
    if (type == SF_FORMAT_FLAC || (type == SF_FORMAT_WAV && wn_extras_are_from(extras, "wav")))
        return;
    for (const wn_tag_names *names = wn_common_tags; names->name; names++)
        if (names->in_libsndfile && wn_extras_tag(extras, names->name))
            sf_set_string(encoder->file, names->in_libsndfile, wn_extras_tag(extras, names->name));
}

wn_status wn_encoder_start(wn_arena *owner, const char *path, const char *draft_path,
                           wn_audio_info like, wn_encoder **out_encoder) {
    SF_VIRTUAL_IO callbacks = {on_length, on_seek, NULL, on_write, on_tell};
    const container *kind = container_of(path);
    if (!kind)
        return wn_fail(WAVENN_USAGE,
                       "its name tells no format; end it with .wav, .flac, .aiff, .ogg, "
                       ".opus, .mp3, .m4a, .webm or .raw");
    /* What goes without saying gets the plain header, which every program reads. */
    if (like.channels <= 2 &&
        like.speakers == (like.channels == 1 ? MONO_SPEAKER : STEREO_SPEAKERS))
        like.speakers = 0;
    wn_encoder *encoder;
    WN_NEW(owner, encoder, 1);
    *encoder = (wn_encoder){kind, draft_path, like, .descriptor = -1};
    SF_INFO facts = choose_format(kind->container, like);
    encoder->info.encoding = facts.format & SF_FORMAT_SUBMASK;
    encoder->info.frames = 0;
    WN_NEW(owner, encoder->block, BLOCK_FRAMES * (size_t)like.channels);
    WN_TRY(wn_arena_defer(owner, release, encoder));
    if (draft_path)
        encoder->descriptor = open(draft_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    encoder->error = draft_path && encoder->descriptor < 0 ? errno : 0;
    encoder->file = sf_open_virtual(&callbacks, SFM_WRITE, &facts, encoder);
    WN_TRY(check(encoder));
    if (!encoder->file)
        return wn_fail(WAVENN_IO, "%s", sf_strerror(NULL));
    /* That chunk holds the time of day, and the same samples should give the same file. */
    sf_command(encoder->file, SFC_SET_ADD_PEAK_CHUNK, NULL, false);
    set_tags(encoder);
    if (!encoder->kind->header)
        wn_speakers_set(encoder->file, like.channels, like.speakers);
    *out_encoder = encoder;
    return WN_OK;
}

/* libsndfile reads on one scale and writes floats on a slightly smaller one, so round here. Its
 * mu-law and A-law turn the lowest integer into the highest. */
static sf_count_t write_rounded(wn_encoder *encoder, const float *frames, size_t count) {
    int encoding = encoder->info.encoding, bits = integer_bits(encoding);
    double full = ldexp(1, bits - 1), step = ldexp(1, 32 - bits);
    double lowest = encoding == SF_FORMAT_ULAW || encoding == SF_FORMAT_ALAW ? 1 - full : -full;
    for (size_t i = 0; i < count * (size_t)encoder->info.channels; i++)
        encoder->block[i] = (int32_t)(step * fmax(lowest, fmin(full - 1, rint(frames[i] * full))));
    return sf_writef_int(encoder->file, encoder->block, (sf_count_t)count);
}

wn_status wn_encoder_write(wn_encoder *encoder, const float *frames, size_t count) {
    for (size_t done = 0; done < count; done += BLOCK_FRAMES) {
        const float *block = frames + done * (size_t)encoder->info.channels;
        size_t size = WN_MIN(count - done, BLOCK_FRAMES);
        sf_count_t written = integer_bits(encoder->info.encoding)
                                 ? write_rounded(encoder, block, size)
                                 : sf_writef_float(encoder->file, block, (sf_count_t)size);
        WN_TRY(check(encoder));
        if (written != (sf_count_t)size)
            return wn_fail(WAVENN_IO, "%s", sf_strerror(encoder->file));
        encoder->info.frames += written;
    }
    return WN_OK;
}

/* Moves what follows the old header along, from the end, to make room for the new one. */
static wn_status replace_header(wn_encoder *encoder) {
    WN_SCRATCH(scratch);
    wn_feed *written;
    wn_bytes header;
    int64_t replaced;
    uint8_t *buffer;
    WN_TRY(wn_feed_open(&scratch, encoder->path, &written));
    WN_TRY(encoder->kind->header(&scratch, written, encoder->info, &header, &replaced));
    WN_NEW(&scratch, buffer, MOVE_SIZE);
    int64_t shift = (int64_t)header.size - replaced;
    for (int64_t end = encoder->size; shift && end > replaced && !encoder->error;
         end -= MOVE_SIZE) {
        int64_t start = WN_MAX(end - MOVE_SIZE, replaced);
        if (pread(encoder->descriptor, buffer, (size_t)(end - start), start) != end - start)
            return wn_fail_errno("cannot read it back");
        encoder->position = start + shift;
        on_write(buffer, end - start, encoder);
    }
    encoder->position = 0;
    on_write(header.data, (sf_count_t)header.size, encoder);
    return check(encoder);
}

wn_status wn_encoder_finish(wn_encoder *encoder) {
    if (encoder->kind->container == SF_FORMAT_FLAC && !encoder->info.frames)
        sf_command(encoder->file, SFC_UPDATE_HEADER_NOW, NULL, 0); /* It has none yet. */
    int error = sf_close(encoder->file);
    encoder->file = NULL;
    WN_TRY(check(encoder));
    if (error)
        return wn_fail(WAVENN_IO, "%s", sf_error_number(error));
    return encoder->kind->header ? replace_header(encoder) : WN_OK;
}
