/* The files that libsndfile writes, with a check on every write and the headers that it lacks. */
#ifndef WN_MEDIA_FORMATS_ENCODER_H
#define WN_MEDIA_FORMATS_ENCODER_H

#include "media/audio.h"

typedef struct wn_encoder wn_encoder;

/* Starts what `path` is to hold in `draft_path`, or with NULL on standard output, which gets
 * bare samples. Refuses a name that stands for none of its containers. */
wn_status wn_encoder_start(wn_arena *owner, const char *path, const char *draft_path,
                           wn_audio_info like, wn_encoder **out_encoder);
wn_status wn_encoder_write(wn_encoder *encoder, const float *frames, size_t count);
wn_status wn_encoder_finish(wn_encoder *encoder);

#endif
