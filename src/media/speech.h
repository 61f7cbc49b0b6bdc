/* Writing the speech of a recording alone, as it is found. Audio is held only until it is decided.
 */
#ifndef WN_MEDIA_SPEECH_H
#define WN_MEDIA_SPEECH_H

#include "media/audio.h"

typedef struct wn_speech_writer wn_speech_writer;

/* Its files get the recording's own rate, channels and samples. */
wn_status wn_speech_create(wn_arena *owner, wn_audio_info like, wn_speech_writer **out_writer);

wn_status wn_speech_hold(wn_speech_writer *writer, const float *frames, size_t count);

/* Writes to the file that is begun, or else drops, what it holds from before the frame `until`. */
wn_status wn_speech_settle(wn_speech_writer *writer, int64_t until, bool is_speech);

/* One file at a time, which appears when it is published. */
wn_status wn_speech_begin(wn_speech_writer *writer, const char *path, bool force);
wn_status wn_speech_publish(wn_speech_writer *writer);

#endif
