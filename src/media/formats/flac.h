/* What libsndfile does not do for FLAC: joined files, every tag, pictures and the speakers. */
#ifndef WN_MEDIA_FORMATS_FLAC_H
#define WN_MEDIA_FORMATS_FLAC_H

#include "media/formats/extras.h"
#include "media/formats/part.h"

/* Reads the blocks before the sound, and narrows a whole part to the first of joined files. */
wn_status wn_flac_open(wn_arena *arena, wn_part *part, wn_audio_extras *extras,
                       uint32_t *out_speakers);

/* As wn_wav_header. */
wn_status wn_flac_header(wn_arena *arena, wn_feed *written, wn_audio_info like,
                         wn_bytes *out_header, int64_t *out_replaced);

#endif
