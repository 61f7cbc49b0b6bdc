/* Compressed audio, video and containers, through the programs ffmpeg and ffprobe.
 *
 * Programs, because distributions build FFmpeg's libraries under the GPL and change their ABI every
 * year, and because a decoder that crashes then takes nothing of ours with it. */
#ifndef WN_MEDIA_FORMATS_FFMPEG_H
#define WN_MEDIA_FORMATS_FFMPEG_H

#include "base/process.h"
#include "media/formats/extras.h"
#include "media/formats/part.h"

typedef struct {
    wn_arena *arena;
    const char **words;
    size_t count;
    bool lacks_memory;
    const char *instead; /* what needs no FFmpeg, for the message that it is missing */
    wn_process process;
} wn_ffmpeg;

/* Begins the command line of `program`, which is killed with `owner` if it still runs. */
wn_status wn_ffmpeg_create(wn_arena *owner, const char *program, wn_ffmpeg **out_ffmpeg);

/* Adds the words between the spaces of `words`, and then one more, in which spaces may stand. */
void wn_ffmpeg_add(wn_ffmpeg *ffmpeg, const char *words, const char *format, ...) WN_PRINTF(3, 4);

/* Adds a file, or with NULL the channel, as an input that is one recording: never a playlist, which
 * could name other files and hosts. */
void wn_ffmpeg_add_input(wn_ffmpeg *ffmpeg, const char *path);

/* The same for a video. A device is a camera. */
void wn_ffmpeg_add_video(wn_ffmpeg *ffmpeg, const char *path, bool is_device);

wn_status wn_ffmpeg_start(wn_ffmpeg *ffmpeg);

/* What a line says after who speaks, which is as in "[mp3 @ 0x5581] ". */
const char *wn_ffmpeg_message(const char *text);

/* Waits for its end. `out_complaint` is its first message, or NULL; it is set on failure too. */
wn_status wn_ffmpeg_finish(wn_ffmpeg *ffmpeg, const char **out_complaint);

typedef struct wn_decoding wn_decoding;

/* Starts to decode a part, which must outlive `owner`. With `by_path` FFmpeg opens the file itself,
 * and can seek. A rate or channel count in `wanted` is converted to. The feed gives a WAV. */
wn_status wn_decoding_start(wn_arena *owner, wn_part *part, bool by_path, wn_audio_info wanted,
                            wn_decoding **out_decoding, wn_feed **out_feed);

/* Once the WAV's header has come: the codec, encoding, bit rate and tags. `out_promised` is the
 * length in seconds that the file states, or 0. */
wn_status wn_decoding_describe(wn_arena *arena, wn_decoding *decoding, wn_audio_info *info,
                               wn_audio_extras *extras, double *out_promised, size_t *out_tracks);

/* From now on a pipe's bytes need not be held. */
void wn_decoding_let_go(wn_decoding *decoding);

/* At the end of the WAV. As wn_ffmpeg_finish. */
wn_status wn_decoding_finish(wn_decoding *decoding, const char **out_complaint);

/* Whether FFmpeg should write the file that is named `path`. */
bool wn_encoding_suits(const char *path, wn_audio_info like);

/* Starts to encode what `path` is to hold into `draft_path`. Its channel takes floats. */
wn_status wn_encoding_start(wn_arena *owner, const char *path, const char *draft_path,
                            wn_audio_info like, wn_ffmpeg **out_ffmpeg);

/* These serve any FFmpeg that writes a file from its channel. */
wn_status wn_encoding_write(wn_ffmpeg *ffmpeg, const void *bytes, size_t size);
wn_status wn_encoding_finish(wn_ffmpeg *ffmpeg);

#endif
