/* Audio files and pipes, a block at a time, through libsndfile and the ffmpeg program.
 *
 * Samples are floats with full scale at 1. A frame is one sample of each channel, interleaved. */
#ifndef WN_MEDIA_AUDIO_H
#define WN_MEDIA_AUDIO_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "signal/audio_class.h"
#include "signal/samples.h"

/* What a recording holds beside its sound: tags, markers, pictures. */
typedef struct wn_audio_extras wn_audio_extras;

typedef struct {
    int rate, channels;
    int encoding;      /* libsndfile's nearest, or 0 for a codec that it has no business with */
    int64_t frames;    /* -1 for a pipe. Otherwise a guess, for showing progress, or 0 */
    uint32_t speakers; /* WAV's channel mask; 0 if not stated */
    const char *codec; /* FFmpeg's name for it; may be NULL */
    int64_t bit_rate;  /* 0 if not known */
    const wn_audio_extras *extras; /* may be NULL */
} wn_audio_info;

/* How to read samples that come with no header. Zeroed, it is 16 kHz mono s16le. */
typedef struct {
    int rate, channels;
    const char *encoding; /* u8, s16le, s24le, s32le or f32le */
} wn_pcm;

typedef struct wn_audio_reader wn_audio_reader;

/* The path "-" is standard input. That, and a file named .raw or .pcm, holds what `pcm` describes
 * unless its first bytes show a format. Standard input is read through descriptor 0 itself, so a
 * signal handler can end the stream by replacing that. `reporter` may be NULL; it hears of a file
 * that is clipped or cut short. The reader is closed with `owner`. */
wn_status wn_audio_open(wn_arena *owner, const char *path, wn_pcm pcm,
                        const wavenn_reporter *reporter, wn_audio_reader **out_reader);

wn_audio_info wn_audio_describe(const wn_audio_reader *reader);

/* Waits for `capacity` frames, and gives fewer only at the end. Refuses samples that
 * wn_audio_check does. */
wn_status wn_audio_read(wn_audio_reader *reader, float *frames, size_t capacity, size_t *out_count);

/* The frames that a file really holds, up to `most`, found by reading it. */
wn_status wn_audio_count(const char *path, wn_pcm pcm, int64_t most, int64_t *out_frames);

typedef struct wn_audio_writer wn_audio_writer;

/* Starts a file that appears at wn_audio_publish, or never if `owner` is released first. Its name
 * chooses the container. It has the rate and channels of `like`, and the rest of it too where the
 * container can hold that. The path "-" is standard output, which gets bare samples at once. */
wn_status wn_audio_create(wn_arena *owner, const char *path, wn_audio_info like, bool force,
                          wn_audio_writer **out_writer);

/* Integer encodings saturate. Samples that were read from the same encoding keep their bits. */
wn_status wn_audio_write(wn_audio_writer *writer, const float *frames, size_t count);

wn_status wn_audio_publish(wn_audio_writer *writer);

#endif
