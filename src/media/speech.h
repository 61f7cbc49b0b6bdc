/* Writing the speech of a recording alone, as it is found. Audio is held only until it is decided.
 */
#ifndef WN_MEDIA_SPEECH_H
#define WN_MEDIA_SPEECH_H

#include "media/audio.h"

typedef struct wn_speech_writer wn_speech_writer;

/* The file gets the recording's own rate, channels and samples. */
wn_status wn_speech_create(wn_arena *owner, const char *path, wn_audio_info like, bool force,
                           wn_speech_writer **out_writer);

wn_status wn_speech_hold(wn_speech_writer *writer, const float *frames, size_t count);

/* Writes, or else drops, the frames that it holds from before that time. */
wn_status wn_speech_settle(wn_speech_writer *writer, double seconds, bool is_speech);

wn_status wn_speech_publish(wn_speech_writer *writer);

#endif
