/* What libsndfile does not do for WAV: sizes that are wrong or past 4 GiB, and other chunks. */
#ifndef WN_MEDIA_FORMATS_WAV_H
#define WN_MEDIA_FORMATS_WAV_H

#include "media/formats/extras.h"
#include "media/formats/part.h"

typedef struct {
    wn_audio_info info; /* its encoding is 0 unless the samples can be read as bare ones */
    int64_t samples_at;
    int frame_size;
    bool is_mpeg;
    bool is_stale; /* a file that holds more samples than it says */
} wn_wav;

/* Reads the header, and narrows a whole part so that it ends where the samples really do. */
wn_status wn_wav_open(wn_arena *arena, wn_part *part, wn_audio_extras *extras, wn_wav *out_wav);

/* A header to stand in place of the first `out_replaced` bytes of a WAV that libsndfile wrote, with
 * the speakers and extras of `like`; an RF64 one if need be. It is never the shorter. */
wn_status wn_wav_header(wn_arena *arena, wn_feed *written, wn_audio_info like, wn_bytes *out_header,
                        int64_t *out_replaced);

#endif
